"""The GEMM microkernel of every convolution and matmul: a tile of accumulators in registers.

A tile is a few pixels by a block of output channels. This is an indirect GEMM: three tables of
offsets replace im2col, so strides, dilation, groups and edges need no code of their own.

    pixels  [tiles, tile's pixels, 2]  a pixel's offsets in the input and in the output
    blocks  [blocks, 3]                a block's offsets in the input, output and weights
    rounds  [2 + rounds]               the inner loop's count, the count of rounds of the
                                       unrolled reduction, and each round's input offset
"""

from collections.abc import Sequence
from itertools import cycle

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Code
from motelite.backends.llvm.routines.accumulator_tile import AccumulatorTile
from motelite.backends.llvm.targets import Dot, Target


@frozen()
class Microkernel(Code):
    """Arguments: input, weights, biases, the epilogue's table, the three tables, the output.

    Biases are [blocks, lanes], and the epilogue's table is [blocks, fields, lanes].
    """

    dot: Dot
    tile: AccumulatorTile
    pattern: tuple[int, ...]  # One round reads these offsets, `dot.terms` for each step.
    has_rounds: bool  # Otherwise one round is the whole sum.
    weight_type: str  # The packed type may be narrower than the dot product's.
    weights_per_step: int
    depthwise: bool  # Each lane reads its own channel, not one value for all.
    has_correction: bool  # An extra register holds the weight-offset correction.
    blocks_outermost: bool  # Threads split the blocks rather than the pixels.

    def emit(self, function: Function, target: Target) -> None:
        dtypes = (self.dot.input_type, self.weight_type, self.tile.bias_type)
        x, weights, biases, table, pixels, blocks, rounds, output = function.arguments(
            *dtypes, self.tile.epilogue.table_type, *["int32"] * 3, self.tile.epilogue.output_type
        )
        for outer in function.loop(function.start, function.stop):
            for inner in function.loop(0, rounds[0].to("int64")):
                block, tile = (outer, inner) if self.blocks_outermost else (inner, outer)
                at_block, at_tile = blocks + block * 3, pixels + tile * (2 * self.tile.pixels)
                entries = [at_tile + 2 * pixel for pixel in range(self.tile.pixels)]
                constants = self.tile.of_block(biases, table, block, target)
                block_x = x + at_block[0]
                rows = [block_x + entry[0] for entry in entries]
                sums = self._sums(constants[0], rows, weights + at_block[2], rounds, target)
                start = output + at_block[1]
                self.tile.store(sums, constants, [start + entry[1] for entry in entries], target)

    def _sums(
        self, bias: Pointer, rows: list[Pointer], weights: Pointer, rounds: Pointer, target: Target
    ) -> list[Value]:
        first = self.tile.initial_sums(bias, target)
        if self.has_correction:
            first.append(first[0].like(0))
        terms, vectors, sums = self.dot.terms, len(first), first * len(rows)
        steps = [self.pattern[at : at + terms] for at in range(0, len(self.pattern), terms)]
        step_lanes = target.lanes * terms
        count = rounds[1].to("int64") if self.has_rounds else 1
        for round_ in weights.function.loop(0, count, carrying=sums):
            base = rounds[round_ + 2].to("int64") if self.has_rounds else 0
            round_weights = weights + round_ * (len(steps) * self.weights_per_step)
            for step, offsets in enumerate(steps):
                step_weights = round_weights + step * self.weights_per_step
                factors = [
                    (step_weights + vector * step_lanes).load(step_lanes).to(self.dot.weight_type)
                    for vector in range(vectors)
                ]
                for pixel, row in enumerate(rows):
                    inputs = self._inputs([row + base + offset for offset in offsets], target)
                    for at, (x, factor) in enumerate(zip(cycle(inputs), factors), pixel * vectors):
                        sums[at] = target.dot(self.dot, sums[at], x, factor)
        if not self.has_correction:
            return sums
        pixels = (sums[at : at + vectors] for at in range(0, len(sums), vectors))
        return [total - last for *totals, last in pixels for total in totals]

    def _inputs(self, taps: Sequence[Pointer], target: Target) -> Sequence[Value]:
        """One step's inputs: a broadcast for all registers, or if depthwise, one for each."""
        lanes = target.lanes
        if not self.depthwise:
            together = taps[0].of("int32") if len(taps) > 1 else taps[0]
            return [together.load().splat(lanes).view(self.dot.input_type)]
        if len(taps) == 1:
            return [(taps[0] + vector * lanes).load(lanes) for vector in range(self.tile.vectors)]
        return target.interleave(taps[0].load(2 * lanes), taps[1].load(2 * lanes))
