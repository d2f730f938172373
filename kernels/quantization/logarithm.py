"""The natural logarithm in fixed point, bit-exact with the runtimes'."""

import math

import numpy as np

from motelite.kernels.quantization.fixed_point import rounding_divide_by_pot, saturating_left_shift
from motelite.kernels.quantization.fixed_point import (
    saturating_rounding_doubling_high_mul as multiply,
)
from motelite.kernels.quantization.transcendental import bit_length, one_over_one_plus
from motelite.schema.tensor import Array

LOG_INTEGER_BITS = 5

_FOURTH_ROOT_OF_2 = 2**0.25


def logarithm(raw: Array, integer_bits: int) -> Array:
    """log_x_for_x_greater_than_or_equal_to_1, from a value with `integer_bits` to Q5.26."""
    excess = np.maximum(bit_length(raw) - 31, 0)
    fraction, quarters = _split(raw >> excess)
    quarters += 4 * (integer_bits + excess)
    # The two parts are added with one spare integer bit.
    whole = multiply(quarters << 28 - LOG_INTEGER_BITS, _fraction(math.log(2)))
    numerator, denominator_less_one = _log_near_midpoint(fraction)
    numerator = rounding_divide_by_pot(numerator, LOG_INTEGER_BITS + 1)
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
    root = _FOURTH_ROOT_OF_2
    midpoint = _fraction(1 / root)
    middle, offset = rounding_divide_by_pot(r + midpoint, 1), 2 * (r - midpoint)
    square = multiply(offset, offset)
    cubic = multiply(multiply(offset, square), _fraction(root * 11 / 240))
    quadratic = _fraction(2 / root - root) + offset + multiply(square, _fraction(root / 20))
    denominator_less_one = multiply(middle, quadratic) + multiply(offset, _fraction(root / 4))
    return multiply(offset, r) + cubic, denominator_less_one
