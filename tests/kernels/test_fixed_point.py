"""The integer operations, against exact fractions."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from motelite.kernels.quantization import fixed_point
from tests.kernels.exact import int32_values, round_twice, ties_away, ties_up, wrapped

VALUES = int32_values()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_round_half_away(dtype):
    last_tie = 2.0 ** np.finfo(dtype).nmant - 0.5
    ties = np.array([0.5, 1.5, 2.5, 1000.5, last_tie, 2 * last_tie], dtype)
    values = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    values = np.concatenate([values, -values])
    rounded = fixed_point.round_half_away(values)
    assert rounded.dtype == dtype
    assert rounded.tolist() == [ties_away(Fraction(value)) for value in values.tolist()]


def test_quantize_multiplier():
    rng = random.Random(0)
    for real in (0.5, 1.0, 2**-32, *(2 ** rng.uniform(-32, 30) for _ in range(200))):
        shift = math.floor(math.log2(real)) + 1
        expected = ties_away(Fraction(real) * Fraction(2) ** (31 - shift)), shift
        assert fixed_point.quantize_multiplier(real) == expected


@pytest.mark.parametrize(
    ("real", "pair"), [(0, (0, 0)), (2**-33, (0, 0)), (1 - 2**-33, (2**30, 1))]
)
def test_multipliers_that_vanish_or_carry(real, pair):
    assert fixed_point.quantize_multiplier(real) == pair


@pytest.mark.parametrize("bits", [16, 32])
def test_rounding_high_multiply(bits):
    values, one = [value >> 32 - bits for value in VALUES], 2 ** (bits - 1)
    for factor in (-one, one // 2, one - 1, 12345):
        expected = [min(ties_up(Fraction(value * factor, one)), one - 1) for value in values]
        assert (
            fixed_point.saturating_rounding_doubling_high_mul(values, factor, bits).tolist()
            == expected
        )


@pytest.mark.parametrize("shift", [0, 1, 2, 7, 31])
def test_shifts(shift):
    right = [ties_away(Fraction(value, 2**shift)) for value in VALUES]
    assert fixed_point.rounding_divide_by_pot(VALUES, shift).tolist() == right
    left = [value << shift for value in VALUES]
    saturated = [max(-(2**31), min(value, 2**31 - 1)) for value in left]
    assert fixed_point.saturating_left_shift(VALUES, shift).tolist() == saturated
    assert fixed_point.wrap_int32(left).tolist() == list(map(wrapped, left))


@pytest.mark.parametrize("shift", [-31, -3, -1, 0, 1, 30])
@pytest.mark.parametrize("multiplier", [2**30, 1518500250, 2**31 - 1])
def test_rescale(multiplier, shift):
    expected = [round_twice(value, multiplier, shift) for value in VALUES]
    assert (
        fixed_point.multiply_by_quantized_multiplier(VALUES, multiplier, shift).tolist() == expected
    )
