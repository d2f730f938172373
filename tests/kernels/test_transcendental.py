"""The fixed-point and table functions against real maths. Golden cases hold their exact bits."""

import numpy as np
import pytest

from motelite.kernels.common.lookup import Sigmoid16, interpolation_table
from motelite.kernels.quantization import function_tables, transcendental

INT16 = np.arange(-(2**15), 2**15, 7)


def logistic(x):
    return (1 + np.tanh(x / 2)) / 2


@pytest.mark.parametrize("integer_bits", [0, 3, 4, 6])
@pytest.mark.parametrize(("bits", "error"), [(16, 5e-4), (32, 3e-7)])
@pytest.mark.parametrize(
    ("fixed", "real", "inputs"),
    [
        (transcendental.logistic, logistic, INT16),
        (transcendental.tanh, np.tanh, INT16),
        (transcendental.exp_of_negative, np.exp, -abs(INT16)),
    ],
)
def test_fixed_point_function(fixed, real, inputs, bits, error, integer_bits):
    result = fixed(inputs << bits - 16, integer_bits, bits) / 2 ** (bits - 1)
    assert abs(result - real(inputs / 2 ** (15 - integer_bits))).max() < error


def test_reciprocal_and_inverse_root():
    values = np.geomspace(1, 2**31 - 1, 500).astype(np.int64)
    fraction, shift = transcendental.reciprocal(values, 31)
    np.testing.assert_allclose(fraction * 2.0 ** (-31 - shift), 1 / values, rtol=1e-8)
    multiplier, shift = transcendental.inverse_sqrt_multiplier(values)
    np.testing.assert_allclose(multiplier * 2.0 ** (shift - 31), values**-0.5, rtol=2e-6)


@pytest.mark.parametrize(("is_tanh", "real"), [(False, logistic), (True, np.tanh)])
def test_sigmoid_table(is_tanh, real):
    table = Sigmoid16(is_tanh, input_zero_point=0, multiplier=3, shift=0)
    assert abs(table(INT16) - 2**15 * real(INT16 / 4096)).max() < 2


def test_interpolation():
    table = interpolation_table(np.sin, 2**-15, 0, 2**-15)
    assert abs(function_tables.interpolate(table, INT16) - 2**15 * np.sin(INT16 / 2**15)).max() < 2
