"""Between float32 and integers, with one scale for the whole tensor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.schema.tensor import Array


@dataclass(frozen=True)
class Quantize(Primitive):
    """output = clamp(round(input 0 / scale) + zero_point, low, high).

    The division is in float32, and ties go away from zero. NaN gives `low`.
    """

    scale: float
    zero_point: int
    low: int
    high: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = quantize(inputs[0], self.scale, self.zero_point, self.low, self.high)


@dataclass(frozen=True)
class QuantizeFloat64(Primitive):
    """As `Quantize`, but it divides in float64.

    Or else it multiplies `by_reciprocal`, in float32, and ties go to even.
    """

    scale: float
    zero_point: int
    low: int
    high: int
    by_reciprocal: bool

    @property
    def reciprocal(self) -> float:
        return float(1 / np.float32(self.scale))

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if self.by_reciprocal:
            steps = np.rint(inputs[0] * self.reciprocal)
        else:
            steps = round_half_away(inputs[0].astype(np.float64) / self.scale)
        outputs[0][...] = np.fmin(np.fmax(steps + self.zero_point, self.low), self.high)


@dataclass(frozen=True)
class Dequantize(Primitive):
    """output = (input 0 - zero_point) * scale, in float32. The input has 8 or 16 bits."""

    scale: float
    zero_point: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        dequantize(inputs[0], self.scale, self.zero_point, outputs[0])


def quantize(real: Array, scale: ArrayLike, zero_point: ArrayLike, low: int, high: int) -> Array:
    """The formula of `Quantize`, as whole float32 numbers. Scales and zero points broadcast."""
    steps = round_half_away(real / np.asarray(scale, np.float32))
    steps += np.asarray(zero_point, np.float32)
    return np.asarray(np.fmin(np.fmax(steps, low, out=steps), high, out=steps))


def dequantize(stored: Array, scale: ArrayLike, zero_point: ArrayLike, out: Array) -> Array:
    """The formula of `Dequantize`. Scales and zero points broadcast."""
    np.subtract(stored, zero_point, out=out, dtype=np.float32)
    out *= np.asarray(scale, np.float32)
    return out
