"""Fixed-point functions of one int64, step for step as in transcendental.py and logarithm.py."""

import math

from motelite.backends.llvm.ir import Value, ValueOrNumber
from motelite.backends.llvm.routines.lanes import count_zeros
from motelite.kernels.quantization.fixed_point import INT32_MAX, INT32_MIN


def bit_length(value: Value) -> Value:
    return value.like(64) - count_zeros(value, leading=True)


def round_shift(value: Value, shift: ValueOrNumber) -> Value:
    """Ties go upward."""
    return (value + (value.like(1) << shift >> 1)) >> shift


def round_shift_away(value: Value, shift: ValueOrNumber) -> Value:
    """Ties go away from zero."""
    size = round_shift(value.at_least(-value), shift)
    return (-size).where(value.compare("<", 0), size)


def multiply(left: Value, right: ValueOrNumber) -> Value:
    return (left * right + 2**30) >> 31


def saturating_shift(value: Value, shift: ValueOrNumber) -> Value:
    return (value << shift).at_least(INT32_MIN).at_most(INT32_MAX)


def one_over_one_plus(fraction: Value) -> Value:
    """Newton's method, with two integer bits."""
    half_denominator = (fraction + 2**31) >> 1
    estimate = multiply(half_denominator, round(-32 / 17 * 2**29)) + round(48 / 17 * 2**29)
    for _ in range(3):
        error = estimate.like(2**29) - multiply(half_denominator, estimate)
        estimate += multiply(estimate, error) << 2
    return (estimate << 1).at_most(INT32_MAX)


def inverse_sqrt_multiplier(value: Value) -> tuple[Value, Value]:
    fours = (value.like(29) - bit_length(value)) >> 1
    normal = value << (fours * 2).at_least(0) >> (fours * -2).at_least(0)
    half, root = round_shift(normal >> 1, 1), value.like(2**28)
    for _ in range(5):
        cube = saturating_shift(multiply(multiply(root, root), root), 6)
        root = saturating_shift(multiply(root, 3 * 2**27) - multiply(half, cube), 3)
    shift, matters = fours - 11, value.compare(">", 1)
    multiplier = multiply(root, _fraction(math.sqrt(0.5))) << shift.at_least(0)
    return multiplier.where(matters, INT32_MAX), shift.at_most(0).where(matters, 0)


def logarithm(raw: Value, integer_bits: int, result_bits: int) -> Value:
    excess = (bit_length(raw) - 31).at_least(0)
    x, root_half, root = raw >> excess, _fraction(math.sqrt(0.5)), 2**0.25
    shift, headroom = (-bit_length(each) + 31 for each in (multiply(x, root_half), x))
    stretched = saturating_shift(multiply(x << headroom, root_half), 1)
    r = saturating_shift(x, shift).at_most(stretched)
    quarters = (shift * -4 - 1).at_least(headroom * -4 - 3) + (excess + integer_bits) * 4
    whole = multiply(quarters << 28 - result_bits, _fraction(math.log(2)))
    centre = _fraction(1 / root)
    middle, offset = round_shift(r + centre, 1), (r - centre) * 2
    square = multiply(offset, offset)
    cubic = multiply(multiply(offset, square), _fraction(root * 11 / 240))
    quadratic = offset + multiply(square, _fraction(root / 20)) + _fraction(2 / root - root)
    denominator_less_one = multiply(middle, quadratic) + multiply(offset, _fraction(root / 4))
    numerator = round_shift_away(multiply(offset, r) + cubic, result_bits + 1)
    return saturating_shift(whole + multiply(numerator, one_over_one_plus(denominator_less_one)), 1)


def _fraction(real: float) -> int:
    return round(real * 2**31)
