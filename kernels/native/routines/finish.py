"""The output stage in registers: Requantization and Clamp as vector code."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.fixed_point import INT32_MAX, INT32_MIN
from motelite.kernels.native.ir import Value
from motelite.kernels.native.targets import Target
from motelite.kernels.requantization import Clamp, OutputStage, Requantization, Rounding
from motelite.schema.tensor import Array

# Loads one field of the stage's table, for the lanes at hand.
Fields = Callable[[int], Value]
ANY_INT32 = 2**31
_MULTIPLIER, _RIGHT_SHIFT, _HALF, _NEGATIVE_BELOW, _LEFT_SHIFT = range(5)


def can_finish(stage: OutputStage) -> bool:
    """Never a subclass of a stage, which may compute something else."""
    if type(stage) is Requantization:
        return stage.rounding in (Rounding.DOUBLE, Rounding.WIDE, Rounding.FLOAT64)
    return type(stage) is Clamp


def stage_table(stage: OutputStage) -> Array:
    """What differs between channels, as [fields, channels], or [fields, 1] for all alike."""
    if isinstance(stage, Clamp):
        return np.zeros((0, 1), np.int32)
    if stage.rounding is Rounding.FLOAT64:
        return stage.real[np.newaxis]
    if stage.rounding is Rounding.WIDE:
        return np.array([stage.short_multipliers, 15 - stage.shifts], np.int32)
    right = stage.right_shifts
    negative_below = np.where(right > 0, 0, INT32_MIN)
    fields = [stage.multipliers, right, (1 << right) >> 1, negative_below, stage.left_shifts]
    return np.array(fields, np.int32)


@dataclass(frozen=True)
class Finish:
    """The part of an output stage that is compiled in. The rest is in its `stage_table`."""

    output_type: str
    low: float
    high: float
    rounding: Rounding | None = None  # None if it only clamps
    zero_point: int = 0
    accumulator_bits: int = 32
    shifts_left: bool = False
    has_headroom: bool = False  # a half can be added to the rescaled value within 32 bits

    @classmethod
    def of(cls, stage: OutputStage, output_type: str, largest: float = ANY_INT32) -> "Finish":
        """`largest` bounds the accumulators' magnitude."""
        if not isinstance(stage, Requantization):
            return cls(output_type, stage.low, stage.high)
        double = stage.rounding is Rounding.DOUBLE
        left, right = int(stage.left_shifts.max()), int(stage.right_shifts.max())
        return cls(
            output_type,
            stage.low,
            stage.high,
            stage.rounding,
            stage.zero_point,
            accumulator_bits=32 if double else stage.accumulator_bits,
            shifts_left=double and left > 0,
            has_headroom=double and largest * 2**left + (1 << right >> 1) < 2**31,
        )

    @property
    def table_type(self) -> str:
        return "float64" if self.rounding is Rounding.FLOAT64 else "int32"

    @property
    def fields(self) -> int:
        return {None: 0, Rounding.FLOAT64: 1, Rounding.WIDE: 2}.get(self.rounding, 5)

    def __call__(
        self, sums: Value, fields: Fields, target: Target, order: Sequence[int] | None = None
    ) -> Value:
        """The stored values. `order` lists the lanes of `sums` that they come from."""
        values = self._rescale(sums, fields, target)
        narrow = self.rounding and self.output_type in ("int8", "uint8")
        if narrow:  # in 16 and 8 bits the CPU saturates for free, on more lanes at a time
            values = values.saturate("int16")
        if order:
            values = values.shuffle(order)
        if narrow:
            values = values.intrinsic("sadd.sat", self.zero_point).saturate(self.output_type)
            return self.clamp(values)
        values = _clamp(values, self.low - self.zero_point, self.high - self.zero_point)
        return (values + self.zero_point if self.zero_point else values).to(self.output_type)

    def clamp(self, values: Value) -> Value:
        return _clamp(values, self.low, self.high)

    def _rescale(self, sums: Value, fields: Fields, target: Target) -> Value:
        if self.rounding is None:
            return sums
        if self.accumulator_bits == 32:
            sums = sums.to("int32")
        if self.rounding is Rounding.FLOAT64:
            product = sums.to("float64") * fields(0)
            return round_half_away(product.at_least(INT32_MIN).at_most(INT32_MAX))
        if self.rounding is Rounding.WIDE:
            product = sums.to("int64") * fields(_MULTIPLIER).to("int64")
            shift = fields(_RIGHT_SHIFT).to("int64")
            return ((product + (shift.like(1) << shift - 1)) >> shift).to("int32")
        if self.shifts_left:
            sums <<= fields(_LEFT_SHIFT)
        high = target.rounding_high_multiply(sums, fields(_MULTIPLIER))
        # A negative tie rounds down, which cannot show if the clamp is at the zero point.
        if self.low < self.zero_point:
            high -= high.compare("<", fields(_NEGATIVE_BELOW)).to("int32")
        if self.has_headroom:
            return (high + fields(_HALF)) >> fields(_RIGHT_SHIFT)
        half, shift = (fields(field).to("int64") for field in (_HALF, _RIGHT_SHIFT))
        return ((high.to("int64") + half) >> shift).to("int32")


def round_half_away(values: Value) -> Value:
    """Floats that are known to fit, to int32."""
    kind = np.dtype(values.kind).type
    almost_half = float(np.nextafter(kind(0.5), kind(0)))
    return (values + values.like(almost_half).intrinsic("copysign", values)).to("int32")


def _clamp(values: Value, low: float, high: float) -> Value:
    """Bounds that the type already keeps cost nothing."""
    if values.is_float:
        lowest, highest = -math.inf, math.inf
    else:
        lowest, highest = np.iinfo(values.kind).min, np.iinfo(values.kind).max
    if low > lowest:
        values = values.at_least(low)
    return values.at_most(high) if high < highest else values
