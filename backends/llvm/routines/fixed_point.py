"""gemmlowp's fixed-point functions on int64, bit-exact with those in kernels/quantization."""

import math

from motelite.backends.llvm.ir import Value, ValueOrNumber
from motelite.backends.llvm.routines.simd import count_zeros
from motelite.kernels.quantization.fixed_point import INT32_MAX, INT32_MIN


def bit_length(value: Value) -> Value:
    return value.like(64) - count_zeros(value, leading=True)


def rounding_right_shift(value: Value, shift: ValueOrNumber) -> Value:
    """A right shift that rounds ties upward."""
    return (value + (value.like(1) << shift >> 1)) >> shift


def rounding_divide_by_pot(value: Value, shift: ValueOrNumber) -> Value:
    """RoundingDivideByPOT: a right shift that rounds ties away from zero."""
    size = rounding_right_shift(value.at_least(-value), shift)
    return (-size).where(value.compare("<", 0), size)


def saturating_rounding_doubling_high_mul(left: Value, right: ValueOrNumber) -> Value:
    return (left * right + 2**30) >> 31


_mul = saturating_rounding_doubling_high_mul


def saturating_left_shift(value: Value, shift: ValueOrNumber) -> Value:
    return (value << shift).at_least(INT32_MIN).at_most(INT32_MAX)


def one_over_one_plus(fraction: Value) -> Value:
    """one_over_one_plus_x_for_x_in_0_1: Newton's method, with two integer bits."""
    half_denominator = (fraction + 2**31) >> 1
    estimate = _mul(half_denominator, round(-32 / 17 * 2**29)) + round(48 / 17 * 2**29)
    for _ in range(3):
        error = estimate.like(2**29) - _mul(half_denominator, estimate)
        estimate += _mul(estimate, error) << 2
    return (estimate << 1).at_most(INT32_MAX)


def inverse_sqrt_multiplier(value: Value) -> tuple[Value, Value]:
    fours = (value.like(29) - bit_length(value)) >> 1
    normal = value << (fours * 2).at_least(0) >> (fours * -2).at_least(0)
    half, root = rounding_right_shift(normal >> 1, 1), value.like(2**28)
    for _ in range(5):
        cube = saturating_left_shift(_mul(_mul(root, root), root), 6)
        root = saturating_left_shift(_mul(root, 3 * 2**27) - _mul(half, cube), 3)
    shift, matters = fours - 11, value.compare(">", 1)
    multiplier = _mul(root, _fraction(math.sqrt(0.5))) << shift.at_least(0)
    return multiplier.where(matters, INT32_MAX), shift.at_most(0).where(matters, 0)


def logarithm(raw: Value, integer_bits: int, result_bits: int) -> Value:
    excess = (bit_length(raw) - 31).at_least(0)
    x, root_half, root = raw >> excess, _fraction(math.sqrt(0.5)), 2**0.25
    shift, headroom = (-bit_length(each) + 31 for each in (_mul(x, root_half), x))
    stretched = saturating_left_shift(_mul(x << headroom, root_half), 1)
    r = saturating_left_shift(x, shift).at_most(stretched)
    quarters = (shift * -4 - 1).at_least(headroom * -4 - 3) + (excess + integer_bits) * 4
    whole = _mul(quarters << 28 - result_bits, _fraction(math.log(2)))
    centre = _fraction(1 / root)
    middle, offset = rounding_right_shift(r + centre, 1), (r - centre) * 2
    square = _mul(offset, offset)
    cubic = _mul(_mul(offset, square), _fraction(root * 11 / 240))
    quadratic = offset + _mul(square, _fraction(root / 20)) + _fraction(2 / root - root)
    denominator_less_one = _mul(middle, quadratic) + _mul(offset, _fraction(root / 4))
    numerator = rounding_divide_by_pot(_mul(offset, r) + cubic, result_bits + 1)
    return saturating_left_shift(
        whole + _mul(numerator, one_over_one_plus(denominator_less_one)), 1
    )


def _fraction(real: float) -> int:
    return round(real * 2**31)
