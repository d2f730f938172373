"""exp, log, 1/x, logistic, tanh and 1/sqrt(x) in fixed point, bit-exact with gemmlowp's.

A raw value of `bits` bits (32 or 16) with `integer_bits` stands for
raw / 2**(bits - 1 - integer_bits). A "fraction" has no integer bits, and its largest raw value
stands in for 1. Everything is held in int64. The table-based functions are in `function_tables`.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.quantization.fixed_point import (
    INT32_MAX,
    rounding_divide_by_pot,
    saturating_left_shift,
)
from motelite.kernels.quantization.fixed_point import (
    saturating_rounding_doubling_high_mul as multiply,
)
from motelite.schema.tensor import Array


def bit_length(values: ArrayLike) -> Array:
    """`int.bit_length` of each value, up to 2**53."""
    return np.asarray(np.frexp(np.asarray(values, np.float64))[1], np.int64)


def exp_of_negative(raw: ArrayLike, integer_bits: int, bits: int = 32) -> Array:
    """exp_on_negative_values: exp(x) for x <= 0, as a fraction."""
    x = np.asarray(raw, np.int64)
    fraction_bits = bits - 1 - integer_bits
    quarter = 1 << fraction_bits - 2
    # x = rest - whole quarters, and each bit of the quarters is one constant factor.
    rest = x % quarter - quarter
    quarters = (rest - x) // quarter
    result = _exp_of_last_quarter(rest << integer_bits, bits)
    for bit in range(min(integer_bits + 2, 7)):
        factor = _constant(math.exp(-(2**bit) / 4), 0, bits)
        result = np.where(quarters >> bit & 1, multiply(result, factor, bits), result)
    return np.select([x == 0, x < -32 << fraction_bits], [_one(bits), 0], result)


def one_over_one_plus(fraction: ArrayLike, bits: int = 32) -> Array:
    """one_over_one_plus_x_for_x_in_0_1: 1 / (1 + x) for a fraction x >= 0, as a fraction."""
    return saturating_left_shift(_two_over_one_plus(fraction, bits), 1, bits)


def reciprocal(raw: ArrayLike, integer_bits: int) -> tuple[Array, Array]:
    """GetReciprocal: the fraction and shift with 1 / x = fraction / 2**shift, for x > 0."""
    x = np.asarray(raw, np.int64)
    leading_zeros = 32 - bit_length(x)
    return one_over_one_plus((x << leading_zeros) - 2**31), integer_bits - leading_zeros


def logistic(raw: ArrayLike, integer_bits: int, bits: int = 32) -> Array:
    """1 / (1 + exp(-x)), as a fraction."""
    x = np.asarray(raw, np.int64)
    upper = one_over_one_plus(exp_of_negative(-np.abs(x), integer_bits, bits), bits)
    return np.select([x > 0, x < 0], [upper, _one(bits) - upper], 1 << bits - 2)


def tanh(raw: ArrayLike, integer_bits: int, bits: int = 32) -> Array:
    """tanh(x), as a fraction."""
    x = np.asarray(raw, np.int64)
    # One more integer bit doubles x, and tanh|x| = 2 / (1 + exp(-2|x|)) - 1.
    decay = exp_of_negative(-np.abs(x), integer_bits + 1, bits)
    magnitude = _two_over_one_plus(decay, bits) - _constant(1, 2, bits)
    return np.asarray(np.sign(x) * saturating_left_shift(magnitude, 2, bits))


def logarithm(raw: Array, integer_bits: int, result_integer_bits: int) -> Array:
    """log_x_for_x_greater_than_or_equal_to_1: the natural logarithm of x >= 1."""
    excess = np.maximum(bit_length(raw) - 31, 0)
    fraction, quarters = _split(raw >> excess)
    quarters += 4 * (integer_bits + excess)
    # The two parts are added with one spare integer bit.
    whole = multiply(quarters << 28 - result_integer_bits, _constant(math.log(2)))
    numerator, denominator_less_one = _log_near_midpoint(fraction)
    numerator = rounding_divide_by_pot(numerator, result_integer_bits + 1)
    rest = multiply(numerator, one_over_one_plus(denominator_less_one))
    return saturating_left_shift(whole + rest, 1)


def inverse_sqrt_multiplier(values: ArrayLike) -> tuple[Array, Array]:
    """GetInvSqrtQuantizedMultiplierExp: the multiplier and shift of 1 / sqrt(max(value, 1))."""
    values = np.asarray(values, np.int64)
    # Move each value into [2**27, 2**29) by whole powers of four, whose roots are shifts.
    fours = (29 - bit_length(values)) >> 1
    normal = values << 2 * np.maximum(fours, 0) >> 2 * np.maximum(-fours, 0)
    half = rounding_divide_by_pot(normal >> 1, 1)
    root = np.full_like(values, _constant(1, 3))
    for _ in range(5):  # This is Newton's method, with three integer bits.
        cube = saturating_left_shift(multiply(multiply(root, root), root), 6)
        root = saturating_left_shift(multiply(_constant(1.5, 3), root) - multiply(half, cube), 3)
    shift = fours - 11
    multiplier = multiply(root, _constant(math.sqrt(0.5))) << np.maximum(shift, 0)
    trivial = values <= 1
    return np.where(trivial, INT32_MAX, multiplier), np.where(trivial, 0, np.minimum(shift, 0))


def _one(bits: int) -> int:
    return (1 << bits - 1) - 1


@cache
def _constant(real: float, integer_bits: int = 0, bits: int = 32) -> int:
    """A 16-bit constant is the 32-bit one, rounded again."""
    return int(rounding_divide_by_pot(round(real * 2 ** (31 - integer_bits)), 32 - bits))


def _exp_of_last_quarter(fraction: Array, bits: int) -> Array:
    """exp(x) for -1/4 <= x < 0: a Taylor series to the fourth power, around -1/8."""
    x = fraction + _constant(1 / 8, 0, bits)
    square = multiply(x, x, bits)
    tail = rounding_divide_by_pot(multiply(square, square, bits), 2) + multiply(square, x, bits)
    series = x + rounding_divide_by_pot(multiply(tail, _constant(1 / 3, 0, bits), bits) + square, 1)
    at_eighth = _constant(math.exp(-1 / 8), 0, bits)
    return np.asarray(np.minimum(at_eighth + multiply(at_eighth, series, bits), _one(bits)))


def _split(x: Array) -> tuple[Array, Array]:
    """r from sqrt(1/2) to 1, and the odd k for which the fraction x = r * 2**((k + 1) / 4)."""
    root_half = _constant(math.sqrt(0.5))
    # A shift alone brings half of all values into range. The rest need a factor of sqrt(2) too.
    shift = 31 - bit_length(multiply(x, root_half))
    shifted = saturating_left_shift(x, shift)
    headroom = 31 - bit_length(x)
    stretched = saturating_left_shift(multiply(x << headroom, root_half), 1)
    return np.minimum(shifted, stretched), np.maximum(-4 * shift - 1, -4 * headroom - 3)


def _log_near_midpoint(r: Array) -> tuple[Array, Array]:
    """A rational approximation to log(r / midpoint), where r's geometric midpoint is 2**(-1/4)."""
    root = 2**0.25
    midpoint = _constant(1 / root)
    middle, offset = rounding_divide_by_pot(r + midpoint, 1), 2 * (r - midpoint)
    square = multiply(offset, offset)
    cubic = multiply(multiply(offset, square), _constant(root * 11 / 240))
    quadratic = _constant(2 / root - root) + offset + multiply(square, _constant(root / 20))
    denominator_less_one = multiply(middle, quadratic) + multiply(offset, _constant(root / 4))
    return multiply(offset, r) + cubic, denominator_less_one


def _two_over_one_plus(fraction: ArrayLike, bits: int) -> Array:
    """2 / (1 + x) with two integer bits: a straight-line guess, then three Newton steps."""
    half_sum = rounding_divide_by_pot(np.asarray(fraction, np.int64) + _one(bits), 1)
    slope = multiply(half_sum, _constant(-32 / 17, 2, bits), bits)
    estimate = _constant(48 / 17, 2, bits) + slope
    for _ in range(3):
        error = _constant(1, 2, bits) - multiply(half_sum, estimate, bits)
        estimate += saturating_left_shift(multiply(estimate, error, bits), 2, bits)
    return np.asarray(estimate)
