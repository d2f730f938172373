"""The input tensor that a file is read into, the options that say how, and the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import Network, as_network
from motelite.interpreter.tools.inputs.files import load_function
from motelite.interpreter.tools.wiring import first_quantized
from motelite.interpreter.tools.writing.notebook import brief
from motelite.schema import metadata
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

if TYPE_CHECKING:
    from PIL.Image import Image

Region = tuple[int, int, int, int]  # It is (left, top, right, bottom), in pixels.
Normalization = tuple[Array, Array]  # These are the mean and std of (x - mean) / std.

PIXEL_RANGES: dict[str, Normalization] = {
    "0..1": (np.array([0.0]), np.array([255.0])),
    "0..255": (np.array([0.0]), np.array([1.0])),
    "-1..1": (np.array([127.5]), np.array([127.5])),
    "imagenet": (255 * np.array([0.485, 0.456, 0.406]), 255 * np.array([0.229, 0.224, 0.225])),
}
PIXEL_FLAGS = ", ".join(f"--pixels {name}" for name in PIXEL_RANGES) + ", or --mean and --std"


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """How to read files. Each field is the command-line option of the same name."""

    raw: bool = False
    real: bool = False
    pixels: str | None = None
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    sample_rate: int | None = None
    frontend: Network | None = None
    hop: int | None = None
    crop: bool = False
    columns: Sequence[str | int] | None = None
    preprocess: Callable[[str], Any] | None = None

    def __post_init__(self) -> None:
        if self.pixels not in (None, *PIXEL_RANGES):
            raise InputError(f"--pixels is one of {', '.join(PIXEL_RANGES)}, not {self.pixels!r}")
        if self.pixels and not (self.mean is None and self.std is None):
            raise InputError("--pixels stands for a --mean and a --std, so give one or the other")
        if self.raw and (self.real or self.normalization):
            raise InputError("--raw excludes --real, --pixels, --mean and --std")
        mean, std = self.normalization or PIXEL_RANGES["0..255"]
        if not (np.isfinite(mean).all() and np.isfinite(std).all() and std.all()):
            raise InputError("--mean and --std must be finite, and --std cannot be 0")
        if self.frontend and self.hop is None:
            raise InputError("--frontend needs --hop, the samples from one window to the next")
        if any(count is not None and count < 1 for count in (self.hop, self.sample_rate)):
            raise InputError("--hop and --sample-rate must be at least 1")
        # These may be given as text, as on the command line.
        if self.frontend is not None:
            object.__setattr__(self, "frontend", as_network(self.frontend))
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", self.columns.split(","))
        if isinstance(self.preprocess, str):
            object.__setattr__(self, "preprocess", load_function(self.preprocess))

    def require_heeded(self, kinds: set[str]) -> None:
        """Refuse an option that would do nothing on the kinds of input that were read."""
        for flag, value, suited in (
            ("--frontend", self.frontend, ["audio files"]),
            ("--sample-rate", self.sample_rate, ["audio files", "tables"]),
            ("--hop", self.hop, ["audio files", "tables"]),
            ("--columns", self.columns, ["tables"]),
            ("--crop", self.crop, ["images"]),
            ("--preprocess", self.preprocess, ["single files"]),
        ):
            if value and kinds.isdisjoint(suited):
                raise InputError(f"{flag} is for {' and '.join(suited)}, and none is read")

    @cached_property
    def normalization(self) -> Normalization | None:
        if self.mean is None and self.std is None:
            return PIXEL_RANGES.get(self.pixels or "")
        mean, std = 0 if self.mean is None else self.mean, 1 if self.std is None else self.std
        return np.array(mean, float, ndmin=1), np.array(std, float, ndmin=1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QuantizedFloat(TensorSpec):
    """A float input that goes straight into a QUANTIZE, and so has that op's range."""

    quantized: TensorSpec


def quantized_form(spec: TensorSpec) -> TensorSpec | None:
    """The tensor whose quantization params limit the values of an input, if there is one."""
    if isinstance(spec, QuantizedFloat):
        return spec.quantized
    return spec if values.is_quantized(spec) else None


@dataclass(frozen=True)
class SourceImage:
    """An image at its own size, upright, and the part of it that the model was given."""

    full: "Image"
    crop: Region

    def locate(self, y: float, x: float) -> tuple[float, float]:
        """From fractions of the crop to fractions of the whole image."""
        left, top, right, bottom = self.crop
        width, height = self.full.size
        return float(top + y * (bottom - top)) / height, float(left + x * (right - left)) / width


@brief()
@dataclass(frozen=True, eq=False)
class Input:
    """Values in the type and shape of an input tensor, and the steps that made them."""

    spec: TensorSpec
    windows: Array  # Its first axis has one tensor for each run.
    steps: tuple[str, ...] = ()
    source: str = ""
    kind: str = "arrays"  # `InputOptions.require_heeded` lists the kinds.
    clipped: int = 0
    times: Array | None = None  # In a recording, each window ends at this second.
    names: Sequence[str] | None = None  # Windows have names if each is a sample of its own.
    unquantized: Array | None = None  # These are `windows` before rounding and clipping.
    image: SourceImage | None = None
    titles: Sequence[str] = ()  # A table's columns had these, in lower case.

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
    def batch_size(self) -> int:
        """An open first dimension may take a batch, unless it is the only one, as in a waveform."""
        is_open = self.spec.rank > 1 and self.spec.shape[0] == len(self.windows) == 1
        return len(self.array) if is_open else 1

    @property
    def note(self) -> str:
        steps = ", ".join(self.steps)
        if self.clipped:
            steps += f", {self.clipped:,} of {self.windows.size:,} values clipped"
        return f"{self.source}: {steps} -> {self.spec.with_shape(self.array.shape)}"


class InputBinding:
    """One input of a network.

    `original` is the same input of the model that this one was quantized from, when the loss
    between the two is measured. It decides the pixel range, and clipping is then no error.
    """

    def __init__(self, network: Network, position: int, options: InputOptions) -> None:
        self.network, self.position, self.options = network, position, options
        self.spec = network.inputs[position]
        if self.spec.dtype.kind == "f" and (quantized := first_quantized(network, position)):
            self.spec = QuantizedFloat(**vars(self.spec), quantized=quantized)
        self.limits = network.settings.limits
        self.original: InputBinding | None = None
        self.shares_file = False  # If so, the file must name this input's values.
        # The name in the signature comes first, and then the tensor's.
        self.names = [name for name, at in network.entry.input_positions.items() if at == position]
        self.names.append(self.spec.name)

    @cached_property
    def stated_normalization(self) -> Normalization | None:
        if self.network.entry.subgraph:  # Metadata describes only the main subgraph.
            return None
        if stated := metadata.input_normalization(self.network.model, self.position):
            return stated
        is_yolo = metadata.ultralytics_fields(self.network.model, self.limits)
        return PIXEL_RANGES["0..1"] if is_yolo else None


def bindings_of(network: Network, options: InputOptions) -> list[InputBinding]:
    return [InputBinding(network, position, options) for position in range(len(network.inputs))]


def paired_bindings(bindings: Sequence[InputBinding], other: Network) -> list[InputBinding]:
    """The same inputs of another model. The converter may reorder them, so names come first."""
    if len(other.inputs) != len(bindings):
        raise InputError(f"{other.entry.source} takes another number of inputs than the model")
    positions = other.entry.input_positions
    by_name = all(each.names[0] in positions for each in bindings)
    return [
        InputBinding(other, positions[each.names[0]] if by_name else each.position, each.options)
        for each in bindings
    ]


class RangeCheck:
    """Refuses values whose scale is not that of a quantized input, once it has seen them all."""

    def __init__(self, binding: InputBinding) -> None:
        self._binding, self._clipped, self._total = binding, 0, 0
        self._largest = 0.0  # This is the largest magnitude in any array of images.

    def add(self, given: Input) -> None:
        self._clipped += given.clipped
        self._total += given.windows.size
        if given.spec.rank == 4 and given.times is None and given.unquantized is not None:
            self._largest = max(self._largest, float(np.abs(given.unquantized).max(initial=0)))

    def verify(self) -> None:
        binding, quantized = self._binding, quantized_form(self._binding.spec)
        if quantized is None or binding.options.real or binding.original:
            return
        holds = f"input {binding.spec} holds {values.real_range(quantized)}"
        if self._clipped > values.HEAVY_CLIPPING * self._total:
            raise InputError(
                f"{holds}, so {self._clipped:,} of {self._total:,} values would be clipped; scale "
                "them with --pixels or with --mean and --std (such as --std 255), or give --raw "
                "if they are quantized already, or --real if they are meant as they are"
            )
        low, high = values.real_limits(quantized)
        if 0 < self._largest < 1.01 and quantized.dtype.itemsize == 1 and high - low > 200:
            raise InputError(
                f"{holds}, but no value is above 1, so quantizing would erase them; scale them up "
                "with --pixels 0..255 or --std 0.00392157, or give --real if they are meant"
            )
