"""Affine quantization, in which real = (quantized - zero_point) * scale."""

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import require, type_range
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.schema.tensor import Array, Quantization, TensorSpec

SUB_BYTE_RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1)}


class Quantize(Primitive, eq=True):
    """AffineQuantize: output = clamp(round(input 0 / scale) + zero_point, low, high).

    The division is in float32, and ties go away from zero. NaN gives `low`.
    """

    scale: float
    zero_point: int
    low: int
    high: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = quantize(inputs[0], self.scale, self.zero_point, self.low, self.high)


class QuantizeFloat64(Primitive, eq=True):
    """LiteRT's optimized `Quantize`, whose scalar loop divides in float64.

    Its vector loop multiplies `by_reciprocal` in float32, and rounds ties to even.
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
            y = np.rint(inputs[0] * self.reciprocal)
        else:
            y = round_half_away(inputs[0].astype(np.float64) / self.scale)
        outputs[0][...] = np.fmin(np.fmax(y + self.zero_point, self.low), self.high)


class Dequantize(Primitive, eq=True):
    """output = (input 0 - zero_point) * scale, in float32. The input has 8 or 16 bits."""

    scale: float
    zero_point: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        dequantize(inputs[0], self.scale, self.zero_point, outputs[0])


def quantize(real: Array, scale: ArrayLike, zero_point: ArrayLike, low: int, high: int) -> Array:
    """The formula of `Quantize`, as whole float32 numbers. Scales and zero points broadcast."""
    y = round_half_away(real / np.asarray(scale, np.float32))
    y += np.asarray(zero_point, np.float32)
    return np.asarray(np.fmin(np.fmax(y, low, out=y), high, out=y))


def dequantize(values: Array, scale: ArrayLike, zero_point: ArrayLike, out: Array) -> Array:
    """The formula of `Dequantize`. Scales and zero points broadcast."""
    np.subtract(values, zero_point, out=out, dtype=np.float32)
    out *= np.asarray(scale, np.float32)
    return out


def quantized_range(spec: TensorSpec) -> tuple[int, int]:
    return SUB_BYTE_RANGES.get(spec.type) or type_range(spec)


def channel_parameters(spec: TensorSpec, quantization: Quantization) -> tuple[Array, Array]:
    """Scales and zero points that broadcast against the tensor."""
    fits = quantization.block_size or quantization.axis >= 0 or not quantization.per_channel
    require(fits, f"{spec} does not fit its {quantization}")
    return quantization.broadcast(spec.shape)
