"""SOFTMAX in float32, int8, uint8 and int16. kernels/softmax.py has the formulas."""

from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Pointer, Value, ValueOrNumber, build_vector
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import exp_of_negative
from motelite.backends.llvm.routines.rounding import round_half_away
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import bit_length, horizontal_sum
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.table_softmax import TableSoftmax
from motelite.kernels.quantization.fixed_point import INT32_MAX
from motelite.kernels.softmax import SUM_INTEGER_BITS, FloatSoftmax, Softmax8, Softmax16


@frozen()
class FloatSoftmaxRows(RowLoop):
    beta: float

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        function, largest = x.function, self.fold(x, Value.at_least, target)
        lanes = self.lanes(x, target)
        end = self.depth - lanes

        def exponentials(at: Value | int) -> Value:
            return exp_of_negative(((x + at).load(lanes) - largest) * self.beta)

        # The last vector stays in registers. It may overlap the one before, but is counted once.
        last = exponentials(end)
        total = [last.shuffle(lanes if lane < -end % lanes else lane for lane in range(lanes))]
        for at in function.loop(0, end, lanes, carrying=total):
            (output + at).store(terms := exponentials(at))
            total[0] += terms
        probability = largest.like(1) / horizontal_sum(total[0])
        for at in function.loop(0, end, lanes):
            (output + at).store((output + at).load(lanes) * probability)
        (output + end).store(last * probability)


def _has_positive_beta(softmax: FloatSoftmax, site: Site) -> bool:
    """Subtracting the largest value then leaves no exponent above 0."""
    return softmax.beta > 0


def _float_softmax_calls(softmax: FloatSoftmax, site: Site) -> list[Call]:
    code = FloatSoftmaxRows(softmax.depth, ("float32", "float32"), softmax.beta)
    return [code.call(softmax.rows, Slot("input"), OUTPUT)]


class Softmax8Rows(RowLoop):
    """Both tables are reversed, so that 255 - max + x indexes them."""

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output, *tables = operands
        largest = self.fold(x, Value.at_least, target).to("int64")
        table, terms = (each + (-largest + 255) for each in tables)
        sums = [x.function.constant(0, "int64")]
        for index in x.function.loop(0, self.depth, carrying=sums):
            sums[0] += terms[x[index]].to("int64")
        (total,) = sums
        width, limits = bit_length(total), np.iinfo(output.dtype)
        leading = (total << width.like(64) - width).to("uint64") >> 32
        inverse = _one_over_one_plus(leading.to("int64") - 2**31).to("int32").splat(target.lanes)
        # The last bit is shifted out by itself, so that rounding cannot overflow.
        shift = (width + (SUM_INTEGER_BITS - 2 - limits.bits)).at_most(31).to("int32")
        for at, values in self.vectors(x, target):
            exps = build_vector([table[x[at + lane]] for lane in range(values.lanes)])
            ratio = target.saturating_rounding_doubling_high_mul(exps.resize(target.lanes), inverse)
            quantized = (((ratio >> shift) + 1 >> 1) + limits.min).at_most(limits.max)
            (output + at).store(quantized.to(output.dtype).resize(values.lanes))


def _one_over_one_plus(fraction: Value) -> Value:
    """gemmlowp's one_over_one_plus_x_for_x_in_0_1: Newton's method, with two integer bits."""

    def high_mul(left: Value, right: ValueOrNumber) -> Value:
        return (left * right + 2**30) >> 31

    half_denominator = (fraction + 2**31) >> 1
    estimate = high_mul(half_denominator, round(-32 / 17 * 2**29)) + round(48 / 17 * 2**29)
    for _ in range(3):
        error = estimate.like(2**29) - high_mul(half_denominator, estimate)
        estimate += high_mul(estimate, error) << 2
    return (estimate << 1).at_most(INT32_MAX)


def _softmax8_calls(softmax: Softmax8, site: Site) -> list[Call]:
    dtypes = (site.inputs[0].type, site.outputs[0].type, "int32", "int32")
    code = Softmax8Rows(softmax.depth, dtypes)
    tables = (packed(table[::-1], "int32") for table in (softmax.exponentials, softmax.terms))
    return [code.call(softmax.rows, Slot("input"), OUTPUT, *tables)]


@frozen()
class TableSoftmaxRows(RowLoop):
    """LiteRT's optimized 8-bit softmax, which looks up float32 exponentials."""

    output_scale: float
    zero_point: int

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output, exponentials, terms = operands
        terms += row * self.depth
        largest = self.fold(x, Value.at_least, target).to("int32")
        total = [x.function.constant(0, "float32")]
        for index in x.function.loop(0, self.depth, carrying=total):
            term = exponentials[largest - x[index].to("int32")]
            (terms + index).store(term)
            total[0] += term
        inverse = total[0].like(1) / (total[0] * self.output_scale)
        for at, values in self.vectors(terms, target):
            scaled = values.like(2**17).at_most(values * inverse)
            if output.dtype == "uint8":
                quantized = (scaled + 0.5).to("int32")
            else:
                quantized = round_half_away(scaled) + self.zero_point
            (output + at).store(quantized.saturate(output.dtype))


def _table_softmax_calls(softmax: TableSoftmax, site: Site) -> list[Call]:
    dtypes = (site.inputs[0].type, site.outputs[0].type, "float32", "float32")
    code = TableSoftmaxRows(softmax.depth, dtypes, softmax.output_scale, softmax.output_zero_point)
    terms = site.scratch(softmax.rows * softmax.depth, "float32")
    table = packed(softmax.exponentials, "float32")
    return [code.call(softmax.rows, Slot("input"), OUTPUT, table, terms)]


@frozen()
class Softmax16Rows(RowLoop):
    rescaling: Epilogue

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output, exp_table, inverse_table = operands
        largest = self.fold(x, Value.at_least, target).to("int32")
        total = [x.function.constant(0, "int64")]
        for at in x.function.loop(0, self.depth, carrying=total):
            difference = (x[at].to("int32") - largest).splat(target.lanes)
            scaled = self.rescaling(difference, target)
            exponential = _interpolate(exp_table, scaled.lane(0).to("int64") + (2**15 - 1))
            (output + at).store(exponential.to("int16"))
            total[0] += exponential
        width = bit_length(total[0])
        inverse = _interpolate(inverse_table, _rounding_shift(total[0] << 17, width) - 3 * 2**15)
        for at in x.function.loop(0, self.depth):
            probability = _rounding_shift(output[at].to("int64") * inverse, width - 1)
            (output + at).store(probability.at_most(2**15 - 1).to("int16"))


def _softmax16_calls(softmax: Softmax16, site: Site) -> list[Call]:
    rescaling = Epilogue.compiled_in(softmax.rescaling, "int32")
    code = Softmax16Rows(softmax.depth, ("int16", "int16", "int64", "int64"), rescaling)
    tables = (packed(table, "int64") for table in (softmax.exp_table, softmax.inverse_table))
    return [code.call(softmax.rows, Slot("input"), OUTPUT, *tables)]


def _rounding_shift(value: Value, shift: Value) -> Value:
    """A right shift that rounds ties upward."""
    return (value + (value.like(1) << shift >> 1)) >> shift


def _interpolate(table: Pointer, value: Value) -> Value:
    position = value.saturate("int16").to("int64") + 2**15
    interval = position >> 7
    base = table[interval]
    return base + (((table[interval + 1] - base) * (position - (interval << 7)) + 64) >> 7)


ROUTINES = (
    Routine("softmax_8bit", Softmax8, _softmax8_calls),
    Routine("softmax_float_lut", TableSoftmax, _table_softmax_calls),
    Routine("softmax_16bit", Softmax16, _softmax16_calls),
    Routine("softmax_float", FloatSoftmax, _float_softmax_calls, _has_positive_beta),
)
