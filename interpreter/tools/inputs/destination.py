"""The tensor that a file is read into, and the options that say how."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import (
    Network,
    entry_of,
    model_of,
    settings_of,
)
from motelite.schema import metadata
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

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

    def require_no_audio(self) -> None:
        """For inputs that are not recordings, on which these options would silently do nothing."""
        if self.frontend or self.hop or self.sample_rate:
            raise InputError(
                "--sample-rate, --frontend and --hop are for audio files, and no input is one"
            )

    @cached_property
    def normalization(self) -> tuple[Array, Array] | None:
        if self.mean is None and self.std is None:
            return None
        mean, std = 0 if self.mean is None else self.mean, 1 if self.std is None else self.std
        return np.array(mean, float, ndmin=1), np.array(std, float, ndmin=1)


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
    times: Array | None = None  # for audio, the second at which each window ends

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


def real_range(spec: TensorSpec) -> str:
    """The real values that an integer tensor can hold."""
    kind = np.iinfo(spec.dtype)
    low, high = (values.dequantize(spec, np.array(end)) for end in (kind.min, kind.max))
    return f"{low.min():.4g} to {high.max():.4g}"


def clipping_warning(spec: TensorSpec, clipped: int, total: int) -> list[str]:
    if clipped <= _MANY_CLIPPED * total:
        return []
    return [
        f"{clipped:,} of {total:,} values were clipped, as {spec} holds only {real_range(spec)}; "
        "scale them with --mean and --std, or use --raw if they are quantized already"
    ]
