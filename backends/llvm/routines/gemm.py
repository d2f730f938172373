"""Tiling a GEMM for the microkernel, and packing its weights in the order that it reads them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.routine import Argument, Call, Slot, aligned_array, packed
from motelite.backends.llvm.routines.accumulator_tile import AccumulatorTile
from motelite.backends.llvm.routines.microkernel import Microkernel
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.accumulators import magnitude_sums, slabs
from motelite.kernels.quantization.requantization import OutputStage
from motelite.schema.tensor import Array, Shape

_MAX_PIXELS = 6  # Each pixel of a tile takes an address register.
_MAX_NARROW_PIXELS = 8  # With one vector of channels, more pixels hide the latency.
_MAX_VECTORS = 8
_MAX_PRODUCTS_UNROLLED = 64
_MAX_STEPS_UNROLLED = 8
_FEW_TILES = 8  # Fewer cannot be shared among threads.

_Operands = tuple[Slot, Argument, Slot]  # They are the input, the weights and the output.


@frozen(eq=False)
class Gemm:
    """output[outputs[p] + n] = stage(bias[n] + sum over t of x[inputs[p] + terms[t]] * w[n, t]).

    p is a pixel and n an output channel. In a depthwise layer, n is added to the index into x. In a
    grouped convolution, `group_pitch` times the group of n is added.
    """

    dot: Dot
    inputs: Array
    outputs: Array
    terms: Array  # It is [runs, offsets]. A run is contiguous, unless the layer is depthwise.
    bias: Array
    stage: OutputStage
    output_type: str
    largest: int  # It bounds the magnitude of an integer sum, without its bias.
    depthwise: bool = False
    groups: int = 1
    group_pitch: int = 0
    weight_offset: int = 0  # It is subtracted from each weight so that it fits int8.
    may_widen: bool = True  # There is memory to store 8-bit weights in 16 bits.
    output_offset: int = 0  # See `Epilogue.offset`.

    @classmethod
    def of_matrix(
        cls, dot: Dot, shape: Shape, bias: Array, stage: OutputStage, output_type: str, largest: int
    ) -> "Gemm":
        """For a contiguous x of `shape`: [rows, terms]."""
        rows, terms = map(np.arange, shape)
        inputs, outputs = rows * len(terms), rows * len(bias)
        return cls(dot, inputs, outputs, terms[np.newaxis], bias, stage, output_type, largest)


def grid(extents: Shape, pitches: Shape) -> Array:
    """The offsets of a grid's points, in order."""
    offsets = np.zeros(1, np.int64)
    for extent, pitch in zip(extents, pitches, strict=True):
        offsets = np.add.outer(offsets, np.arange(extent) * (pitch if extent > 1 else 0)).ravel()
    return offsets


def runs_of(taps: Array, length: int) -> Array:
    """The offsets of `length` values from each tap, as [runs, offsets] of contiguous runs."""
    terms = np.add.outer(taps, np.arange(length)).ravel()
    breaks = np.flatnonzero(np.diff(terms) != 1) + 1
    return terms.reshape(-1, math.gcd(len(terms), *breaks.tolist()))


def largest_sum(weights: Array, largest_input: int) -> int:
    """A bound on the accumulator, for rows of weights whose zero point has been subtracted."""
    return int(magnitude_sums(weights).max()) * largest_input


class Tiling:
    """The tile shape, packed weights and offset tables for one GEMM."""

    def __init__(self, gemm: Gemm, target: Target) -> None:
        self._gemm, self._target = gemm, target
        stage = (gemm.stage, gemm.output_type, gemm.output_offset)
        tile = AccumulatorTile.of(gemm.dot, gemm.bias, gemm.largest, *stage)
        pixels, vectors = _choose_shape(gemm, tile.sum_type, target)
        in_group = len(gemm.bias) // gemm.groups
        channels = min(in_group, vectors * target.lanes)
        interleaved = gemm.dot.terms if gemm.depthwise else None
        tile = replace(tile, pixels=pixels, vectors=vectors, channels=channels)
        self._tile = tile.arranged(target, interleaved)
        self._width = self._tile.vectors * target.lanes
        # Each block has a group and a first channel. A group's last two blocks may overlap.
        starts = np.minimum(np.arange(0, in_group, self._width), in_group - channels)
        self._group = np.repeat(np.arange(gemm.groups), len(starts))
        self._first_channel: Array = self._group * in_group + np.tile(starts, gemm.groups)
        # A run that does not fill its last step is padded with terms of zero weight.
        self._padding = -gemm.terms.shape[1] % gemm.dot.terms
        onward = [0] * self._padding if gemm.depthwise else range(1, self._padding + 1)
        self._terms = np.hstack([gemm.terms, gemm.terms[:, -1:] + np.array(onward, np.int64)])

    @property
    def overrun(self) -> int:
        """How many values the microkernel may read beyond the end of x."""
        return self._width - self._tile.channels if self._gemm.depthwise else self._padding

    def call(self, x: Slot, weights: Array, output: Slot) -> Call:
        """The call for constant weights, given as [channels, terms], which it packs."""
        gemm = self._gemm
        if gemm.weight_offset:  # An extra channel accumulates the weight-offset correction.
            correction = np.full((1, weights.shape[1]), -gemm.weight_offset)
            weights = np.vstack([weights - gemm.weight_offset, correction], dtype=np.int16)
        by_run = weights.reshape(len(weights), *gemm.terms.shape)
        # With few pixels, each weight is used too seldom to be worth storing as int16.
        narrow = (len(gemm.inputs) <= 2 and not gemm.depthwise) or not gemm.may_widen
        dtype = "int8" if narrow and weights.dtype == np.int8 else gemm.dot.weight_type
        tile, channels = self._tile, self._channels(self._tile.sum_order)
        if gemm.weight_offset:
            channels = np.pad(channels, ((0, 0), (0, self._target.lanes)), constant_values=-1)
        if dtype == "int16":  # 8-bit weights leave room for the epilogue's first shift.
            tile = tile.prescaled(self._target)
        steps = self._terms.size // gemm.dot.terms
        blocks = aligned_array((len(channels), steps, channels.shape[1], gemm.dot.terms), dtype)
        for part in slabs(blocks):
            by_lane = by_run[channels[part]]
            if self._padding:
                zeros = np.zeros((*by_lane.shape[:3], self._padding), by_lane.dtype)
                by_lane = np.concatenate([by_lane, zeros], axis=3)
            blocks[part] = by_lane.reshape(*by_lane.shape[:2], -1, gemm.dot.terms).swapaxes(1, 2)
        if dtype == "int16":
            blocks <<= tile.prescale_shift
        starts = np.arange(len(blocks)) * blocks[0].size
        return self._call(tile, (x, blocks, output), dtype, starts, channels.shape[1])

    def call_unpacked(self, x: Slot, weights: Slot, output: Slot) -> Call:
        """The call for weights packed at run time as [steps, channels, terms], plus a vector."""
        dot = self._gemm.dot
        starts = self._first_channel * dot.terms
        tile = self._tile.arranged(self._target, interleaved=1)
        return self._call(tile, (x, weights, output), dot.weight_type, starts, len(self._gemm.bias))

    def _call(
        self, tile: AccumulatorTile, operands: _Operands, dtype: str, starts: Array, step_lanes: int
    ) -> Call:
        gemm, (x, weights, output) = self._gemm, operands
        tiles, blocks = -(-len(gemm.inputs) // tile.pixels), len(starts)
        by_block = tiles < min(blocks, _FEW_TILES)
        pattern, rounds = self._rounds()
        code = Microkernel(
            dot=gemm.dot,
            tile=tile,
            pattern=pattern,
            has_rounds=len(rounds) > 1,
            weight_type=dtype,
            weights_per_step=step_lanes * gemm.dot.terms,
            depthwise=gemm.depthwise,
            has_correction=gemm.weight_offset != 0,
            blocks_outermost=by_block,
        )
        counts = (tiles if by_block else blocks, len(rounds))
        # The last tile repeats the last pixel to fill up.
        chosen = np.minimum(np.arange(tiles * tile.pixels), len(gemm.inputs) - 1)
        pixel_table = np.column_stack([gemm.inputs[chosen], gemm.outputs[chosen]])
        inputs = self._first_channel if gemm.depthwise else self._group * gemm.group_pitch
        block_table = np.column_stack([inputs, self._first_channel, starts])
        tables = (pixel_table, block_table, np.append(counts, rounds))
        offsets = [packed(table, "int32") for table in tables]
        constants = tile.constants(gemm.bias, gemm.stage, self._channels(range(self._width)))
        arguments = [x, weights, *constants, *offsets, output]
        # Assume two dot products a cycle, and an epilogue that costs six steps.
        cycles = tile.pixels * tile.vectors * (self._terms.size // gemm.dot.terms + 6) // 2
        return Call(code, arguments, blocks if by_block else tiles, tiles * blocks * cycles)

    def _channels(self, lanes: Sequence[int]) -> Array:
        """[blocks, lanes]: the layer's channel in each. Spare lanes repeat the block's last."""
        return np.add.outer(self._first_channel, np.minimum(lanes, self._tile.channels - 1))

    def _rounds(self) -> tuple[tuple[int, ...], Array]:
        """The longest repeating pattern of offsets that may be unrolled, and where it repeats."""
        terms, offsets = self._gemm.dot.terms, self._terms.ravel()
        steps = len(offsets) // terms
        products = self._tile.pixels * self._tile.vectors
        limit = max(min(_MAX_PRODUCTS_UNROLLED // products, _MAX_STEPS_UNROLLED), 1)
        if self._gemm.depthwise:
            limit = max(limit, self._terms.shape[1] // terms)
        for unrolled in range(limit, 0, -1):
            if steps % unrolled == 0:
                rounds = offsets.reshape(-1, unrolled * terms)
                relative = rounds - rounds[:, :1]
                if (relative == relative[0]).all():
                    return tuple(relative[0].tolist()), rounds[:, 0]
        raise AssertionError("a step of a run, or a depthwise run, always repeats")


def _choose_shape(gemm: Gemm, sum_type: str, target: Target) -> tuple[int, int]:
    """The tile (MR pixels, NR vectors) that fits the registers and wastes the fewest cycles."""
    pixels, channels = len(gemm.inputs), len(gemm.bias) // gemm.groups
    needed = -(-channels // target.lanes)
    if gemm.depthwise:  # Inputs are not shared between channels, so the shape matters little.
        rows, vectors = (3, 2) if gemm.dot.terms == 2 else (4, min(needed, 2))
        return min(pixels, rows), vectors

    # A fused multiply-add needs no temporaries, but must wait for the previous one's result.
    temporaries, latency = (1, 4) if sum_type == "float32" or gemm.dot.terms == 4 else (4, 1)
    extra = gemm.weight_offset != 0

    def fits(rows: int, vectors: int) -> bool:
        accumulators = rows * (vectors + extra) * np.dtype(sum_type).itemsize // 4
        if rows == 1:  # Each weight is used once, straight from memory.
            return accumulators + temporaries <= target.registers
        # Narrow tiles stream fewer weights through the cache, and measure faster.
        narrow = vectors <= target.registers // 8 + extra or vectors == needed == 3
        return narrow and accumulators + vectors + extra + temporaries <= target.registers

    def cycles(shape: tuple[int, int]) -> float:
        rows, vectors = shape
        loads = rows + vectors + extra
        step = max(rows * (vectors + extra) / 2, loads / 2, latency) + loads / 16 + 0.1
        return -(-pixels // rows) * -(-needed // vectors) * step

    max_rows = _MAX_NARROW_PIXELS if needed == 1 and latency > 1 else _MAX_PIXELS
    shapes = (
        (rows, vectors)
        for rows in range(1, min(pixels, max_rows) + 1)
        for vectors in range(1, min(needed, _MAX_VECTORS) + 1)
        if fits(rows, vectors)
    )
    return min(shapes, key=cycles)
