"""The inner loop of every convolution and matrix product: a tile of sums held in registers.

A tile is a few pixels by a block of output channels. All geometry is in three small tables of
offsets, so strides, dilation, groups and edges need no code, and unlike layers often share it:

    pixels  [tiles, tile's pixels, 2]  where a pixel's inputs start, and where its outputs go
    blocks  [blocks, 3]                a block's offsets in the inputs, outputs and weights
    rounds  [2 + rounds]               the inner loop's count, the count of rounds, and where
                                       each round of the unrolled sum reads
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from motelite.kernels.native.ir import Function, Pointer, Value, concatenate
from motelite.kernels.native.job import Code
from motelite.kernels.native.routines.finish import Finish
from motelite.kernels.native.targets import Dot, Target


def pair_order(lanes: int) -> list[int]:
    """The channels of two registers of interleaved pairs. x86 interleaves within 128 bits."""
    return sorted(range(2 * lanes), key=lambda channel: channel % 8 // 4)


@dataclass(frozen=True)
class TileShape:
    pixels: int
    vectors: int
    channels: int  # how many of the vectors' lanes are stored


@dataclass(frozen=True)
class Products(Code):
    """Arguments: inputs, weights, biases, the stage's table, the three tables, and outputs.

    Biases are [blocks, lanes], and the stage's table is [blocks, fields, lanes].
    """

    dot: Dot
    tile: TileShape
    pattern: tuple[int, ...]  # the offsets that one round reads, `dot.terms` for each step
    has_rounds: bool  # False if one round is the whole sum
    weight_type: str  # as stored, which may be narrower than the multiplier takes
    weight_pitch: int  # from one step to the next
    sum_type: str
    bias_type: str
    finish: Finish
    depthwise: bool  # each lane reads its own channel, not one value for all
    blocks_outermost: bool  # which of the two loops the window applies to

    def emit(self, function: Function, target: Target) -> None:
        x, weights, biases, stage, pixels, blocks, rounds, output = function.arguments(
            *(self.dot.input_type, self.weight_type, self.bias_type, self.finish.table_type),
            *("int32", "int32", "int32", self.finish.output_type),
        )
        width = self.tile.vectors * target.lanes
        for outer in function.loop(function.start, function.stop):
            for inner in function.loop(0, rounds[0].to("int64")):
                block, tile = (outer, inner) if self.blocks_outermost else (inner, outer)
                at_block, at_tile = blocks + block * 3, pixels + tile * (2 * self.tile.pixels)
                places = [at_tile + 2 * pixel for pixel in range(self.tile.pixels)]
                bias, block_x = biases + block * width, x + at_block[0]
                sums = self._start(bias, target)
                rows = [block_x + place[0] for place in places]
                self._accumulate(sums, rows, weights + at_block[2], rounds, target)
                block_output = output + at_block[1]
                destinations = [block_output + place[1] for place in places]
                fields = stage + block * (self.finish.fields * width)
                self._store(sums, bias, fields, destinations, target)

    def _start(self, bias: Pointer, target: Target) -> list[Value]:
        """The sums, pixel by pixel. A bias that is wider than they are is added at the end."""
        lanes, vectors = target.lanes, range(self.tile.vectors)
        if self.bias_type == self.sum_type:
            return [(bias + vector * lanes).load(lanes) for vector in vectors] * self.tile.pixels
        return [bias.function.constant(0, self.sum_type, lanes)] * (len(vectors) * self.tile.pixels)

    def _accumulate(
        self,
        sums: list[Value],
        rows: Sequence[Pointer],
        weights: Pointer,
        rounds: Pointer,
        target: Target,
    ) -> None:
        terms, vectors = self.dot.terms, self.tile.vectors
        steps = [self.pattern[at : at + terms] for at in range(0, len(self.pattern), terms)]
        step_lanes = target.lanes * terms
        count = rounds[1].to("int64") if self.has_rounds else 1
        for round_ in weights.function.loop(0, count, carrying=sums):
            base = rounds[round_ + 2].to("int64") if self.has_rounds else 0
            round_weights = weights + round_ * (len(steps) * self.weight_pitch)
            for step, offsets in enumerate(steps):
                step_weights = round_weights + step * self.weight_pitch
                factors = [
                    (step_weights + vector * step_lanes).load(step_lanes).to(self.dot.weight_type)
                    for vector in range(vectors)
                ]
                for pixel, row in enumerate(rows):
                    inputs = self._inputs([row + base + offset for offset in offsets], target)
                    for at, x, factor in zip(
                        range(pixel * vectors, len(sums)), inputs, factors, strict=False
                    ):
                        sums[at] = target.dot(self.dot, sums[at], x, factor)

    def _inputs(self, taps: Sequence[Pointer], target: Target) -> list[Value]:
        """What each of a pixel's vectors is multiplied by in one step."""
        lanes, vectors, kind = target.lanes, self.tile.vectors, self.dot.input_type
        if not self.depthwise:
            together = taps[0].of("int32") if len(taps) > 1 else taps[0]
            return [together.load().spread(lanes).view(kind)] * vectors
        if len(taps) == 1:
            return [(taps[0] + vector * lanes).load(lanes) for vector in range(vectors)]
        first, second = (tap.load(2 * lanes) for tap in taps)
        mask = [channel + tap * 2 * lanes for channel in pair_order(lanes) for tap in (0, 1)]
        return [first.shuffle(half, second) for half in (mask[: 2 * lanes], mask[2 * lanes :])]

    def _store(
        self,
        sums: Sequence[Value],
        bias: Pointer,
        stage: Pointer,
        destinations: Sequence[Pointer],
        target: Target,
    ) -> None:
        lanes, vectors = target.lanes, self.tile.vectors
        interleaved = self.depthwise and self.dot.terms == 2
        order = sorted(range(2 * lanes), key=pair_order(lanes).__getitem__) if interleaved else None
        # Two vectors at a time, since narrowing instructions take two.
        for first in range(0, vectors, 2):
            count, start = min(2, vectors - first), first * lanes

            @cache
            def fields(field: int, start: int = start, count: int = count) -> Value:
                return (stage + (field * vectors * lanes + start)).load(count * lanes)

            for pixel, destination in enumerate(destinations):
                values = concatenate(sums[pixel * vectors + first :][:count])
                if self.bias_type != self.sum_type:
                    values = values.to(self.bias_type) + (bias + start).load(values.lanes)
                stored = self.finish(values, fields, target, order)
                (destination + start).store(
                    stored.resize(min(stored.lanes, self.tile.channels - start))
                )
