"""Requantization as vector code: MultiplyByQuantizedMultiplier, plus the output zero point.

Each rounding rule has a general form, which is exact for any accumulator. The common rules also
have a fast form, which needs a bound on the accumulators.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.targets import Target
from motelite.kernels.quantization.fixed_point import INT32_MAX, INT32_MIN
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.schema.tensor import Array

# The rows of a rule's table, for one register of channels.
Fields = Sequence[Value]
# Added to a float32 below 2**22, this leaves it rounded to an integer in the low bits.
_ROUNDER, _ROUNDER_BITS = 1.5 * 2**23, 0x4B400000


class RoundingCode(ABC):
    """The compiled part of a rounding rule. Subclasses are frozen dataclasses."""

    table_type: ClassVar[str] = "int32"

    @abstractmethod
    def table(self, stage: Requantization) -> list[Array]:
        """The rule's rows of constants, each per channel or per tensor."""

    @abstractmethod
    def __call__(self, sums: Value, fields: Fields, target: Target) -> Value:
        """Requantize one register to int32. A result beyond the clamp need only stay beyond it."""


@frozen()
class OneShift(RoundingCode):
    """Single or double rounding, as one multiplication, one addition and one shift.

    With g = floor(sum * multiplier / 2**30), the first of two roundings is (g + 1) >> 1, and the
    second adds half of 2**shift and shifts again. Together: (g + 1 + 2**shift) >> (shift + 1).
    The zero point joins that nudge, and 2 less makes a negative tie round away from zero.
    """

    shifts_left: bool
    ties_differ_by_sign: bool
    prescaled: bool = False  # The sums arrive multiplied by 2**`Target.high_mul_shift`.
    swaps_lanes: bool = False  # The result is left in `Target.high_mul_order`.

    NUDGE = 2  # This field and the later ones apply to the product.

    @classmethod
    def nudges(cls, stage: Requantization) -> Array:
        right = stage.right_shifts
        first_rounding = (right > 0) & (stage.rounding is not Rounding.SINGLE)
        return np.asarray(((2 * stage.zero_point + 1) << right) + first_rounding)

    def table(self, stage: Requantization) -> list[Array]:
        nudges, right = self.nudges(stage), stage.right_shifts
        negative_nudges = nudges - 2 * stage.ties_away
        return [stage.multipliers, stage.left_shifts, nudges, negative_nudges, right + 1]

    def __call__(self, sums: Value, fields: Fields, target: Target) -> Value:
        multiplier, left_shift, nudge, negative_nudge, right_shift = fields
        sums = sums.to("int32")
        if self.shifts_left:
            sums <<= left_shift
        if not self.prescaled:
            sums <<= target.high_mul_shift
        product = target.high_multiply(sums, multiplier)
        if self.swaps_lanes:
            product = product.shuffle(target.high_mul_order)
        if self.ties_differ_by_sign:
            nudge = negative_nudge.where(product.compare("<", 0), nudge)
        return (product + nudge) >> right_shift


@frozen()
class RoundingShift(RoundingCode):
    """Single rounding by a power of two, which needs no multiplication."""

    zero_point: int

    def table(self, stage: Requantization) -> list[Array]:
        return [1 << stage.right_shifts, stage.right_shifts + 1]

    def __call__(self, sums: Value, fields: Fields, target: Target) -> Value:
        return ((sums.to("int32") + fields[0]) >> fields[1]) + self.zero_point


@frozen()
class SmallFloat32(RoundingCode):
    """A float32 product that is known to be below 2**22."""

    zero_point: int

    table_type = "float32"

    def table(self, stage: Requantization) -> list[Array]:
        return [stage.real]

    def __call__(self, sums: Value, fields: Fields, target: Target) -> Value:
        return round_to_even(sums.to("int32").to("float32") * fields[0]) + self.zero_point


@frozen()
class GeneralForm(RoundingCode):
    """A general form. It clamps before adding the zero point, which could overflow."""

    rounding: Rounding
    wraps: bool  # The accumulators have 32 bits.
    zero_point: int
    low: int
    high: int

    @abstractmethod
    def multiply_by_quantized_multiplier(
        self, sums: Value, fields: Fields, target: Target
    ) -> Value: ...

    def __call__(self, sums: Value, fields: Fields, target: Target) -> Value:
        sums = sums.to("int32") if self.wraps else sums
        values = self.multiply_by_quantized_multiplier(sums, fields, target)
        if zero_point := self.zero_point:
            return values.clamp(self.low - zero_point, self.high - zero_point) + zero_point
        return values


class DoubleRounding(GeneralForm):
    def table(self, stage: Requantization) -> list[Array]:
        # 1 is subtracted from values below this, so that a negative tie rounds away from zero.
        below = np.where(stage.ties_away, 0, INT32_MIN)
        return [stage.left_shifts, stage.multipliers, below, stage.right_shifts]

    def multiply_by_quantized_multiplier(
        self, sums: Value, fields: Fields, target: Target
    ) -> Value:
        left, multiplier, below, right = fields
        high = target.saturating_rounding_doubling_high_mul(sums.to("int32") << left, multiplier)
        high -= high.compare("<", below).to("int32")
        last_bit_lost = (high << 1 >> right) & 1
        return (high >> right) + last_bit_lost


class SingleRounding(GeneralForm):
    """Single rounding of a 64-bit product, with the full multiplier or with its top 16 bits."""

    def table(self, stage: Requantization) -> list[Array]:
        if self.rounding is Rounding.WIDE:
            return [stage.short_multipliers, 15 - stage.shifts]
        return [stage.multipliers, 31 - stage.shifts]

    def multiply_by_quantized_multiplier(
        self, sums: Value, fields: Fields, target: Target
    ) -> Value:
        multiplier, shift = (field.to("int64") for field in fields)
        values = (sums.to("int64") * multiplier + (shift.like(1) << shift - 1)) >> shift
        return values.to("int32") if self.rounding is Rounding.WIDE else values.saturate("int32")


@frozen()
class FloatRounding(GeneralForm):
    may_overflow: bool
    offset: float

    table_type = "float64"

    def table(self, stage: Requantization) -> list[Array]:
        return [stage.real]

    def multiply_by_quantized_multiplier(
        self, sums: Value, fields: Fields, target: Target
    ) -> Value:
        dtype = "float64" if self.rounding is Rounding.FLOAT64 else "float32"
        product = sums.to(dtype) * fields[0].to(dtype)
        product = (product + self.offset if self.offset else product).to("float64")
        if self.may_overflow:
            product = product.clamp(INT32_MIN, INT32_MAX)
        if self.rounding is not Rounding.FLOAT32:
            return round_half_away(product)
        return (product + 1.5 * 2**52).view("int64").to("int32")  # This is `_ROUNDER` in float64.


_FLOAT_RULES = (Rounding.FLOAT32, Rounding.FLOAT32_AWAY, Rounding.FLOAT64)
_DOUBLE_RULES = (Rounding.DOUBLE, Rounding.DOUBLE_UP)
RULES = (*_DOUBLE_RULES, Rounding.SINGLE, Rounding.WIDE, *_FLOAT_RULES)


def rounding_code(stage: Requantization, largest: float) -> RoundingCode:
    """The fastest form that is exact for accumulators of magnitudes up to `largest`."""
    rule, zero_point = stage.rounding, stage.zero_point
    general = (rule, stage.accumulator_bits == 32, zero_point, stage.low, stage.high)
    if rule in _FLOAT_RULES:
        offset = 0.0 if rule is Rounding.FLOAT64 else stage.offset
        largest_result = largest * float(np.abs(stage.real).max()) + abs(offset)
        if rule is Rounding.FLOAT32 and largest < 2**31 and largest_result < 2**21 and not offset:
            return SmallFloat32(zero_point)
        return FloatRounding(*general, may_overflow=largest_result >= 2**30, offset=offset)
    left = int(stage.left_shifts.max())
    halves = rule is Rounding.SINGLE and not left and (stage.multipliers == 2**30).all()
    if halves and largest + 2 ** int(stage.right_shifts.max()) < 2**31 and stage.shifts.min() > -31:
        return RoundingShift(zero_point)
    # The product is at most twice the sum, so it and the nudge each stay within 2**30.
    fits = largest * 2**left < 2**29 and np.abs(OneShift.nudges(stage)).max() < 2**30
    if fits and rule is not Rounding.WIDE:
        # Negative ties make no difference if the clamp starts at the zero point, as after ReLU.
        return OneShift(left > 0, rule is Rounding.DOUBLE and stage.low < zero_point)
    return DoubleRounding(*general) if rule in _DOUBLE_RULES else SingleRounding(*general)


def round_half_away(values: Value) -> Value:
    """Round floats that are known to fit in int32, with ties away from zero."""
    dtype = np.dtype(values.dtype).type
    almost_half = float(np.nextafter(dtype(0.5), dtype(0)))
    return (values + values.like(almost_half).intrinsic("copysign", values)).to("int32")


def round_to_even(values: Value) -> Value:
    """Round float32 values below 2**22 to int32 with ties to even."""
    return (values + _ROUNDER).view("int32") - _ROUNDER_BITS
