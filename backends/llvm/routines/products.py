"""The inner loop of every convolution and matrix product: a tile of sums held in registers.

A tile is a few pixels by a block of output channels. All geometry is in three small tables of
offsets, so strides, dilation, groups and edges need no code, and unlike layers often share it:

    pixels  [tiles, tile's pixels, 2]  a pixel's offsets in the input and in the output
    blocks  [blocks, 3]                a block's offsets in the inputs, outputs and weights
    rounds  [2 + rounds]               the inner loop's count, the count of rounds, and where
                                       each round of the unrolled sum reads
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Code
from motelite.backends.llvm.routines.tile import SumTile
from motelite.backends.llvm.targets import Dot, Target


@dataclass(frozen=True)
class Products(Code):
    """Arguments: inputs, weights, biases, the stage's table, the three tables, the output.

    Biases are [blocks, lanes], and the stage's table is [blocks, fields, lanes].
    """

    dot: Dot
    tile: SumTile
    pattern: tuple[int, ...]  # the offsets that one round reads, `dot.terms` for each step
    has_rounds: bool  # False if one round is the whole sum
    weight_type: str  # as stored, which may be narrower than the multiplier takes
    weight_pitch: int  # from one step to the next
    depthwise: bool  # each lane reads its own channel, not one value for all
    subtracts_last: bool  # each pixel has one more register, which is taken from its others
    blocks_outermost: bool  # which of the two loops the window applies to

    def emit(self, function: Function, target: Target) -> None:
        kinds = (self.dot.input_type, self.weight_type, self.tile.bias_type)
        x, weights, biases, stage, pixels, blocks, rounds, output = function.arguments(
            *kinds, self.tile.finish.table_type, *["int32"] * 3, self.tile.finish.output_type
        )
        for outer in function.loop(function.start, function.stop):
            for inner in function.loop(0, rounds[0].to("int64")):
                block, tile = (outer, inner) if self.blocks_outermost else (inner, outer)
                at_block, at_tile = blocks + block * 3, pixels + tile * (2 * self.tile.pixels)
                entries = [at_tile + 2 * pixel for pixel in range(self.tile.pixels)]
                constants = self.tile.of_block(biases, stage, block, target)
                block_x = x + at_block[0]
                rows = [block_x + entry[0] for entry in entries]
                sums = self._sums(constants[0], rows, weights + at_block[2], rounds, target)
                start = output + at_block[1]
                self.tile.store(sums, constants, [start + entry[1] for entry in entries], target)

    def _sums(
        self,
        bias: Pointer,
        rows: Sequence[Pointer],
        weights: Pointer,
        rounds: Pointer,
        target: Target,
    ) -> list[Value]:
        first = self.tile.first_sums(bias, target)
        first += [first[0].like(0)] * self.subtracts_last
        terms, vectors, sums = self.dot.terms, len(first), first * len(rows)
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
                    for at, (x, factor) in enumerate(zip(cycle(inputs), factors), pixel * vectors):
                        sums[at] = target.dot(self.dot, sums[at], x, factor)
        if not self.subtracts_last:
            return sums
        pixels = (sums[at : at + vectors] for at in range(0, len(sums), vectors))
        return [total - last for *totals, last in pixels for total in totals]

    def _inputs(self, taps: Sequence[Pointer], target: Target) -> Sequence[Value]:
        """What a pixel's registers are multiplied by in one step: one for each, or one for all."""
        lanes = target.lanes
        if not self.depthwise:
            together = taps[0].of("int32") if len(taps) > 1 else taps[0]
            return [together.load().spread(lanes).view(self.dot.input_type)]
        if len(taps) == 1:
            return [(taps[0] + vector * lanes).load(lanes) for vector in range(self.tile.vectors)]
        return target.interleave(taps[0].load(2 * lanes), taps[1].load(2 * lanes))
