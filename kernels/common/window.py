"""The geometry of a filter that slides over the spatial axes of [batch, ..., channels]."""

import math
from functools import cached_property

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.checks import require
from motelite.schema.tensor import Array, Shape


@frozen()
class Window:
    """Every field has one entry for each spatial axis."""

    input: Shape
    filter: Shape
    stride: Shape
    dilation: Shape
    before: Shape  # So much padding lies in front of the input.
    output: Shape

    @classmethod
    def of(
        cls, padding: str, image: Shape, filter: Shape, stride: Shape, dilation: Shape | None = None
    ) -> "Window":
        """ComputePaddingHeightWidth and ComputeOutSize, for any number of axes."""
        dilation = dilation or (1,) * len(image)
        require(padding in ("SAME", "VALID"), f"padding {padding} is not SAME or VALID")
        for name, values in (("filter", filter), ("stride", stride), ("dilation", dilation)):
            require(min(values) > 0, f"{name} {list(values)} must be positive")
        before, output = [], []
        for extent, taps, step, gap in zip(image, filter, stride, dilation, strict=True):
            reach = (taps - 1) * gap + 1
            starts = extent if padding == "SAME" else extent - reach + 1
            # LiteRT rounds a negative count towards zero, so a near miss gives an empty output.
            fits = starts > 1 - 2 * step
            require(fits, f"filter {list(filter)} does not fit an image of {list(image)}")
            count = max(-(-starts // step), 0)
            output.append(count)
            before.append(max(_span(count, step, reach) - extent, 0) // 2)
        return cls(image, filter, stride, dilation, tuple(before), tuple(output))

    @classmethod
    def pointwise(cls, pixels: int) -> "Window":
        """A 1x1 filter over one row, which makes a convolution a matrix product."""
        return cls((1, pixels), (1, 1), (1, 1), (1, 1), (0, 0), (1, pixels))

    @property
    def taps(self) -> int:
        return math.prod(self.filter)

    @cached_property
    def padded(self) -> Shape:
        """The extent of the input with its padding on both sides."""
        axes = zip(self.filter, self.dilation, self.stride, self.output, strict=True)
        spans = (_span(count, step, (taps - 1) * gap + 1) for taps, gap, step, count in axes)
        ends = zip(self.before, self.input, spans, strict=True)
        return tuple(max(before + extent, span) for before, extent, span in ends)

    def interior(self, padded: Array) -> Array:
        """The part of a padded [batch, ..., channels] array that holds the input."""
        spans = zip(self.before, self.input, strict=True)
        return padded[:, *(slice(before, before + extent) for before, extent in spans)]

    def patches(self, padded: Array) -> Array:
        """A view of a padded array as [batch, *output, *filter, channels]."""
        batch, *spatial, channel = padded.strides
        # An axis of one element gets a stride of 0, since its own may be too large for NumPy.
        steps = (
            stride * step * (count > 1)
            for counts, spacing in ((self.output, self.stride), (self.filter, self.dilation))
            for stride, step, count in zip(spatial, spacing, counts, strict=True)
        )
        shape = (len(padded), *self.output, *self.filter, padded.shape[-1])
        return np.ndarray(shape, padded.dtype, padded, strides=(batch, *steps, channel))


def _span(outputs: int, step: int, reach: int) -> int:
    """How many inputs lie between the first window's start and the last one's end."""
    return (outputs - 1) * step + reach if outputs else 0
