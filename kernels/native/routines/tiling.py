"""Cutting a layer's sums into tiles, and packing its constants in the order that tiles read."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.native.job import Argument, Call, Slot, packed
from motelite.kernels.native.routines.finish import Finish, stage_table
from motelite.kernels.native.routines.products import Products, TileShape, pair_order
from motelite.kernels.native.targets import Dot, Target
from motelite.kernels.requantization import OutputStage
from motelite.schema.tensor import Array, Shape

_MOST_PIXELS = 6  # of a tile; each takes an address register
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
    magnitudes = np.abs(weights, dtype=np.int16).sum(axis=1, dtype=np.int64)
    return int(magnitudes.max()) * largest_input


class Tiling:
    """One layer's tiles."""

    def __init__(self, sums: Sums, target: Target) -> None:
        self._sums, self._lanes = sums, target.lanes
        largest_bias = max(-sums.bias.min().item(), sums.bias.max().item())
        self._finish = Finish.of(sums.stage, sums.output_type, sums.largest + largest_bias)
        wide = self._finish.accumulator_bits == 64
        self._bias_type = "int64" if wide else sums.dot.sum_type
        self._sum_type = "int64" if wide and sums.largest >= 2**31 else sums.dot.sum_type
        self._tile = _choose_tile(sums, self._sum_type, target)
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
        by_run = weights.reshape(len(weights), *sums.terms.shape)
        if self._padding:
            by_run = np.pad(by_run, ((0, 0), (0, 0), (0, self._padding)))
        by_step = by_run.reshape(len(weights), -1, sums.dot.terms)
        # With few pixels a weight is used too seldom to repay storing it wide.
        few_uses = len(sums.inputs) <= 2 and weights.dtype == np.int8 and not sums.depthwise
        kind = "int8" if few_uses else sums.dot.weight_type
        blocks = packed(by_step[self._channels()].swapaxes(1, 2), kind)
        starts = np.arange(len(blocks)) * blocks[0].size
        return self._call(x, blocks, kind, starts, self._width, output)

    def call_unpacked(self, x: Slot, weights: Slot, output: Slot) -> Call:
        """With weights as [steps, channels, terms of a step], readable a vector past the end."""
        dot = self._sums.dot
        starts = self._first_channel * dot.terms
        return self._call(x, weights, dot.weight_type, starts, len(self._sums.bias), output)

    def _call(
        self, x: Slot, weights: Argument, kind: str, starts: Array, step_lanes: int, output: Slot
    ) -> Call:
        sums, tile = self._sums, self._tile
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
            sum_type=self._sum_type,
            bias_type=self._bias_type,
            finish=self._finish,
            depthwise=sums.depthwise,
            blocks_outermost=by_block,
        )
        counts = (tiles if by_block else blocks, len(rounds))
        tables = (self._pixel_table(tiles), self._block_table(starts), np.append(counts, rounds))
        offsets = [packed(table, "int32") for table in tables]
        arguments = [x, weights, *self._channel_constants(), *offsets, output]
        # Two products a cycle, and about six steps' worth to finish.
        cycles = tile.pixels * tile.vectors * (self._terms.size // sums.dot.terms + 6) // 2
        return Call(code, arguments, blocks if by_block else tiles, tiles * blocks * cycles)

    def _pixel_table(self, tiles: int) -> Array:
        """The last tile repeats the last pixel to fill up."""
        sums = self._sums
        chosen = np.minimum(np.arange(tiles * self._tile.pixels), len(sums.inputs) - 1)
        return np.stack([sums.inputs[chosen], sums.outputs[chosen]], axis=1)

    def _block_table(self, weight_starts: Array) -> Array:
        sums = self._sums
        inputs = self._first_channel if sums.depthwise else self._group * sums.group_pitch
        return np.stack([inputs, self._first_channel, weight_starts], axis=1)

    def _channel_constants(self) -> tuple[Array, Array]:
        channels, table = self._channels(), stage_table(self._sums.stage)
        fields = table[:, channels % table.shape[1]].swapaxes(0, 1)
        bias = self._sums.bias[channels]
        return packed(bias, self._bias_type), packed(fields, self._finish.table_type)

    def _blocks(self) -> tuple[Array, Array]:
        """Each block's group and first channel. A group's last block steps back to stay inside."""
        groups, channels = self._sums.groups, len(self._sums.bias) // self._sums.groups
        starts = np.minimum(np.arange(0, channels, self._width), channels - self._tile.channels)
        group = np.repeat(np.arange(groups), len(starts))
        return group, group * channels + np.tile(starts, groups)

    def _channels(self) -> Array:
        """[blocks, lanes]: the channel that each lane sums. Spare lanes repeat the last."""
        interleaved = self._sums.depthwise and self._sums.dot.terms == 2
        lanes = pair_order(self._lanes) if interleaved else np.arange(self._width)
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


def _choose_tile(sums: Sums, sum_type: str, target: Target) -> TileShape:
    """The shape that fits the registers, and wastes the least on edges and on loads."""
    pixels, channels = len(sums.inputs), len(sums.bias) // sums.groups
    needed = -(-channels // target.lanes)
    if sums.depthwise:  # each product has an input of its own, so shape saves few loads
        rows, vectors = (3, 2) if sums.dot.terms == 2 else (4, min(needed, 2))
        return TileShape(min(pixels, rows), vectors, min(channels, vectors * target.lanes))

    # A fused multiply-add needs no temporaries, but must wait for the one before it.
    temporaries, latency = (1, 4) if sum_type == "float32" else (4, 1)

    def fits(rows: int, vectors: int) -> bool:
        accumulators = rows * vectors * np.dtype(sum_type).itemsize // 4
        if rows == 1:  # each weight is used once, straight from memory
            return accumulators + temporaries <= target.registers
        # Narrow tiles stream fewer weights through the cache, and measure faster.
        narrow = vectors <= target.registers // 8
        return narrow and accumulators + vectors + temporaries <= target.registers

    def cycles(shape: tuple[int, int]) -> float:
        rows, vectors = shape
        loads = rows + vectors
        step = max(rows * vectors / 2, loads / 2, latency) + loads / 16 + 0.1
        return -(-pixels // rows) * -(-needed // vectors) * step

    shapes = (
        (rows, vectors)
        for rows in range(1, min(pixels, _MOST_PIXELS) + 1)
        for vectors in range(1, min(needed, _MOST_VECTORS) + 1)
        if fits(rows, vectors)
    )
    rows, vectors = min(shapes, key=cycles)
    return TileShape(rows, vectors, min(channels, vectors * target.lanes))
