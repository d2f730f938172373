"""Padded tensor layouts, which let one native layer write exactly what the next one reads."""

import math

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.convolution import WindowedParams
from motelite.kernels.common.params import Arrays, Primitive
from motelite.schema.tensor import Array, Shape


@frozen()
class Layout:
    """How a buffer holds an NHWC tensor: stored = value + offset, with padding around it."""

    shape: Shape
    value_type: str
    stored_type: str
    offset: int = 0
    before: Shape = (0, 0)  # These two count rows and columns of padding.
    after: Shape = (0, 0)
    pad_value: int = 0  # The offset is still to be added to it.
    slack: int = 0  # Vector loads may read, but not use, this many elements after the tensor.

    @property
    def has_padding(self) -> bool:
        return any(self.before + self.after)

    @property
    def is_plain(self) -> bool:
        return self.stored_type == self.value_type and not self.has_padding and not self.slack

    @property
    def result_type(self) -> str:
        """The type that a layer requantizes to, before it adds the offset."""
        return self.value_type if self.offset else self.stored_type

    @property
    def padded(self) -> Shape:
        batches, *extent, channels = self.shape
        return (batches, *map(sum, zip(self.before, extent, self.after, strict=True)), channels)

    @property
    def pitches(self) -> Shape:
        """The strides of a batch, a row and a column, in elements."""
        _, height, width, channels = self.padded
        return (height * width * channels, width * channels, channels)

    @property
    def corner(self) -> int:
        """The index of the first value that is not padding."""
        return self.before[0] * self.pitches[1] + self.before[1] * self.pitches[2]

    @property
    def size(self) -> int:
        return math.prod(self.padded) + self.slack

    def read(self, buffer: Array) -> Array:
        return np.asarray(self._inside(buffer).astype(self.value_type) - self._shift)

    def write(self, values: Array, buffer: Array) -> None:
        buffer[...] = self.pad_value + self.offset
        self._inside(buffer)[...] = values.reshape(self.shape) + self._shift

    @property
    def _shift(self) -> Array:
        """The offset in the values' own type, where it wraps."""
        return np.array(self.offset).astype(self.value_type)

    def _inside(self, buffer: Array) -> Array:
        (top, left), (_, height, width, _) = self.before, self.shape
        image = buffer.reshape(-1)[: self.size - self.slack].reshape(self.padded)
        return image[:, top : top + height, left : left + width]


class LayerWithLayouts(Primitive):
    """A layer with the layouts of its input and output. Only passes/layouts.py makes these."""

    layer: WindowedParams
    source: Layout
    result: Layout

    @classmethod
    def of(cls, layer: WindowedParams, output_type: str) -> "LayerWithLayouts":
        """The layer alone, on tensors with no padding or offset."""
        shape = (layer.batches, *layer.window.input, layer.channels)
        source = Layout(shape, layer.input_type, layer.input_type)
        return cls(layer, source, Layout(layer.output_shape, output_type, output_type))

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, *scratch = outputs
        values = np.empty(self.result.shape, self.result.value_type)
        self.layer.execute([self.source.read(inputs[0])], [values, *scratch])
        self.result.write(values, result)
