"""DEPTHWISE_CONV_2D with byte dot products: a register of channels slides down the image.

A dot instruction sums the four bytes of each lane. So four taps of one input row are interleaved
until each lane holds the four of one channel, and are added to every output row that needs them
before the next input row is read. A 3x3 filter then costs 8 shuffles and 12 dots for each register
of results. A strip is a band of output rows, one register wide.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value, concatenate
from motelite.backends.llvm.routine import OUTPUT, Call, Code, packed
from motelite.backends.llvm.routines.accumulator_tile import AccumulatorTile
from motelite.backends.llvm.routines.gemm import grid
from motelite.backends.llvm.routines.packing import LayerInput
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.convolution import Depthwise
from motelite.kernels.common.layout import Layout
from motelite.schema.tensor import Array

MAX_TAPS = 49  # All are unrolled.
_TERMS = 4  # A dot product sums four bytes, so one register of bytes needs four of int32.
_MAX_STRIP_ROWS = 16  # The next strip then finds the same input rows in L1.
_MAX_PIECES = 8  # This many loads, of a pixel each, may be joined into one register.


@frozen()
class SlidingDepthwise(Code):
    """Arguments: input, weights, biases, the epilogue's table, the strips, and the output.

    A strip is four int32: its count of rows, its block of channels, and its offsets in the input
    and the output. Weights are [blocks, filter rows, steps, lanes, taps of a step].
    """

    dot: Dot
    tile: AccumulatorTile
    steps: tuple[tuple[int, ...], ...]  # Each lists the taps that one dot of a filter row reads.
    pieces: tuple[int, ...]  # The equal parts of an input register start at these offsets.
    filter_rows: int
    stride: int
    input_pitch: int
    output_pitch: int

    def emit(self, function: Function, target: Target) -> None:
        tile, epilogue = self.tile, self.tile.epilogue
        dtypes = (self.dot.input_type, "int8", tile.bias_type, epilogue.table_type, "int32")
        *inputs, output = function.arguments(*dtypes, epilogue.output_type)
        x, weights, biases, tables, strips = inputs
        width = _TERMS * target.lanes
        block_size = self.filter_rows * len(self.steps) * width * _TERMS
        for number in function.loop(function.start, function.stop):
            strip = strips + number * 4
            rows, block, source = (strip[at] for at in range(3))
            start = output + strip[3]
            bias, table = tile.of_block(biases, tables, block, target)
            accumulators = _RowAccumulators(self, weights + block * block_size, bias, target)
            shared = max(self.filter_rows - self.stride, 0)  # The next output reads these rows too.
            accumulators.read(x + source, range(shared))
            for row in function.loop(0, rows.to("int64"), carrying=accumulators.sums):
                top = x + source + row * (self.stride * self.input_pitch)
                accumulators.read(top, range(shared, self.filter_rows))
                outputs = [start + row * self.output_pitch]
                tile.store(accumulators.sums[:_TERMS], (bias, table), outputs, target)
                del accumulators.sums[:_TERMS]


class _RowAccumulators:
    """The accumulators of the output rows in progress, oldest first."""

    def __init__(
        self, code: SlidingDepthwise, weights: Pointer, bias: Pointer, target: Target
    ) -> None:
        self._code, self._weights, self._bias, self._target = code, weights, bias, target
        self.sums: list[Value] = []
        count = code.filter_rows * len(code.steps) * _TERMS
        # Weights stay in registers if they leave half of them free.
        self._preloaded: list[Value] = []
        if 2 * count < target.registers:
            self._preloaded = list(map(self._load, range(count)))

    def read(self, top: Pointer, rows: range) -> None:
        """Accumulate these input rows. Row 0, at `top`, is the first of the oldest output row."""
        code = self._code
        for row in rows:
            if row % code.stride == 0:
                self.sums += code.tile.initial_sums(self._bias, self._target)
            start = top + row * code.input_pitch
            inputs = cache(lambda taps, start=start: self._interleaved(start, taps))
            for step, taps in enumerate(code.steps):
                for at, total in enumerate(self.sums):
                    age, vector = divmod(at, _TERMS)
                    number = ((row - age * code.stride) * len(code.steps) + step) * _TERMS + vector
                    weights = self._preloaded[number] if self._preloaded else self._load(number)
                    self.sums[at] = self._target.dot(code.dot, total, inputs(taps)[vector], weights)

    def _load(self, number: int) -> Value:
        width = _TERMS * self._target.lanes
        return (self._weights + number * width).load(width)

    def _interleaved(self, row: Pointer, taps: Sequence[int]) -> list[Value]:
        pieces, dtype = self._code.pieces, self._code.dot.input_type
        length = _TERMS * self._target.lanes // len(pieces)
        loads = ([(row + (tap + at)).load(length) for at in pieces] for tap in taps)
        a, b, c, d = map(concatenate, loads)
        pairs = zip(self._target.interleave(a, b), self._target.interleave(c, d), strict=True)
        return [
            quads.view(dtype)
            for first, second in pairs
            for quads in self._target.interleave(first.view("int16"), second.view("int16"))
        ]


class _Columns(NamedTuple):
    """One output row, cut into registers: where each one starts, and how many values it has."""

    inputs: Array
    outputs: Array
    length: int
    pieces: tuple[int, ...] = (0,)


def _columns(image: LayerInput, width: int) -> _Columns:
    """Cut an output row into registers. One holds several pixels if that fills it better."""
    window, channels = image.layer.window, image.channels
    pixels, stride = window.output[1], window.stride[1]

    def starts(count: int, size: int) -> Array:
        """The last register overlaps the one before, so that it stays in bounds."""
        return np.minimum(np.arange(0, count, size), max(count - size, 0))

    # Each channel at which a register can start needs its own block of weights.
    if stride == 1 and (channels < width or 4 * math.gcd(channels, width) >= width):
        flat = starts(pixels * channels, width)
        return _Columns(flat, flat, min(pixels * channels, width))
    count = width // channels
    if width % channels == 0 and count <= min(pixels, _MAX_PIECES):
        first, pieces = starts(pixels, count) * channels, grid((count,), (stride * channels,))
        return _Columns(first * stride, first, width, tuple(pieces.tolist()))
    inputs, outputs = (
        np.add.outer(grid((pixels,), (pitch,)), starts(channels, width)).ravel()
        for pitch in (stride * channels, channels)
    )
    return _Columns(inputs, outputs, min(channels, width))


def _rows_slide(layer: Depthwise, target: Target) -> bool:
    """Whether output rows can share input rows. If not, all taps are treated as one row."""
    window = layer.window
    in_progress = -(-window.filter[0] // window.stride[0])
    shares = window.filter[1] > 1 and window.dilation[0] == 1 and window.output[0] > 1
    return shares and in_progress <= target.registers // 5


def sliding_calls(image: LayerInput, result: Layout) -> list[Call]:
    layer, target = image.layer, image.site.target
    assert isinstance(layer, Depthwise)
    window, (batch_pitch, row_pitch, _) = layer.window, image.layout.pitches
    rows = window.filter[0] if _rows_slide(layer, target) else 1
    width, weights = _TERMS * target.lanes, image.centred(layer.by_output_channel)
    by_row = weights.reshape(len(weights), rows, -1)
    steps, by_step = _steps(image.taps[: window.taps // rows], by_row)

    columns = _columns(image, width)
    first_channels, blocks = np.unique(columns.outputs % len(weights), return_inverse=True)
    channels = np.add.outer(first_channels, np.arange(width)) % len(weights)
    bias, largest = image.bias_and_bound(weights)
    tile = AccumulatorTile.of(
        image.dot, bias, largest, layer.output, result.result_type, result.offset
    )
    tile = replace(tile, vectors=_TERMS, channels=columns.length).arranged(target, _TERMS)
    by_lane = packed(np.moveaxis(by_step[channels[:, tile.sum_order]], 1, 3), "int8")

    height = window.output[0]
    band = -(-height // -(-height // _MAX_STRIP_ROWS))
    batch, top = (axis.reshape(-1, 1) for axis in np.mgrid[: layer.batches, :height:band])
    down = window.stride[0] * row_pitch if height > 1 else 0
    strips = np.broadcast_arrays(
        np.minimum(height - top, band),
        blocks,
        batch * batch_pitch + top * down + columns.inputs,
        result.corner + batch * result.pitches[0] + top * result.pitches[1] + columns.outputs,
    )
    input_pitch, stride = (row_pitch, window.stride[0]) if rows > 1 else (down, 1)
    code = SlidingDepthwise(
        image.dot, tile, steps, columns.pieces, rows, stride, input_pitch, result.pitches[1]
    )
    x, packing = image.pack(width - columns.length)
    constants = tile.constants(bias, layer.output, channels)
    arguments = (x, by_lane, *constants, packed(np.stack(strips, axis=-1), "int32"), OUTPUT)
    count = strips[0].size
    return [*packing, Call(code, arguments, count, count * band * (10 + 2 * rows * len(steps)))]


def _steps(taps: Array, weights: Array) -> tuple[tuple[tuple[int, ...], ...], Array]:
    """The taps of a row in fours, and the weights as [channels, rows, steps, taps of a step].

    A weight that is too large for a byte is the sum of two, each in a step of its own.
    """
    padding = -len(taps) % _TERMS
    steps = np.pad(taps, (0, padding), "edge").reshape(-1, _TERMS).tolist()
    padded = np.pad(weights, ((0, 0), (0, 0), (0, padding)))
    weights = padded.reshape(*weights.shape[:2], -1, _TERMS)
    clipped = weights.clip(-128, 127)
    if (clipped != weights).any():
        steps, weights = steps * 2, np.concatenate([clipped, weights - clipped], axis=2)
    return tuple(map(tuple, steps)), weights
