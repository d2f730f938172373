"""A layer together with the elementwise ops after it, reading and writing images as others want.

No kernel makes one. Passes do, for a backend that can then skip a trip through memory.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.convolution import WindowedParams
from motelite.kernels.common.params import Arrays, Primitive, Record
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True)
class Storage:
    """How a buffer holds an image: stored = value + offset, inside a border."""

    shape: Shape  # batches, height, width and channels
    value_type: str
    stored_type: str
    offset: int = 0
    before: Shape = (0, 0)  # rows and columns of the border
    after: Shape = (0, 0)
    border: int = 0  # the value that it stands for
    spare: int = 0  # elements after the image, which may be read but mean nothing

    @classmethod
    def plain(cls, shape: Shape, type: str) -> "Storage":
        return cls(shape, type, type)

    @property
    def has_border(self) -> bool:
        return any(self.before + self.after)

    @property
    def is_plain(self) -> bool:
        return self.stored_type == self.value_type and not self.has_border and not self.spare

    @property
    def padded(self) -> Shape:
        batches, *extent, channels = self.shape
        return (batches, *map(sum, zip(self.before, extent, self.after, strict=True)), channels)

    @property
    def pitches(self) -> Shape:
        """From one batch, row and column to the next."""
        _, height, width, channels = self.padded
        return (height * width * channels, width * channels, channels)

    @property
    def corner(self) -> int:
        """Where the first value is."""
        return self.before[0] * self.pitches[1] + self.before[1] * self.pitches[2]

    @property
    def size(self) -> int:
        return math.prod(self.padded) + self.spare

    def read(self, buffer: Array) -> Array:
        return np.asarray(self._inside(buffer).astype(self.value_type) - self._shift)

    def write(self, values: Array, buffer: Array) -> None:
        buffer[...] = self.border + self.offset
        self._inside(buffer)[...] = values.reshape(self.shape) + self._shift

    @property
    def _shift(self) -> Array:
        """The offset in the values' own type, where it wraps."""
        return np.array(self.offset).astype(self.value_type)

    def _inside(self, buffer: Array) -> Array:
        (top, left), (_, height, width, _) = self.before, self.shape
        image = buffer.reshape(-1)[: self.size - self.spare].reshape(self.padded)
        return image[:, top : top + height, left : left + width]


@dataclass(frozen=True, eq=False)
class Follower(Record):
    """An elementwise primitive that takes the values so far, and perhaps the other operand."""

    params: Primitive
    operands: tuple[str, ...]  # "so far" or "other", for each of its inputs
    output: TensorSpec

    stage_fields = ("params",)


@dataclass(frozen=True, eq=False)
class FusedLayer(Primitive):
    """Input 0 is the layer's image. The last input is the followers' other operand, if any."""

    layer: WindowedParams
    layer_type: str  # of the layer's own results
    source: Storage
    result: Storage
    followers: tuple[Follower, ...] = ()
    other: Storage | None = None

    stage_fields = ("layer", "followers")

    @classmethod
    def of(cls, layer: WindowedParams, output_type: str) -> "FusedLayer":
        """The layer alone, on plain tensors."""
        shape = (layer.batches, *layer.window.input, layer.channels)
        source = Storage.plain(shape, layer.input_type)
        return cls(layer, output_type, source, Storage.plain(layer.output_shape, output_type))

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return self.layer.scratch

    @property
    def macs(self) -> int:
        return self.layer.macs

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, *scratch = outputs
        values = np.empty(self.result.shape, self.layer_type)
        self.layer.execute([self.source.read(inputs[0])], [values, *scratch])
        other = self.other.read(inputs[-1]) if self.other else values
        for follower in self.followers:
            operands = (other if name == "other" else values for name in follower.operands)
            shaped = [operand.reshape(follower.output.shape) for operand in operands]
            specs = (follower.output, *follower.params.scratch)
            values, *more = (np.empty(spec.shape, spec.dtype) for spec in specs)
            follower.params.execute(shaped, [values, *more])
        self.result.write(values, result)
