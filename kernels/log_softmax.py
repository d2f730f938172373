"""LOG_SOFTMAX: y = (x - max) - log(sum(exp(x - max))), along the last axis."""

import math

import numpy as np

from motelite.kernels.common.checks import scale_and_zero_point, type_range
from motelite.kernels.common.rows import RowParams, require_quantization, rows_and_depth
from motelite.kernels.common.table_softmax import TableLogSoftmax, table_fields
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import rounding_divide_by_pot, saturating_left_shift
from motelite.kernels.quantization.fixed_point import (
    saturating_rounding_doubling_high_mul as multiply,
)
from motelite.kernels.quantization.transcendental import bit_length, one_over_one_plus
from motelite.kernels.softmax import (
    EXPONENT_FRACTION_BITS,
    EXPONENT_INTEGER_BITS,
    SUM_INTEGER_BITS,
    exponent_tables,
)
from motelite.schema.tensor import Array, TensorSpec


class FloatLogSoftmax(RowParams):
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        largest = x.max(axis=1, keepdims=True)
        total = np.exp(np.subtract(x, largest, out=out), out=out).sum(axis=1, keepdims=True)
        np.subtract(x, largest, out=out)
        out -= np.log(total)


class LogSoftmax8(RowParams):
    """The output has scale 1/16, and its zero point is the type's highest value."""

    exponents: Array  # They are x - max in Q5.26, indexed by max - x.
    terms: Array  # These are their exponentials, in Q12.19.

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        distances = np.subtract(x.max(axis=1, keepdims=True), x, dtype=np.intp)
        total = self.terms[distances].sum(axis=1, keepdims=True)
        logs = self.exponents[distances] - _logarithm(total, SUM_INTEGER_BITS)
        y, limits = rounding_divide_by_pot(logs, EXPONENT_FRACTION_BITS - 4), np.iinfo(out.dtype)
        out[...] = np.clip(y + limits.max, limits.min, limits.max)


class LogSoftmax(Kernel):
    types = ("float32", "int8", "uint8")

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        if x.type == "float32":
            self.params = FloatLogSoftmax(*rows_and_depth(x))
            return [node.output.with_shape(x.shape)]

        require_quantization(node, 1 / 16, type_range(x)[1])
        scale, _ = scale_and_zero_point(x)
        if node.arithmetic.exponentials == "fixed point":
            exponents, exponentials = exponent_tables(node, scale, sum_limit=2**12)
            terms = rounding_divide_by_pot(exponentials, SUM_INTEGER_BITS)
            self.params = LogSoftmax8(*rows_and_depth(x), exponents, terms)
        else:
            self.params = TableLogSoftmax(*table_fields(node, scale), scale)
        return [node.output.with_shape(x.shape)]


def _logarithm(raw: Array, integer_bits: int) -> Array:
    """log_x_for_x_greater_than_or_equal_to_1, from a value with `integer_bits` to Q5.26."""
    excess = np.maximum(bit_length(raw) - 31, 0)
    fraction, quarters = _split(raw >> excess)
    quarters += 4 * (integer_bits + excess)
    # The two parts are added with one spare integer bit.
    whole = multiply(quarters << 28 - EXPONENT_INTEGER_BITS, _fraction(math.log(2)))
    numerator, denominator_less_one = _log_near_midpoint(fraction)
    numerator = rounding_divide_by_pot(numerator, EXPONENT_INTEGER_BITS + 1)
    rest = multiply(numerator, one_over_one_plus(denominator_less_one))
    return saturating_left_shift(whole + rest, 1)


def _fraction(real: float) -> int:
    return round(real * 2**31)


def _split(x: Array) -> tuple[Array, Array]:
    """r from sqrt(1/2) to 1, and the odd k for which the fraction x = r * 2**((k + 1) / 4)."""
    root_half = _fraction(math.sqrt(0.5))
    # A shift alone brings half of all values into range. The rest need a factor of sqrt(2) too.
    shift = 31 - bit_length(multiply(x, root_half))
    shifted = saturating_left_shift(x, shift)
    headroom = 31 - bit_length(x)
    stretched = saturating_left_shift(multiply(x << headroom, root_half), 1)
    return np.minimum(shifted, stretched), np.maximum(-4 * shift - 1, -4 * headroom - 3)


def _log_near_midpoint(r: Array) -> tuple[Array, Array]:
    """A rational approximation to log(r / midpoint), where r's geometric midpoint is 2**(-1/4)."""
    root = 2**0.25
    midpoint = _fraction(1 / root)
    middle, offset = rounding_divide_by_pot(r + midpoint, 1), 2 * (r - midpoint)
    square = multiply(offset, offset)
    cubic = multiply(multiply(offset, square), _fraction(root * 11 / 240))
    quadratic = _fraction(2 / root - root) + offset + multiply(square, _fraction(root / 20))
    denominator_less_one = multiply(middle, quadratic) + multiply(offset, _fraction(root / 4))
    return multiply(offset, r) + cubic, denominator_less_one


KERNELS = {"LOG_SOFTMAX": LogSoftmax()}
