"""An op's output stage, which turns accumulators into its quantized or clamped outputs."""

import math
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from motelite._frozen import frozen
from motelite.kernels.common.checks import require, scale_and_zero_point, type_range
from motelite.kernels.quantization.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    quantize_multiplier,
    round_half_away,
)
from motelite.schema.tensor import Array, TensorSpec

_ACTIVATION_RANGES = {
    "NONE": (-math.inf, math.inf),
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
}


class Rounding(Enum):
    """How an accumulator is multiplied by a real number. docs/runtimes.md has the formulas."""

    DOUBLE = "double rounding"  # This is MultiplyByQuantizedMultiplier.
    SINGLE = "single rounding"  # So is this, when built with TFLITE_SINGLE_ROUNDING.
    WIDE = "16-bit multiplier"  # This is its overload for an int64 accumulator.
    FLOAT64 = "float64 product"
    FLOAT32 = "float32 product"
    DOUBLE_UP = "double rounding with all ties upward"
    FLOAT32_AWAY = "float32 product with ties away from zero"

    @property
    def is_float(self) -> bool:
        return self in (Rounding.FLOAT64, Rounding.FLOAT32, Rounding.FLOAT32_AWAY)


@frozen()
class Clamp:
    """CalculateActivationRange: a float op's output stage is its fused activation's range."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, activation: str) -> "Clamp":
        require(activation in _ACTIVATION_RANGES, f"fused activation {activation} is not supported")
        return cls(*_ACTIVATION_RANGES[activation])

    def apply(self, values: Array, out: Array) -> None:
        np.maximum(values, self.low, out=out)
        if self.high < math.inf:
            np.minimum(out, self.high, out=out)


def activation_bounds(output: TensorSpec, activation: str, even: bool = False) -> tuple[int, int]:
    """CalculateActivationRangeQuantized: the quantized range of a fused activation.

    A limit halfway between two integers goes away from zero, or else to the `even` one.
    """
    scale, zero_point = scale_and_zero_point(output)
    clamp = Clamp.of(activation)
    lsbs = np.array([clamp.low, clamp.high], np.float32) / np.float32(scale)
    limits = np.rint(lsbs + zero_point) if even else round_half_away(lsbs) + zero_point
    lowest, highest = type_range(output)
    low, high = (int(min(max(limit, lowest), highest)) for limit in limits.tolist())
    return low, high


def output_range(output: TensorSpec, activation: str, even: bool = False) -> tuple[float, float]:
    """The range of a fused activation, for an output of floats or of integers."""
    if output.type == "float32":
        clamp = Clamp.of(activation)
        return clamp.low, clamp.high
    if activation == "NONE":  # Such an output needs no scale.
        return type_range(output)
    return activation_bounds(output, activation, even)


@frozen(eq=False)
class Requantization:
    """output = clamp(round(accumulator * real) + zero_point, low, high).

    The three arrays have one entry per channel, on the accumulators' last axis, or a single entry
    for all. real is close to multiplier * 2**(shift - 31). Accumulators wrap at
    `accumulator_bits`, as they do in the runtimes.
    """

    real: Array
    multipliers: Array
    shifts: Array
    rounding: Rounding
    zero_point: int = 0
    low: int = INT32_MIN
    high: int = INT32_MAX
    accumulator_bits: int = 32
    offset: float = 0.0  # It is added to a float32 product before that is rounded.
    upward_channels: int = 0  # In double rounding, this many leading channels round ties upward.

    def __post_init__(self) -> None:
        largest = 14 if self.rounding is Rounding.WIDE else 30
        require(
            self.shifts.max(initial=0) <= largest,
            f"the scales give a multiplier above 2**{largest}, which no runtime can apply",
        )

    @classmethod
    def of(cls, real: ArrayLike, rounding: Rounding, bits: int = 32, **more: Any) -> Self:
        """A multiplication of `bits`-bit accumulators. `more` may add a zero point and a clamp."""
        real = np.array(real, np.float64, ndmin=1)
        require(np.isfinite(real).all(), "the scales give a multiplier that is not finite")
        return cls(real, *quantize_multiplier(real), rounding, accumulator_bits=bits, **more)

    @classmethod
    def to(
        cls,
        output: TensorSpec,
        real: ArrayLike,
        activation: str = "NONE",
        rounding: Rounding = Rounding.DOUBLE,
        accumulator_bits: int = 32,
        even: bool = False,
    ) -> "Requantization":
        """Requantization into a quantized tensor, through a fused activation, by one fixed rule.

        A built-in op asks `Arithmetic.requantization` instead.
        """
        _, zero_point = scale_and_zero_point(output)
        low, high = activation_bounds(output, activation, even)
        return cls.of(real, rounding, accumulator_bits, zero_point=zero_point, low=low, high=high)

    def apply(self, accumulators: Array, out: Array) -> None:
        """Write the quantized values to `out`. The int64 `accumulators` are overwritten."""
        for _ in self.steps(accumulators, out):
            pass
        out[...] = accumulators

    def __call__(self, accumulators: ArrayLike) -> Array:
        """The quantized values, as a new int64 array."""
        values = np.array(accumulators, np.int64, ndmin=1)
        out = np.empty_like(values)
        self.apply(values, out)
        return out.reshape(np.shape(accumulators))

    def steps(self, values: Array, spare: Array) -> Iterator[str]:
        """Turn int64 `values` into quantized values in place, naming each step once it is done.

        `spare` is any integer array of their shape, which is overwritten.
        """
        if self.rounding in (Rounding.DOUBLE, Rounding.DOUBLE_UP):
            yield from self._round_twice(values, spare)
        else:
            yield from self._round_once(values)
        values += self.zero_point
        yield "add the zero point"
        np.minimum(np.maximum(values, self.low, out=values), self.high, out=values)
        yield "clamp"

    @cached_property
    def left_shifts(self) -> Array:
        return np.asarray(np.maximum(self.shifts, 0))

    @cached_property
    def right_shifts(self) -> Array:
        return np.asarray(np.maximum(-self.shifts, 0))

    @cached_property
    def ties_away(self) -> Array:
        """The channels whose last shift rounds negative ties down. With no shift there is none."""
        rounds_away = np.arange(self.shifts.size) >= self.upward_channels
        return np.asarray(rounds_away & (self.shifts < 0) & (self.rounding is Rounding.DOUBLE))

    @cached_property
    def short_multipliers(self) -> Array:
        """The 16-bit multipliers of `Rounding.WIDE`."""
        return np.asarray(np.minimum((self.multipliers + 2**15) >> 16, 2**15 - 1))

    def _round_twice(self, values: Array, spare: Array) -> Iterator[str]:
        _shift_within_int32(values, self.left_shifts)
        yield "shift left, in 32 bits"
        values *= self.multipliers
        yield "times the multiplier"
        _shift_ties_up(values, 31)
        yield "divide by 2**31, ties upward"
        away = self.rounding is Rounding.DOUBLE
        if away:  # One less makes a negative tie round down.
            negative_below = np.where(self.ties_away, 0, INT32_MIN)
            values -= np.less(values, negative_below, out=spare, casting="unsafe")
        _shift_ties_up(values, self.right_shifts)
        yield "shift right, ties away from zero" if away else "shift right, ties upward"

    def _round_once(self, values: Array) -> Iterator[str]:
        if self.accumulator_bits == 32:
            _shift_within_int32(values, 0)
        match self.rounding:
            case Rounding.SINGLE:
                values *= self.multipliers
                yield "times the multiplier"
                _shift_ties_up(values, 31 - self.shifts)
                yield "divide by 2**(31 - shift), ties upward"
            case Rounding.WIDE:
                values *= self.short_multipliers
                yield "times the multiplier's top 16 bits"
                _shift_ties_up(values, 15 - self.shifts)
                _shift_within_int32(values, 0)
                yield "divide by 2**(15 - shift), ties upward"
            case Rounding.FLOAT64:
                values[...] = np.clip(round_half_away(values * self.real), INT32_MIN, INT32_MAX)
                yield "times the real multiplier in float64, ties away from zero"
            case Rounding.FLOAT32 | Rounding.FLOAT32_AWAY:
                product = values.astype(np.float32) * self.real.astype(np.float32)
                product += self.offset
                even = self.rounding is Rounding.FLOAT32
                rounded = np.rint(product) if even else round_half_away(product)
                values[...] = np.clip(rounded, INT32_MIN, INT32_MAX)
                plus = f" plus {self.offset:.9g}," if self.offset else ""
                ties = "to even" if even else "away from zero"
                yield f"times the real multiplier in float32,{plus} ties {ties}"
            case _:
                raise NotImplementedError(self.rounding)


OutputStage = Requantization | Clamp


def _shift_within_int32(values: Array, left: Array | int) -> None:
    values <<= left + 32
    values >>= 32


def _shift_ties_up(values: Array, shift: Array | int) -> None:
    values += (1 << shift) >> 1
    values >>= shift
