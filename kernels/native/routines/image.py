"""A layer's input as its products read it: in the multiplier's type, inside a border."""

import math
from dataclasses import dataclass

import numpy as np

from motelite.kernels.native.routine import Call, Site, Slot
from motelite.kernels.native.routines.staging import Staging
from motelite.kernels.native.routines.tiling import Sums, largest_sum
from motelite.kernels.native.targets import FLOATS, Dot, Target
from motelite.kernels.primitives.convolution import Weighting
from motelite.kernels.primitives.exact_sums import largest_magnitude
from motelite.schema.tensor import Array, Shape

_FLAT_ROW = 2048  # values in a staged row, when the image has no border to give it rows
_BYTE_OFFSETS = {("int8", "uint8"): 128, ("uint8", "int8"): -128}


def usual_dot(layer: Weighting, target: Target) -> Dot:
    return FLOATS if layer.is_float else target.word_dot


def centred(layer: Weighting, weights: Array) -> Array:
    """Weights less their zero point. They stay int8 if they can."""
    if layer.weight_zero_point or weights.dtype == np.uint8:
        return np.subtract(weights, layer.weight_zero_point, dtype=np.int16)
    return weights


def runs_of(taps: Array, length: int) -> Array:
    """[runs, offsets]: `length` values from each tap, joining taps that follow on in memory."""
    terms = np.add.outer(taps, np.arange(length)).ravel()
    breaks = np.flatnonzero(np.diff(terms) != 1) + 1
    return terms.reshape(-1, math.gcd(len(terms), *breaks.tolist()))


@dataclass(frozen=True, eq=False)
class Image:
    layer: Weighting
    site: Site
    dot: Dot
    extent: Shape  # height and width of the input
    padded: Shape
    before: Shape
    repeat: int = 1  # of each channel, for a depth multiplier

    @property
    def channels(self) -> int:
        return self.layer.channels * self.repeat

    @property
    def pitches(self) -> Shape:
        """From one batch, row and column to the next."""
        height, width = self.padded
        return (height * width * self.channels, width * self.channels, self.channels)

    @property
    def _offset(self) -> int:
        """What staging adds to a value, to fit it to the multiplier's type of byte."""
        return _BYTE_OFFSETS.get((self.layer.input_type, self.dot.input_type), 0)

    def bias_and_bound(self, weights: Array) -> tuple[Array, int]:
        """A bias that makes up for the zero point left in the values, and `Sums.largest`."""
        layer = self.layer
        bias = np.resize(layer.bias, len(weights))
        if layer.is_float:
            return bias, 0
        bias = bias - (layer.input_zero_point + self._offset) * weights.sum(axis=1, dtype=np.int64)
        return bias, largest_sum(weights, largest_magnitude(layer.input_type, -self._offset))

    def sums(self, weights: Array, inputs: Array, outputs: Array, terms: Array) -> Sums:
        (bias, largest), output_type = self.bias_and_bound(weights), self.site.outputs[0].type
        return Sums(self.dot, inputs, outputs, terms, bias, self.layer.output, output_type, largest)

    def stage(self, overrun: int) -> tuple[Slot, list[Call]]:
        """Where the products find the image, and the call that puts it there if one is needed."""
        layer, source = self.layer, Slot("input", self.layer.source)
        bordered = self.padded != self.extent
        if not (bordered or overrun or self.repeat > 1 or layer.input_type != self.dot.input_type):
            return source, []
        batches, rows, columns = (layer.batches, *self.extent) if bordered else self._even_rows()
        above, left = self.before
        code = Staging(
            input_type=layer.input_type,
            staged_type=self.dot.input_type,
            offset=self._offset,
            border=layer.input_zero_point + self._offset,
            repeat=self.repeat,
            rows=rows,
            row_length=columns * layer.channels,
            above=above,
            below=self.padded[0] - self.extent[0] - above,
            left=left * self.channels,
            right=(self.padded[1] - self.extent[1] - left) * self.channels,
        )
        staged = self.site.scratch(layer.batches * self.pitches[0] + overrun, self.dot.input_type)
        return staged, [code.call(source, staged, batches)]

    def _even_rows(self) -> Shape:
        """With no border, any cut into rows will do. Layers that cut alike share their code."""
        pixels = self.layer.batches * math.prod(self.extent)
        most = min(max(_FLAT_ROW // self.layer.channels, 1), pixels)
        columns = next(count for count in range(most, 0, -1) if pixels % count == 0)
        return (pixels // columns, 1, columns)
