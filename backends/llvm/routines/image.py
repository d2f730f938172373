"""A layer's input as its products read it: in the multiplier's type, inside a border."""

import math
from dataclasses import dataclass, replace

import numpy as np

from motelite.backends.llvm.routine import Call, Site, Slot
from motelite.backends.llvm.routines.staging import Staging
from motelite.backends.llvm.routines.tiling import Sums, grid, largest_sum
from motelite.backends.llvm.targets import FLOATS, Dot, Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.layout import Layout
from motelite.schema.tensor import Array, Shape

_BYTE_OFFSETS = {("int8", "uint8"): 128, ("uint8", "int8"): -128}


def usual_dot(layer: LinearParams, target: Target) -> Dot:
    return FLOATS if layer.is_float else target.word_dot


def centred(layer: LinearParams, weights: Array) -> Array:
    """Weights less their zero point. They stay int8 if they can."""
    if layer.weight_zero_point or weights.dtype == np.uint8:
        return np.subtract(weights, layer.weight_zero_point, dtype=np.int16)
    return weights


def runs_of(taps: Array, length: int) -> Array:
    """[runs, offsets]: `length` values from each tap, joining taps that follow on in memory."""
    terms = np.add.outer(taps, np.arange(length)).ravel()
    breaks = np.flatnonzero(np.diff(terms) != 1) + 1
    return terms.reshape(-1, math.gcd(len(terms), *breaks.tolist()))


def layout_for(
    layer: LinearParams, dot: Dot, extent: Shape, before: Shape, padded: Shape
) -> Layout:
    """Signed bytes are offset to suit a multiplier of unsigned ones, and the other way round."""
    return Layout(
        shape=(layer.batches, *extent, layer.channels),
        value_type=layer.input_type,
        stored_type=dot.input_type,
        offset=_BYTE_OFFSETS.get((layer.input_type, dot.input_type), 0),
        before=before,
        after=tuple(padded[axis] - extent[axis] - before[axis] for axis in (0, 1)),
        pad_value=layer.input_zero_point,
    )


@dataclass(frozen=True, eq=False)
class Image:
    layer: LinearParams
    site: Site
    dot: Dot
    layout: Layout
    is_ready: bool = False  # the input is stored so already, and needs no copy

    @classmethod
    def of(cls, layer: LinearParams, source: Layout, site: Site, dot: Dot, repeat: int) -> "Image":
        """With each channel `repeat` times over, for a depth multiplier."""
        window = layer.window
        if not source.is_plain:
            return cls(layer, site, dot, source, is_ready=True)
        layout = layout_for(layer, dot, window.input, window.before, window.padded)
        shape = (*layout.shape[:-1], layer.channels * repeat)
        return cls(layer, site, dot, replace(layout, shape=shape))

    @property
    def channels(self) -> int:
        return self.layout.shape[-1]

    @property
    def pitches(self) -> Shape:
        return self.layout.pitches

    @property
    def taps(self) -> Array:
        """Where each tap of the filter reads, from the first."""
        window, (_, row, column) = self.layer.window, self.pitches
        return grid(window.filter, (row * window.dilation[0], column * window.dilation[1]))

    def bias_and_bound(self, weights: Array) -> tuple[Array, int]:
        """A bias that makes up for the zero point left in the values, and `Sums.largest`."""
        layer, offset = self.layer, self.layout.offset
        bias = np.resize(layer.bias, len(weights))
        if layer.is_float:
            return bias, 0
        bias = bias - (layer.input_zero_point + offset) * weights.sum(axis=1, dtype=np.int64)
        return bias, largest_sum(weights, largest_magnitude(layer.input_type, -offset))

    def sums(self, weights: Array, inputs: Array, outputs: Array, terms: Array, kind: str) -> Sums:
        bias, largest = self.bias_and_bound(weights)
        return Sums(self.dot, inputs, outputs, terms, bias, self.layer.output, kind, largest)

    def stage(self, overrun: int) -> tuple[Slot, list[Call]]:
        """Where the layer's padding starts, and the call that puts the image there if need be."""
        layout, source = self.layout, Slot("input", self.layer.source)
        if self.is_ready:
            assert overrun <= layout.slack
            own = np.dot(self.layer.window.before, layout.pitches[1:])
            return source.at(layout.corner - int(own), layout.stored_type), []
        repeat = self.channels // self.layer.channels
        if layout.is_plain and repeat == 1 and not overrun:
            return source, []
        staged = self.site.scratch(layout.size + overrun, layout.stored_type)
        return staged, [Staging.call(source, layout, staged, repeat)]
