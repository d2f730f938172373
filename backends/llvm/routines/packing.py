"""Packing a layer's input: converting it to the dot product's type, and padding it.

The microkernel then needs no bounds checks and no im2col, as each filter row reads contiguous
memory.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from motelite.backends.llvm.ir import Function, Pointer
from motelite.backends.llvm.routine import Call, Code, Site, Slot
from motelite.backends.llvm.routines.gemm import Gemm, grid, largest_sum
from motelite.backends.llvm.routines.simd import overlapping_chunks
from motelite.backends.llvm.targets import FLOATS, Dot, Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.layout import Layout
from motelite.schema.tensor import Array, Shape

_BYTE_OFFSETS = {("int8", "uint8"): 128, ("uint8", "int8"): -128}
_FLAT_ROW = 2048  # values in a packed row, if no padding gives the image rows of its own


def default_dot(layer: LinearParams, target: Target) -> Dot:
    return FLOATS if layer.is_float else target.word_dot


def centred(layer: LinearParams, weights: Array) -> Array:
    """Weights minus their zero point. They stay int8 if they can."""
    if layer.weight_zero_point or weights.dtype == np.uint8:
        return np.subtract(weights, layer.weight_zero_point, dtype=np.int16)
    return weights


def runs_of(taps: Array, length: int) -> Array:
    """The offsets of `length` values from each tap, as [runs, offsets] of contiguous runs."""
    terms = np.add.outer(taps, np.arange(length)).ravel()
    breaks = np.flatnonzero(np.diff(terms) != 1) + 1
    return terms.reshape(-1, math.gcd(len(terms), *breaks.tolist()))


def layout_for(
    layer: LinearParams, dot: Dot, extent: Shape, before: Shape, padded: Shape
) -> Layout:
    """The packed layout. int8 is offset by 128 for a dot product of uint8, and vice versa."""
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
class LayerInput:
    layer: LinearParams
    site: Site
    dot: Dot
    layout: Layout
    is_ready: bool = False  # the input already has this layout, and needs no copy

    @classmethod
    def of(
        cls, layer: LinearParams, source: Layout, site: Site, dot: Dot, repeat: int
    ) -> "LayerInput":
        """Each channel is packed `repeat` times over, for a depth multiplier."""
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
        """The input offset of each filter tap, relative to the first."""
        window, (_, row, column) = self.layer.window, self.pitches
        return grid(window.filter, (row * window.dilation[0], column * window.dilation[1]))

    def bias_and_bound(self, weights: Array) -> tuple[Array, int]:
        """The bias with the input's zero point folded in, and the bound `Gemm.largest`."""
        layer, offset = self.layer, self.layout.offset
        bias = np.resize(layer.bias, len(weights))
        if layer.is_float:
            return bias, 0
        bias = bias - (layer.input_zero_point + offset) * weights.sum(axis=1, dtype=np.int64)
        return bias, largest_sum(weights, largest_magnitude(layer.input_type, -offset))

    def gemm(self, weights: Array, inputs: Array, outputs: Array, terms: Array, dtype: str) -> Gemm:
        bias, largest = self.bias_and_bound(weights)
        return Gemm(self.dot, inputs, outputs, terms, bias, self.layer.output, dtype, largest)

    def pack(self, overrun: int) -> tuple[Slot, list[Call]]:
        """The address of the padded input, and the call that packs it there if one is needed."""
        layout, source = self.layout, Slot("input", self.layer.source)
        if self.is_ready:
            assert overrun <= layout.slack
            own = np.dot(self.layer.window.before, layout.pitches[1:])
            return source.at(layout.corner - int(own), layout.stored_type), []
        repeat = self.channels // self.layer.channels
        if layout.is_plain and repeat == 1 and not overrun:
            return source, []
        packed = self.site.scratch(layout.size + overrun, layout.stored_type)
        return packed, [PackInput.call(source, layout, packed, repeat)]


@dataclass(frozen=True)
class PackInput(Code):
    """Arguments: the packed image, and the input. A tile is one packed row."""

    input_type: str  # empty if only the padding is written
    packed_type: str
    offset: int  # added to every value
    pad_value: int  # the value of the padding
    repeat: int  # each value is written this many times
    rows: int
    row_length: int  # values in a row of the input
    above: int
    below: int
    left: int  # padding values in front of each row
    right: int

    @property
    def pitch(self) -> int:
        return self.left + self.row_length * self.repeat + self.right

    @property
    def height(self) -> int:
        return self.above + self.rows + self.below

    @classmethod
    def call(cls, image: Slot | None, layout: Layout, packed: Slot, repeat: int = 1) -> Call:
        """With no image, it writes only the padding around a layer's output."""
        batches, rows, columns, channels = layout.shape
        if not layout.has_padding:  # any row length will do, and equal ones share their code
            pixels = batches * rows * columns
            most = min(max(_FLAT_ROW * repeat // channels, 1), pixels)
            columns = next(count for count in range(most, 0, -1) if pixels % count == 0)
            batches, rows = pixels // columns, 1
        (above, left), (below, right) = layout.before, layout.after
        code = cls(
            input_type=layout.value_type if image else "",
            packed_type=layout.stored_type,
            offset=layout.offset,
            pad_value=layout.pad_value + layout.offset,
            repeat=repeat,
            rows=rows,
            row_length=columns * channels // repeat,
            above=above,
            below=below,
            left=left * channels,
            right=right * channels,
        )
        tiles = batches * code.height
        written = layout.size if image else layout.size - math.prod(layout.shape)
        return Call(code, [packed, image] if image else [packed], tiles, written // 8)

    def emit(self, function: Function, target: Target) -> None:
        packed, *images = function.arguments(*filter(None, (self.packed_type, self.input_type)))
        lanes = 4 * target.lanes
        for tile in function.loop(function.start, function.stop):
            destination = packed + tile * self.pitch
            batch = tile // self.height
            row = tile - batch * self.height - self.above
            inside = row.to("uint64").compare("<", self.rows)
            for _ in function.when(inside):
                self._fill(destination, self.left, lanes)
                for image in images:
                    source = image + (batch * self.rows + row) * self.row_length
                    self._convert(source, destination + self.left, max(lanes // self.repeat, 1))
                self._fill(destination + (self.pitch - self.right), self.right, lanes)
            if self.above or self.below:
                for _ in function.when(inside.compare("==", 0)):
                    self._fill(destination, self.pitch, lanes)

    def _convert(self, source: Pointer, destination: Pointer, lanes: int) -> None:
        lanes = min(lanes, self.row_length)
        for at in overlapping_chunks(source.function, self.row_length, lanes):
            values = (source + at).load(lanes).to(self.packed_type)
            if self.offset:
                values += self.offset
            if self.repeat > 1:
                values = values.shuffle(lane // self.repeat for lane in range(lanes * self.repeat))
            (destination + at * self.repeat).store(values)

    def _fill(self, destination: Pointer, length: int, lanes: int) -> None:
        lanes, function = min(lanes, length), destination.function
        for at in overlapping_chunks(function, length, lanes):
            (destination + at).store(function.constant(self.pad_value, self.packed_type, lanes))
