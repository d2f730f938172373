"""The microkernel's accumulators, pixels by channels: from the bias to the output.

Instructions that narrow or interleave values also reorder them. So the lanes hold the channels in
whichever order ends up right, and the weights and other constants are packed to match.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.rounding import GeneralForm, OneShift
from motelite.backends.llvm.targets import Dot, Target, packed_order
from motelite.kernels.quantization.requantization import OutputStage
from motelite.schema.tensor import Array


@frozen()
class AccumulatorTile:
    sum_type: str
    bias_type: str  # If it is wider than the sums, the bias is added at the end.
    epilogue: Epilogue
    fields: int  # The epilogue's table has this many rows.
    per_tensor: bool  # All blocks then share one register of the table.
    pixels: int = 1
    vectors: int = 1  # Each pixel has this many registers.
    channels: int = 1  # This many of their lanes are written.
    sum_order: tuple[int, ...] = ()  # It gives the channel in each lane of a pixel's sums.
    rounded_order: tuple[int, ...] = ()  # It gives the same after requantization.
    interleave: int = 1  # This many adjacent registers have their channels interleaved.
    prescale_shift: int = 0  # Weights and biases are multiplied by 2**prescale_shift.

    @classmethod
    def of(
        cls, dot: Dot, bias: Array, largest: int, stage: OutputStage, dtype: str, offset: int
    ) -> "AccumulatorTile":
        """`largest` bounds the sums before the bias. Set the shape, and then call `arranged`."""
        bound = largest + max(-bias.min().item(), bias.max().item())
        epilogue = Epilogue.of(stage, dtype, bound, offset)
        wide = isinstance(epilogue.rounding, GeneralForm) and not epilogue.rounding.wraps
        sum_type = "int64" if wide and largest >= 2**31 else dot.sum_type
        fields, channels = epilogue.table(stage).shape
        return cls(sum_type, "int64" if wide else dot.sum_type, epilogue, fields, channels == 1)

    def arranged(self, target: Target, interleaved: int | None) -> "AccumulatorTile":
        """Choose the lane order: the cheapest, or the one that interleaving the inputs gives."""
        epilogue, lanes = self.epilogue, target.lanes
        swap = list(range(self.vectors * lanes))
        if isinstance(epilogue.rounding, OneShift):
            swap = [first + lane for first in swap[::lanes] for lane in target.high_mul_order]
            epilogue = replace(epilogue, rounding=replace(epilogue.rounding, swaps_lanes=True))
        interleave = interleaved or math.gcd(self.vectors, epilogue.registers_packed)
        order = packed_order(self.vectors, interleave, lanes)
        swapped = [order[lane] for lane in swap]  # Swapping twice changes nothing.
        before, after = map(tuple, (order, swapped) if interleaved else (swapped, order))
        return replace(
            self, epilogue=epilogue, sum_order=before, rounded_order=after, interleave=interleave
        )

    def prescaled(self, target: Target) -> "AccumulatorTile":
        """Fold the rounding's first left shift into weights that have bits to spare."""
        if not isinstance(self.epilogue.rounding, OneShift):
            return self
        epilogue = replace(self.epilogue, rounding=replace(self.epilogue.rounding, prescaled=True))
        return replace(self, epilogue=epilogue, prescale_shift=target.high_mul_shift)

    def constants(self, bias: Array, stage: OutputStage, blocks: Array) -> tuple[Array, Array]:
        """The biases as [blocks, lanes], and the epilogue's table as [blocks, fields, lanes].

        `blocks` has a row of channel indices for each block.
        """
        table = self.epilogue.table(stage)
        biases = bias[blocks[:, self.sum_order]] * 2**self.prescale_shift
        if self.per_tensor:
            fields = table.repeat(len(self.sum_order) // self.vectors, axis=1)
        else:
            orders = np.tile(self.sum_order, (len(table), 1))
            if isinstance(self.epilogue.rounding, OneShift):
                orders[OneShift.NUDGE :] = self.rounded_order
            fields = table[np.arange(len(table))[:, np.newaxis], blocks[:, orders] % table.shape[1]]
        return packed(biases, self.bias_type), packed(fields, self.epilogue.table_type)

    def of_block(
        self, biases: Pointer, table: Pointer, block: Value, target: Target
    ) -> tuple[Pointer, Pointer]:
        """One block's part of the `constants`."""
        width = self.vectors * target.lanes
        pitch = 0 if self.per_tensor else self.fields * width
        return biases + block * width, table + block * pitch

    def initial_sums(self, bias: Pointer, target: Target) -> list[Value]:
        """The initial accumulators of one pixel."""
        lanes, vectors = target.lanes, range(self.vectors)
        if self.bias_type == self.sum_type:
            return [(bias + vector * lanes).load(lanes) for vector in vectors]
        return [bias.function.constant(0, self.sum_type, lanes)] * self.vectors

    def store(
        self,
        sums: Sequence[Value],
        constants: tuple[Pointer, Pointer],
        outputs: Sequence[Pointer],
        target: Target,
    ) -> None:
        """Requantize the sums, and store each pixel's at its pointer in `outputs`."""
        (bias, table), lanes, width = constants, target.lanes, self.vectors * target.lanes

        @cache
        def fields(vector: int) -> list[Value]:
            first, pitch = (0, lanes) if self.per_tensor else (vector * lanes, width)
            return [(table + (first + number * pitch)).load(lanes) for number in range(self.fields)]

        def rounded(register: int) -> Value:
            values, vector = sums[register], register % self.vectors
            if self.bias_type != self.sum_type:
                values = values.to(self.bias_type) + (bias + vector * lanes).load(lanes)
            rounding = self.epilogue.rounding
            return rounding(values, fields(vector), target) if rounding else values

        together = max(self.interleave, self.epilogue.registers_packed)
        for first in range(0, len(sums), together):
            registers = range(first, min(first + together, len(sums)))
            # Values are numbered through the tile, so that pixel p's start at p * width.
            span = range(registers.start * lanes, registers.stop * lanes)
            order = [at - at % width + self.rounded_order[at % width] for at in span]
            values = self.epilogue.narrowed(list(map(rounded, registers)), order, target)
            for pixel, destination in enumerate(outputs):
                start = max(span.start, pixel * width)
                stop = min(span.stop, pixel * width + self.channels)
                if start < stop:
                    part = values.shuffle(range(start - span.start, stop - span.start))
                    (destination + (start - pixel * width)).store(part)
