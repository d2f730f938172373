"""Softmax in each number format. The primitives' docstrings have the formulas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.native.ir import Pointer, Value
from motelite.kernels.native.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.kernels.native.routines.finish import Finish
from motelite.kernels.native.routines.float_maths import exp_of_negative
from motelite.kernels.native.routines.fractions import (
    bit_length,
    multiply,
    one_over_one_plus,
    round_shift,
)
from motelite.kernels.native.routines.lanes import fold_lanes
from motelite.kernels.native.routines.rows import RowPasses
from motelite.kernels.native.targets import Target
from motelite.kernels.primitives.softmax import (
    SUM_INTEGER_BITS,
    FloatSoftmax,
    Softmax8,
    Softmax16,
)


@dataclass(frozen=True)
class FloatSoftmaxRows(RowPasses):
    beta: float

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, largest = x.function, self.fold(x, Value.at_least, target)
        lanes = self.lanes(x, target, registers=2)
        end = self.depth - lanes

        def exponentials(at: Value | int) -> Value:
            return exp_of_negative(((x + at).load(lanes) - largest) * self.beta)

        # The last vector stays in registers. It may overlap the one before, but is counted once.
        last = exponentials(end)
        total = [last.shuffle(lanes if lane < -end % lanes else lane for lane in range(lanes))]
        for at in function.loop(0, end, lanes, carrying=total):
            (output + at).store(terms := exponentials(at))
            total[0] += terms
        share = largest.like(1) / fold_lanes(total[0], Value.__add__)
        for at in function.loop(0, end, lanes):
            (output + at).store((output + at).load(lanes) * share)
        (output + end).store(last * share)


def _float_softmax_calls(softmax: FloatSoftmax, site: Site) -> list[Call]:
    code = FloatSoftmaxRows(softmax.depth, ("float32", "float32"), softmax.beta)
    return [code.call(softmax.rows, Slot("input"), OUTPUT)]


@dataclass(frozen=True)
class Softmax8Rows(RowPasses):
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, (exponentials, terms) = x.function, others
        largest = self.fold(x, Value.at_least, target).to("int64")
        total = [largest.like(0)]
        for at in function.loop(0, self.depth, carrying=total):
            total[0] += terms[largest - x[at].to("int64")]
        width = bit_length(total[0])
        leading = (total[0] << width.like(64) - width).to("uint64") >> 32
        inverse = one_over_one_plus(leading.to("int64") - 2**31)
        limits = np.iinfo(output.kind)
        for at in function.loop(0, self.depth):
            share = multiply(exponentials[largest - x[at].to("int64")], inverse)
            share = round_shift(share, width + (SUM_INTEGER_BITS - 1 - limits.bits))
            (output + at).store((share + limits.min).at_most(limits.max).to(output.kind))


def _softmax8_calls(softmax: Softmax8, site: Site) -> list[Call]:
    code = Softmax8Rows(softmax.depth, (softmax.input_type, softmax.output_type, "int64", "int64"))
    tables = (packed(table, "int64") for table in (softmax.exponentials, softmax.terms))
    return [code.call(softmax.rows, Slot("input"), OUTPUT, *tables)]


@dataclass(frozen=True)
class Softmax16Rows(RowPasses):
    rescaling: Finish

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, (fields, exp_table, inverse_table) = x.function, others
        largest = self.fold(x, Value.at_least, target).to("int32")
        total = [function.constant(0, "int64")]
        for at in function.loop(0, self.depth, carrying=total):
            difference = (x[at].to("int32") - largest).spread(target.lanes)
            scaled = self.rescaling(
                difference, lambda field: fields[field].spread(target.lanes), target
            )
            exponential = _interpolate(exp_table, scaled.lane(0).to("int64") + (2**15 - 1))
            (output + at).store(exponential.to("int16"))
            total[0] += exponential
        width = bit_length(total[0])
        inverse = _interpolate(inverse_table, round_shift(total[0] << 17, width) - 3 * 2**15)
        for at in function.loop(0, self.depth):
            share = round_shift(output[at].to("int64") * inverse, width - 1)
            (output + at).store(share.at_most(2**15 - 1).to("int16"))


def _softmax16_calls(softmax: Softmax16, site: Site) -> list[Call]:
    finish = Finish.of(softmax.rescaling, "int32")
    kinds = ("int16", "int16", finish.table_type, "int64", "int64")
    code = Softmax16Rows(softmax.depth, kinds, finish)
    tables = (finish.table(softmax.rescaling), softmax.exp_table, softmax.inverse_table)
    return [code.call(softmax.rows, Slot("input"), OUTPUT, *map(packed, tables, kinds[2:]))]


def _interpolate(table: Pointer, value: Value) -> Value:
    position = value.saturate("int16").to("int64") + 2**15
    interval = position >> 7
    base = table[interval]
    return base + (((table[interval + 1] - base) * (position - (interval << 7)) + 64) >> 7)


ROUTINES = (
    Routine("softmax_8_bit", Softmax8, _softmax8_calls),
    Routine("softmax_16_bit", Softmax16, _softmax16_calls),
    Routine("softmax_float", FloatSoftmax, _float_softmax_calls, lambda op, _: op.beta > 0),
)
