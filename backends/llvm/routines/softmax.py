"""SOFTMAX in float32, int8, uint8 and int16. kernels/softmax.py has the formulas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Pointer, Value, build_vector
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.fixed_point import (
    bit_length,
    one_over_one_plus,
    rounding_right_shift,
)
from motelite.backends.llvm.routines.float_math import fast_exp
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import horizontal_reduce
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.rows import RowParams
from motelite.kernels.softmax import SUM_INTEGER_BITS, FloatSoftmax, Softmax8, Softmax16
from motelite.schema.tensor import Array


@dataclass(frozen=True)
class FloatSoftmaxRows(RowLoop):
    beta: float

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, largest = x.function, self.fold(x, Value.at_least, target)
        lanes = self.lanes(x, target)
        end = self.depth - lanes

        def exponentials(at: Value | int) -> Value:
            return fast_exp((x + at).load(lanes) - largest, self.beta)

        # The last vector stays in registers. It may overlap the one before, but is counted once.
        last = exponentials(end)
        total = [last.shuffle(lanes if lane < -end % lanes else lane for lane in range(lanes))]
        for at in function.loop(0, end, lanes, carrying=total):
            (output + at).store(terms := exponentials(at))
            total[0] += terms
        probability = largest.like(1) / horizontal_reduce(total[0], Value.__add__)
        for at in function.loop(0, end, lanes):
            (output + at).store((output + at).load(lanes) * probability)
        (output + end).store(last * probability)


def _has_moderate_beta(softmax: FloatSoftmax, site: Site) -> bool:
    """Whether beta and its inverse are both well within float32's range."""
    return 1e-30 < softmax.beta < 1e30


def _float_softmax_calls(softmax: FloatSoftmax, site: Site) -> list[Call]:
    code = FloatSoftmaxRows(softmax.depth, ("float32", "float32"), softmax.beta)
    return [code.call(softmax.rows, Slot("input"), OUTPUT)]


class TableSoftmaxLoop(RowLoop):
    """8-bit rows, with two tables indexed by max - x. The entries of the second are summed."""

    @classmethod
    def calls(cls, rows: RowParams, site: Site, *tables: Array) -> list[Call]:
        code = cls(rows.depth, (site.inputs[0].type, site.outputs[0].type, "int32", "int32"))
        backwards = (packed(table[::-1], "int32") for table in tables)
        return [code.call(rows.rows, Slot("input"), OUTPUT, *backwards)]

    def table_and_total(
        self, x: Pointer, tables: Sequence[Pointer], target: Target
    ) -> tuple[Pointer, Value]:
        """The first table, offset so that an input value indexes it, and the row's sum."""
        largest = self.fold(x, Value.at_least, target).to("int64")
        table, terms = (each + (-largest + 255) for each in tables)
        total, lanes = [largest.like(0)], min(self.depth, 4)
        for at in x.function.loop(0, self.depth - self.depth % lanes, lanes, carrying=total):
            total[0] = sum((terms[x[at + lane]].to("int64") for lane in range(lanes)), total[0])
        rest = range(self.depth - self.depth % lanes, self.depth)
        return table, sum((terms[x[at]].to("int64") for at in rest), total[0])

    def entries(
        self, x: Pointer, table: Pointer, target: Target
    ) -> Iterator[tuple[Value | int, Value]]:
        for at, values in self.vectors(x, target):
            yield at, build_vector([table[x[at + lane]] for lane in range(values.lanes)])


class Softmax8Rows(TableSoftmaxLoop):
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        table, total = self.table_and_total(x, others, target)
        width, limits = bit_length(total), np.iinfo(output.dtype)
        leading = (total << width.like(64) - width).to("uint64") >> 32
        inverse = one_over_one_plus(leading.to("int64") - 2**31).to("int32").splat(target.lanes)
        # The last bit is shifted out by itself, so that rounding cannot overflow.
        shift = (width + (SUM_INTEGER_BITS - 2 - limits.bits)).at_most(31).to("int32")
        for at, exponentials in self.entries(x, table, target):
            probabilities = target.saturating_rounding_doubling_high_mul(
                exponentials.resize(target.lanes), inverse
            )
            stored = (((probabilities >> shift) + 1 >> 1) + limits.min).at_most(limits.max)
            (output + at).store(stored.to(output.dtype).resize(exponentials.lanes))


def _softmax8_calls(softmax: Softmax8, site: Site) -> list[Call]:
    return Softmax8Rows.calls(softmax, site, softmax.exponentials, softmax.terms)


@dataclass(frozen=True)
class Softmax16Rows(RowLoop):
    rescaling: Epilogue

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, (fields, exp_table, inverse_table) = x.function, others
        largest = self.fold(x, Value.at_least, target).to("int32")
        total = [function.constant(0, "int64")]
        for at in function.loop(0, self.depth, carrying=total):
            difference = (x[at].to("int32") - largest).splat(target.lanes)
            scaled = self.rescaling(
                difference, lambda field: fields[field].splat(target.lanes), target
            )
            exponential = _interpolate(exp_table, scaled.lane(0).to("int64") + (2**15 - 1))
            (output + at).store(exponential.to("int16"))
            total[0] += exponential
        width = bit_length(total[0])
        inverse = _interpolate(
            inverse_table, rounding_right_shift(total[0] << 17, width) - 3 * 2**15
        )
        for at in function.loop(0, self.depth):
            probability = rounding_right_shift(output[at].to("int64") * inverse, width - 1)
            (output + at).store(probability.at_most(2**15 - 1).to("int16"))


def _softmax16_calls(softmax: Softmax16, site: Site) -> list[Call]:
    epilogue = Epilogue.of(softmax.rescaling, "int32")
    dtypes = ("int16", "int16", epilogue.table_type, "int64", "int64")
    code = Softmax16Rows(softmax.depth, dtypes, epilogue)
    tables = (epilogue.table(softmax.rescaling), softmax.exp_table, softmax.inverse_table)
    return [code.call(softmax.rows, Slot("input"), OUTPUT, *map(packed, tables, dtypes[2:]))]


def _interpolate(table: Pointer, value: Value) -> Value:
    position = value.saturate("int16").to("int64") + 2**15
    interval = position >> 7
    base = table[interval]
    return base + (((table[interval + 1] - base) * (position - (interval << 7)) + 64) >> 7)


ROUTINES = (
    Routine("softmax_8bit", Softmax8, _softmax8_calls),
    Routine("softmax_16bit", Softmax16, _softmax16_calls),
    Routine("softmax_float", FloatSoftmax, _float_softmax_calls, _has_moderate_beta),
)
