"""The tensor that a file is read into, and the options that say how."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import (
    Network,
    as_network,
    entry_of,
    model_of,
    settings_of,
)
from motelite.interpreter.tools.wiring import first_quantized
from motelite.interpreter.tools.writing.notebook import brief
from motelite.schema import metadata
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

if TYPE_CHECKING:
    from PIL.Image import Image

Region = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
_MANY_CLIPPED = 0.01  # of the values


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """How the values in files are meant. Each is the command-line option of the same name."""

    raw: bool = False
    real: bool = False
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    sample_rate: int | None = None
    frontend: Network | None = None
    hop: int | None = None
    crop: bool = False
    columns: Sequence[str | int] | None = None

    def __post_init__(self) -> None:
        if self.raw and (self.real or self.normalization):
            raise InputError("--raw takes values as they are, so not with --real, --mean or --std")
        mean, std = self.normalization or (np.zeros(1), np.ones(1))
        if not (np.isfinite(mean).all() and np.isfinite(std).all() and std.all()):
            raise InputError("--mean and --std must be finite, and --std cannot be 0")
        if self.frontend and self.hop is None:
            raise InputError("--frontend needs --hop, the samples from one window to the next")
        if any(count is not None and count < 1 for count in (self.hop, self.sample_rate)):
            raise InputError("--hop and --sample-rate must be at least 1")
        if self.frontend is not None:  # it may be given by name, as any network may
            object.__setattr__(self, "frontend", as_network(self.frontend))
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", self.columns.split(","))

    def require_suited(self, *, audio: bool = False, table: bool = False) -> None:
        """Refuse options that would silently do nothing on the kinds of input that there are."""
        if self.frontend and not audio:
            raise InputError("--frontend is for audio files, and no input is one")
        if (self.hop or self.sample_rate) and not (audio or table):
            raise InputError(
                "--sample-rate and --hop are for audio files and tables, and no input is one"
            )
        if self.columns and not table:
            raise InputError("--columns is for tables, and no input is one")

    @cached_property
    def normalization(self) -> tuple[Array, Array] | None:
        if self.mean is None and self.std is None:
            return None
        mean, std = 0 if self.mean is None else self.mean, 1 if self.std is None else self.std
        return np.array(mean, float, ndmin=1), np.array(std, float, ndmin=1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QuantizedLater(TensorSpec):
    """A float input that goes straight into a QUANTIZE, and so has a range after all."""

    quantized: TensorSpec


@dataclass(frozen=True)
class Photo:
    """An image at its own size, upright, and the part of it that the model was shown."""

    image: "Image"
    shown: Region


@brief()
@dataclass(frozen=True, eq=False)
class Input:
    """Values in the type and shape of an input tensor, and what was done to get them."""

    spec: TensorSpec
    windows: Array  # one tensor for each run, along the first axis; a long recording has several
    steps: tuple[str, ...] = ()
    source: str = ""
    was_stored: bool = False  # the file held the tensor's own values
    clipped: int = 0
    cautions: tuple[str, ...] = ()
    times: Array | None = None  # for a recording, the second at which each window ends
    names: Sequence[str] | None = None  # of the windows, if each is a sample of its own
    is_table: bool = False
    unquantized: Array | None = None  # `windows` before they were rounded and clipped
    photo: Photo | None = None

    @property
    def real(self) -> Array:
        """The real values of `windows`, as exactly as the file gave them."""
        if self.unquantized is None:
            return values.dequantize(self.spec, self.windows)
        return self.unquantized.astype(np.float32)

    @property
    def array(self) -> Array:
        return self.windows[0, ...]

    @property
    def note(self) -> str:
        return f"{self.source}: {', '.join(self.steps)} -> {self.spec.with_shape(self.array.shape)}"

    @property
    def warnings(self) -> tuple[str, ...]:
        found = (*self.cautions, *clipping_warning(self.spec, self.clipped, self.windows.size))
        return tuple(f"{self.source}: {warning}" for warning in found)


class Destination:
    """One input of a network."""

    def __init__(self, network: Network, position: int, options: InputOptions) -> None:
        self.network, self.position, self.options = network, position, options
        self.spec = network.inputs[position]
        if self.spec.dtype.kind == "f" and (quantized := first_quantized(network, position)):
            self.spec = QuantizedLater(**vars(self.spec), quantized=quantized)
        self.limits = settings_of(network).limits
        self.shares_file = False  # with the other inputs, so its values must be named
        self._model = model_of(network)
        self._is_main = entry_of(network).subgraph == 0  # the only one that metadata describes

    @cached_property
    def embedded_normalization(self) -> tuple[Array, Array] | None:
        return metadata.input_normalization(self._model, self.position) if self._is_main else None

    @cached_property
    def embedded_sample_rate(self) -> int | None:
        return metadata.input_sample_rate(self._model, self.position) if self._is_main else None


def destinations_of(network: Network, options: InputOptions) -> list[Destination]:
    return [Destination(network, position, options) for position in range(len(network.inputs))]


def held_in(spec: TensorSpec) -> TensorSpec:
    """The tensor whose type and scale limit the values of an input."""
    return spec.quantized if isinstance(spec, QuantizedLater) else spec


def real_limits(spec: TensorSpec) -> tuple[float, float]:
    """The lowest and highest real values that an integer tensor can hold."""
    kind = np.iinfo(spec.dtype)
    if spec.quantization is None:
        return kind.min, kind.max
    scales, zero_points = spec.quantization.scales, spec.quantization.zero_points
    low, high = ((end - zero_points.astype(float)) * scales for end in (kind.min, kind.max))
    return float(low.min()), float(high.max())


def real_range(spec: TensorSpec) -> str:
    return "{:.4g} to {:.4g}".format(*real_limits(spec))


def is_clipped(spec: TensorSpec, real: Array) -> Array:
    """A range often ends one step short, as 255/256 does of 1. That is not counted."""
    assert spec.quantization is not None
    kind = np.iinfo(spec.dtype)
    scales, zero_points = spec.quantization.broadcast(real.shape)
    low, high = (kind.min - 1.5 - zero_points) * scales, (kind.max + 1.5 - zero_points) * scales
    return np.asarray((real < low) | (real > high))


def count_clipped(spec: TensorSpec, real: Array) -> int:
    return int(np.count_nonzero(is_clipped(spec, real)))


def clipping_warning(spec: TensorSpec, clipped: int, total: int) -> list[str]:
    if clipped <= _MANY_CLIPPED * total:
        return []
    holder, remedy = f"{spec}", ", or use --raw if they are quantized already"
    if isinstance(spec, QuantizedLater):
        holder, remedy = f"the QUANTIZE that {spec} feeds", ""
    return [
        f"{clipped:,} of {total:,} values were clipped, as {holder} holds only "
        f"{real_range(held_in(spec))}; scale them with --mean and --std{remedy}"
    ]
