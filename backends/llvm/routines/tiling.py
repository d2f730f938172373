"""Cutting a layer's sums into tiles, and packing its constants in the order that tiles read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.routine import Argument, Call, Slot, aligned_array, packed
from motelite.backends.llvm.routines.products import Products
from motelite.backends.llvm.routines.tile import SumTile
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.accumulators import magnitude_sums, slabs
from motelite.kernels.quantization.requantization import OutputStage
from motelite.schema.tensor import Array, Shape

_MOST_PIXELS = 6  # of a tile; each takes an address register
_MOST_NARROW_PIXELS = 8  # if that is what it takes to keep the multipliers from waiting
_MOST_VECTORS = 8
_MOST_PRODUCTS_UNROLLED = 64
_MOST_STEPS_UNROLLED = 8
_CACHED_WEIGHT_BYTES = 200_000  # more than this may not stay in the core's own cache
_FEW_TILES = 8  # too few to share among threads


@dataclass(frozen=True, eq=False)
class Sums:
    """output[outputs[p] + n] = stage(bias[n] + sum over t of x[inputs[p] + terms[t]] * w[n, t]).

    p is a pixel and n a channel. In a depthwise layer, channel n reads n further on. In a grouped
    one, it reads `group_pitch` further on for each group before its own.
    """

    dot: Dot
    inputs: Array
    outputs: Array
    terms: Array  # [runs, offsets]; a run is contiguous, unless the layer is depthwise
    bias: Array
    stage: OutputStage
    output_type: str
    largest: int  # bounds the magnitude of an integer sum, without its bias
    depthwise: bool = False
    groups: int = 1
    group_pitch: int = 0
    weight_offset: int = 0  # taken from each weight to fit it to a byte, and made up for after
    may_widen: bool = True  # whether there is memory to store 8-bit weights in 16
    output_offset: int = 0  # see `Finish.offset`

    @classmethod
    def of_matrix(
        cls, dot: Dot, shape: Shape, bias: Array, stage: OutputStage, output_type: str, largest: int
    ) -> "Sums":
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


def largest_sum(weights: Array, largest_input: int) -> int:
    """Of any row of 8-bit weights, once centred."""
    return int(magnitude_sums(weights).max()) * largest_input


class Tiling:
    """One layer's tiles."""

    def __init__(self, sums: Sums, target: Target) -> None:
        self._sums, self._target = sums, target
        tile = SumTile.of(
            sums.dot, sums.bias, sums.largest, sums.stage, sums.output_type, sums.output_offset
        )
        pixels, vectors = _choose_shape(sums, tile.sum_type, target)
        channels = min(len(sums.bias) // sums.groups, vectors * target.lanes)
        interleaved = sums.dot.terms if sums.depthwise else None
        self._tile = tile.shaped(pixels, vectors, channels).arranged(target, interleaved)
        self._width = self._tile.vectors * target.lanes
        self._group, self._first_channel = self._blocks()
        # A run that does not fill its last step is padded with terms of zero weight.
        self._padding = -sums.terms.shape[1] % sums.dot.terms
        onward = np.arange(1, self._padding + 1) * (not sums.depthwise)
        self._terms = np.hstack([sums.terms, sums.terms[:, -1:] + onward])

    @property
    def overrun(self) -> int:
        """How many values past the last one that counts x must be readable."""
        return self._width - self._tile.channels if self._sums.depthwise else self._padding

    def call(self, x: Slot, weights: Array, output: Slot) -> Call:
        """With constant weights, as [channels, terms]."""
        sums = self._sums
        if sums.weight_offset:  # one more channel sums what the others then have too much of
            lost = np.full((1, weights.shape[1]), -sums.weight_offset)
            weights = np.vstack([weights - sums.weight_offset, lost], dtype=np.int16)
        by_run = weights.reshape(len(weights), *sums.terms.shape)
        # With few pixels a weight is used too seldom to repay storing it wide.
        narrow = (len(sums.inputs) <= 2 and not sums.depthwise) or not sums.may_widen
        kind = "int8" if narrow and weights.dtype == np.int8 else sums.dot.weight_type
        tile, channels = self._tile, self._channels(self._tile.sum_order)
        if sums.weight_offset:
            channels = np.pad(channels, ((0, 0), (0, self._target.lanes)), constant_values=-1)
        if kind == "int16":  # there is room to do the output stage's first shift beforehand
            tile = tile.prescaled(self._target)
        steps = self._terms.size // sums.dot.terms
        blocks = aligned_array((len(channels), steps, channels.shape[1], sums.dot.terms), kind)
        for part in slabs(blocks):
            by_lane = by_run[channels[part]]
            if self._padding:
                zeros = np.zeros((*by_lane.shape[:3], self._padding), by_lane.dtype)
                by_lane = np.concatenate([by_lane, zeros], axis=3)
            blocks[part] = by_lane.reshape(*by_lane.shape[:2], -1, sums.dot.terms).swapaxes(1, 2)
        if kind == "int16":
            blocks <<= tile.gain
        starts = np.arange(len(blocks)) * blocks[0].size
        return self._call(tile, x, blocks, kind, starts, channels.shape[1], output)

    def call_unpacked(self, x: Slot, weights: Slot, output: Slot) -> Call:
        """With weights as [steps, channels, terms of a step], readable a vector past the end."""
        dot = self._sums.dot
        starts = self._first_channel * dot.terms
        tile = self._tile.arranged(self._target, interleaved=1)
        return self._call(tile, x, weights, dot.weight_type, starts, len(self._sums.bias), output)

    def _call(
        self,
        tile: SumTile,
        x: Slot,
        weights: Argument,
        kind: str,
        starts: Array,
        step_lanes: int,
        output: Slot,
    ) -> Call:
        sums = self._sums
        tiles, blocks = -(-len(sums.inputs) // tile.pixels), len(starts)
        weight_bytes = blocks * self._width * self._terms.size * np.dtype(kind).itemsize
        by_block = tiles < blocks and (tiles < _FEW_TILES or weight_bytes > _CACHED_WEIGHT_BYTES)
        pattern, rounds = self._rounds()
        code = Products(
            dot=sums.dot,
            tile=tile,
            pattern=pattern,
            has_rounds=len(rounds) > 1,
            weight_type=kind,
            weight_pitch=step_lanes * sums.dot.terms,
            depthwise=sums.depthwise,
            subtracts_last=sums.weight_offset != 0,
            blocks_outermost=by_block,
        )
        counts = (tiles if by_block else blocks, len(rounds))
        tables = (self._pixel_table(tiles), self._block_table(starts), np.append(counts, rounds))
        offsets = [packed(table, "int32") for table in tables]
        constants = tile.constants(sums.bias, sums.stage, self._channels(range(self._width)))
        arguments = [x, weights, *constants, *offsets, output]
        # Two products a cycle, and about six steps' worth to finish.
        cycles = tile.pixels * tile.vectors * (self._terms.size // sums.dot.terms + 6) // 2
        return Call(code, arguments, blocks if by_block else tiles, tiles * blocks * cycles)

    def _pixel_table(self, tiles: int) -> Array:
        """The last tile repeats the last pixel to fill up."""
        sums = self._sums
        chosen = np.minimum(np.arange(tiles * self._tile.pixels), len(sums.inputs) - 1)
        return np.column_stack([sums.inputs[chosen], sums.outputs[chosen]])

    def _block_table(self, weight_starts: Array) -> Array:
        sums = self._sums
        inputs = self._first_channel if sums.depthwise else self._group * sums.group_pitch
        return np.stack([inputs, self._first_channel, weight_starts], axis=1)

    def _blocks(self) -> tuple[Array, Array]:
        """Each block's group and first channel. A group's last block steps back to stay inside."""
        groups, channels = self._sums.groups, len(self._sums.bias) // self._sums.groups
        starts = np.minimum(np.arange(0, channels, self._width), channels - self._tile.channels)
        group = np.repeat(np.arange(groups), len(starts))
        return group, group * channels + np.tile(starts, groups)

    def _channels(self, lanes: Sequence[int]) -> Array:
        """[blocks, lanes]: the layer's channel in each. Spare lanes repeat the block's last."""
        return np.add.outer(self._first_channel, np.minimum(lanes, self._tile.channels - 1))

    def _rounds(self) -> tuple[tuple[int, ...], Array]:
        """The longest pattern of offsets that repeats and may be unrolled, and where it repeats."""
        terms, offsets = self._sums.dot.terms, self._terms.ravel()
        steps = len(offsets) // terms
        products = self._tile.pixels * self._tile.vectors
        most = max(min(_MOST_PRODUCTS_UNROLLED // products, _MOST_STEPS_UNROLLED), 1)
        if self._sums.depthwise:
            most = max(most, self._terms.shape[1] // terms)
        if steps <= most:
            return tuple(offsets.tolist()), np.zeros(1)
        for unrolled in range(most, 0, -1):
            if steps % unrolled == 0:
                rounds = offsets.reshape(-1, unrolled * terms)
                relative = rounds - rounds[:, :1]
                if (relative == relative[0]).all():
                    return tuple(relative[0].tolist()), rounds[:, 0]
        raise AssertionError("a step of a run, or a depthwise run, always repeats")


def _choose_shape(sums: Sums, sum_type: str, target: Target) -> tuple[int, int]:
    """The pixels and vectors that fit the registers, and waste the least on edges and on loads."""
    pixels, channels = len(sums.inputs), len(sums.bias) // sums.groups
    needed = -(-channels // target.lanes)
    if sums.depthwise:  # each product has an input of its own, so shape saves few loads
        rows, vectors = (3, 2) if sums.dot.terms == 2 else (4, min(needed, 2))
        return min(pixels, rows), vectors

    # An instruction that multiplies and adds needs no temporaries, but waits for the one before.
    temporaries, latency = (1, 4) if sum_type == "float32" or sums.dot.terms == 4 else (4, 1)
    extra = sums.weight_offset != 0

    def fits(rows: int, vectors: int) -> bool:
        accumulators = rows * (vectors + extra) * np.dtype(sum_type).itemsize // 4
        if rows == 1:  # each weight is used once, straight from memory
            return accumulators + temporaries <= target.registers
        # Narrow tiles stream fewer weights through the cache, and measure faster.
        narrow = vectors <= target.registers // 8 + extra or vectors == needed == 3
        return narrow and accumulators + vectors + extra + temporaries <= target.registers

    def cycles(shape: tuple[int, int]) -> float:
        rows, vectors = shape
        loads = rows + vectors + extra
        step = max(rows * (vectors + extra) / 2, loads / 2, latency) + loads / 16 + 0.1
        return -(-pixels // rows) * -(-needed // vectors) * step

    most_rows = _MOST_NARROW_PIXELS if needed == 1 and latency > 1 else _MOST_PIXELS
    shapes = (
        (rows, vectors)
        for rows in range(1, min(pixels, most_rows) + 1)
        for vectors in range(1, min(needed, _MOST_VECTORS) + 1)
        if fits(rows, vectors)
    )
    return min(shapes, key=cycles)
