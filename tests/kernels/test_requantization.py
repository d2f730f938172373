"""Each rounding rule, against its formula in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from motelite import OpError, Quantization, TensorSpec
from motelite.kernels.quantization.requantization import (
    Clamp,
    Requantization,
    Rounding,
    activation_bounds,
)
from tests.kernels.exact import int32_values, round_twice, ties_away, ties_up, wrapped

REALS = [0.0, 2**-32, 1e-6, 0.125, 0.25, 0.3, 0.5, 0.75, 1 - 2**-20, 1.0, 1.5, 1000.1]


def round_wide(value, multiplier, shift):
    short = min(ties_up(Fraction(multiplier, 2**16)), 2**15 - 1)
    return wrapped(ties_up(Fraction(value * short, 2 ** (15 - shift))))


FORMULAS = {
    Rounding.DOUBLE: lambda value, real, *fixed: round_twice(value, *fixed),
    Rounding.DOUBLE_UP: lambda value, real, multiplier, shift: ties_up(
        Fraction(round_twice(value, multiplier, max(shift, 0)), 2 ** max(-shift, 0))
    ),
    Rounding.WIDE: lambda value, real, *fixed: round_wide(value, *fixed),
    Rounding.SINGLE: lambda value, real, multiplier, shift: ties_up(
        Fraction(value * multiplier, 2 ** (31 - shift))
    ),
    Rounding.FLOAT64: lambda value, real, *_: ties_away(Fraction(value * real)),
    Rounding.FLOAT32: lambda value, real, *_: round(float(np.float32(value) * np.float32(real))),
    Rounding.FLOAT32_AWAY: lambda value, real, *_: ties_away(
        Fraction(float(np.float32(value) * np.float32(real)))
    ),
}


def check(stage, values, formula):
    channels = list(zip(REALS, stage.multipliers.tolist(), stage.shifts.tolist(), strict=True))
    rescaled = np.array([[formula(value, *channel) for channel in channels] for value in values])
    expected = np.clip(rescaled + stage.zero_point, stage.low, stage.high)
    assert stage([[value] * len(REALS) for value in values]).tolist() == expected.tolist()


@pytest.mark.parametrize("rounding", Rounding)
def test_each_channel_follows_the_formula(rounding):
    output = TensorSpec("int8", (), Quantization(0.05, -7))
    for stage in (
        Requantization.of(REALS, rounding),
        Requantization.to(output, REALS, "RELU6", rounding),
    ):
        check(stage, int32_values(), FORMULAS[rounding])


@pytest.mark.parametrize("rounding", Rounding)
def test_a_32_bit_accumulator_wraps(rounding):
    stage = Requantization.of(0.3, rounding)
    assert stage([2**32 + 100, -(2**33) - 100]).tolist() == [30, -30]


def test_a_64_bit_accumulator_does_not():
    output = TensorSpec("int16", (), Quantization(1))
    stage = Requantization.to(output, REALS, "NONE", Rounding.WIDE, accumulator_bits=64)
    check(stage, [value << 15 for value in int32_values()], FORMULAS[Rounding.WIDE])


@pytest.mark.parametrize("real", [2.0**30, np.inf, np.nan])
def test_a_multiplier_that_no_runtime_can_apply(real):
    with pytest.raises(OpError, match="the scales give a multiplier"):
        Requantization.of(real, Rounding.DOUBLE)


@pytest.mark.parametrize(
    ("activation", "bounds", "clamped"),
    [
        ("NONE", (-128, 127), [-9, 9]),
        ("RELU", (10, 127), [0, 9]),
        ("RELU6", (10, 13), [0, 6]),
        ("RELU_N1_TO_1", (9, 11), [-1, 1]),
    ],
)
def test_fused_activations(activation, bounds, clamped):
    assert activation_bounds(TensorSpec("int8", (), Quantization(2, 10)), activation) == bounds
    values = np.float32([-9, 9])
    Clamp.of(activation).apply(values, values)
    assert values.tolist() == clamped
