"""LOG_SOFTMAX, L2_NORMALIZATION, LOCAL_RESPONSE_NORMALIZATION, and instance and RMS norm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines import fixed_point
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_functions import log_float64, power
from motelite.backends.llvm.routines.float_math import fast_exp, squared
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.softmax import TableSoftmaxLoop
from motelite.backends.llvm.targets import Target
from motelite.kernels.l2_normalization import FloatL2Norm, L2Norm8
from motelite.kernels.log_softmax import FloatLogSoftmax, LogSoftmax8
from motelite.kernels.quantization.logarithm import LOG_INTEGER_BITS
from motelite.kernels.rare.normalization import LrnParams, NormalizationParams
from motelite.kernels.softmax import LOG_OUTPUT_SHIFT, SMALLEST_NORM, SUM_INTEGER_BITS

_FLOATS = ("float32", "float32")


class FloatLogSoftmaxRows(RowLoop):
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        largest = self.fold(x, Value.at_least, target)
        total = self.fold(x, Value.__add__, target, lambda part: fast_exp(part - largest, 1))
        logarithm = log_float64(total).to("float32")
        for at, values in self.vectors(x, target):
            (output + at).store(values - largest - logarithm)


def _log_softmax_calls(rows: FloatLogSoftmax, site: Site) -> list[Call]:
    return [FloatLogSoftmaxRows(rows.depth, _FLOATS).call(rows.rows, Slot("input"), OUTPUT)]


class LogSoftmax8Rows(TableSoftmaxLoop):
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        table, total = self.table_and_total(x, others, target)
        logarithm = fixed_point.logarithm(total, SUM_INTEGER_BITS, LOG_INTEGER_BITS)
        for at, exponents in self.entries(x, table, target):
            # Anything below -2**30 saturates the output, so this only has to avoid wrapping.
            logs = exponents.intrinsic("ssub.sat", logarithm.to("int32")).at_least(-(2**30))
            quantized = fixed_point.rounding_divide_by_pot(logs, LOG_OUTPUT_SHIFT)
            (output + at).store((quantized + np.iinfo(output.dtype).max).saturate(output.dtype))


def _log_softmax8_calls(rows: LogSoftmax8, site: Site) -> list[Call]:
    return LogSoftmax8Rows.calls(rows, site, rows.exponents, rows.terms)


class FloatL2NormRows(RowLoop):
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        norm = self.fold(x, Value.__add__, target, squared).intrinsic("sqrt")
        norm = norm.at_least(SMALLEST_NORM)
        for at, values in self.vectors(x, target):
            (output + at).store(values / norm)


def _l2_norm_calls(rows: FloatL2Norm, site: Site) -> list[Call]:
    return [FloatL2NormRows(rows.depth, _FLOATS).call(rows.rows, Slot("input"), OUTPUT)]


@dataclass(frozen=True)
class L2Norm8Rows(RowLoop):
    zero_points: tuple[int, int]
    early_bits: int

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        def centred(values: Value) -> Value:
            return values.to("int32") - self.zero_points[0]

        total = self.fold(x, Value.__add__, target, lambda values: squared(centred(values)))
        multiplier, shift = fixed_point.inverse_sqrt_multiplier(total.to("int64"))
        shift = (shift + (7 - self.early_bits)).to("int32")
        left, right = shift.at_least(0) + self.early_bits, (-shift).at_least(0)
        factors = multiplier.to("int32").splat(target.lanes)
        for at, values in self.vectors(x, target):
            raised = centred(values.resize(target.lanes)) << left
            product = target.saturating_rounding_doubling_high_mul(raised, factors)
            quantized = (
                fixed_point.rounding_divide_by_pot(product, right).at_least(-128).at_most(127)
            )
            (output + at).store(
                (quantized + self.zero_points[1]).to(output.dtype).resize(values.lanes)
            )


def _l2_norm8_calls(rows: L2Norm8, site: Site) -> list[Call]:
    zero_points = (rows.input_zero_point, rows.output_zero_point)
    code = L2Norm8Rows(rows.depth, (site.inputs[0].type,) * 2, zero_points, rows.early_bits)
    return [code.call(rows.rows, Slot("input"), OUTPUT)]


@dataclass(frozen=True)
class Normalize(RowLoop):
    """The other arguments are gamma and, if the mean is subtracted, beta."""

    factor_axis: int
    varies: tuple[bool, ...]  # whether each of those has more than one value
    channels: int  # along axis 1
    epsilon: float
    epilogue: Epilogue

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        centres = len(others) == 2
        mean = self.fold(x, Value.__add__, target, _wide) / self.depth if centres else 0

        def centred(values: Value) -> Value:
            return (_wide(values) - mean).to("float32") if centres else values

        squares = self.fold(x, Value.__add__, target, lambda part: _wide(squared(centred(part))))
        size = (squares / self.depth + self.epsilon).intrinsic("sqrt").to("float32")
        for at, values in self.vectors(x, target):
            place = {1: row % self.channels, 2: at, 3: self.first_lane(row)}[self.factor_axis]
            lanes = values.lanes * (self.factor_axis != 1)
            factor, *offsets = (
                (each + place).load(lanes) if varies else each[0]
                for each, varies in zip(others, self.varies, strict=True)
            )
            (output + at).store(self.epilogue.clamp(sum(offsets, centred(values) / size * factor)))


def _wide(values: Value) -> Value:
    return values.to("float64")


def _normalization_calls(norm: NormalizationParams, site: Site) -> list[Call]:
    batches, channels, depth, inner = norm.shape
    varies = tuple(spec.size > 1 for spec in site.inputs[1:])
    dtypes, epilogue = ("float32",) * (2 + len(varies)), Epilogue.of(norm.clamp, "float32")
    code = Normalize(
        depth, dtypes, norm.factor_axis, varies, channels, norm.epsilon, epilogue, inner=inner
    )
    factors = (Slot("input", position) for position in range(1, len(site.inputs)))
    return [code.call(batches * channels, Slot("input"), OUTPUT, *factors)]


def _can_normalize(norm: NormalizationParams, site: Site) -> bool:
    return norm.factor_axis == 3 or norm.shape[3] == 1


@dataclass(frozen=True)
class LocalResponseNorm(RowLoop):
    """The third argument is scratch for each row's squares, padded with `reach` zeros."""

    reach: int
    window: int
    bias: float
    alpha: float
    beta: float

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        function, zero = x.function, x.function.constant(0, "float32")
        squares = others[0] + row * (self.depth + 2 * self.reach)
        for edge in function.loop(0, self.reach):
            (squares + edge).store(zero)
            (squares + (edge + self.reach + self.depth)).store(zero)
        for at, values in self.vectors(x, target):
            (squares + self.reach + at).store(squared(values))
        for at, values in self.vectors(x, target):
            total = [values.like(0)]
            for step in function.loop(0, self.window, carrying=total):
                total[0] += (squares + (step + at)).load(values.lanes)
            factor = power(total[0] * self.alpha + self.bias, values.like(-self.beta))
            (output + at).store(factor * values)


def _lrn_calls(norm: LrnParams, site: Site) -> list[Call]:
    dtypes, squares = ("float32",) * 3, site.scratch(norm.scratch[0].size, "float32")
    coefficients = (norm.bias, norm.alpha, norm.beta)
    code = LocalResponseNorm(norm.depth, dtypes, norm.reach, norm.window, *coefficients)
    return [code.call(norm.rows, Slot("input"), OUTPUT, squares)]


ROUTINES = (
    Routine("log_softmax_float", FloatLogSoftmax, _log_softmax_calls),
    Routine("log_softmax_8bit", LogSoftmax8, _log_softmax8_calls),
    Routine("l2_normalization_float", FloatL2Norm, _l2_norm_calls),
    # The sum of squares must fit 32 bits.
    Routine("l2_normalization_8bit", L2Norm8, _l2_norm8_calls, lambda op, _: op.depth <= 2**15),
    Routine("instance_or_rms_norm", NormalizationParams, _normalization_calls, _can_normalize),
    Routine("local_response_normalization", LrnParams, _lrn_calls),
)
