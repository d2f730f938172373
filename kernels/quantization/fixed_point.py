"""The fixed-point operations of gemmlowp and TFLite, bit-exact. Values are held in int64."""

import numpy as np
from numpy.typing import ArrayLike

from motelite.schema.tensor import Array

INT16_MIN, INT16_MAX = -(2**15), 2**15 - 1
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def round_half_away(values: ArrayLike) -> Array:
    """TfLiteRound: to nearest, with ties away from zero, in the values' own float type."""
    values = np.asarray(values)
    # Adding a half would round the float just below one half up to 1.
    almost_half = np.nextafter(values.dtype.type(0.5), values.dtype.type(0))
    return np.asarray(np.trunc(values + np.copysign(almost_half, values)))


def quantize_multiplier(real: ArrayLike) -> tuple[Array, Array]:
    """QuantizeMultiplier: the multiplier and shift with real = multiplier * 2**(shift - 31)."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    multiplier = (fraction * 2**31 + np.copysign(0.5, fraction)).astype(np.int64)
    carried = multiplier == 2**31
    multiplier, shift = multiplier >> carried, exponent.astype(np.int64) + carried
    representable = shift >= -31
    return np.asarray(multiplier * representable), np.asarray(shift * representable)


def wrap_int32(values: ArrayLike) -> Array:
    """What a 32-bit register would hold."""
    return np.asarray(values, np.int64).astype(np.int32).astype(np.int64)


def saturating_rounding_doubling_high_mul(
    left: ArrayLike, right: ArrayLike, bits: int = 32
) -> Array:
    """SaturatingRoundingDoublingHighMul: left * right / 2**(bits - 1), with ties upward.

    Only the product of the two lowest values saturates.
    """
    product = np.multiply(left, right, dtype=np.int64)
    return np.asarray(np.minimum((product + (1 << bits - 2)) >> bits - 1, (1 << bits - 1) - 1))


def rounding_divide_by_pot(values: ArrayLike, shift: ArrayLike) -> Array:
    """RoundingDivideByPOT: values / 2**shift, with ties away from zero."""
    values, shift = np.asarray(values, np.int64), np.asarray(shift, np.int64)
    half = (1 << shift) >> 1
    return np.asarray((values + half - ((values < 0) & (shift > 0))) >> shift)


def saturating_left_shift(values: ArrayLike, shift: ArrayLike, bits: int = 32) -> Array:
    """SaturatingRoundingMultiplyByPOT, for a shift that is not negative."""
    shifted = np.asarray(values, np.int64) << np.asarray(shift, np.int64)
    return np.asarray(np.clip(shifted, -(1 << bits - 1), (1 << bits - 1) - 1))


def multiply_by_quantized_multiplier(
    values: ArrayLike, multiplier: ArrayLike, shift: ArrayLike
) -> Array:
    """MultiplyByQuantizedMultiplier: values * multiplier * 2**(shift - 31), rounded twice."""
    shift = np.asarray(shift, np.int64)
    shifted = wrap_int32(np.asarray(values, np.int64) << np.maximum(shift, 0))
    product = saturating_rounding_doubling_high_mul(shifted, multiplier)
    return rounding_divide_by_pot(product, np.maximum(-shift, 0))
