"""Affine quantization, real = (quantized - zero_point) * scale, by fixed scales or row by row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import type_range
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.schema.tensor import Array, TensorSpec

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


class QuantizedRows(NamedTuple):
    """real = scales * centred, where both have the rows' rank."""

    centred: Array  # These are the int8 values less their row's zero point, as int16.
    scales: Array  # They are float32.


def quantize_symmetric(rows: Array) -> QuantizedRows:
    """SymmetricQuantizeFloats: along the last axis, the largest magnitude becomes 127."""
    largest = np.abs(rows).max(axis=-1, keepdims=True, initial=0)
    largest[largest == 0] = 127  # An all-zero row has scale 1.
    return QuantizedRows(_clamp8(round_half_away(rows * (127 / largest)), -127), largest / 127)


def quantize_asymmetric(rows: Array) -> QuantizedRows:
    """AsymmetricQuantizeFloats: along the last axis, the range, with 0 in it, becomes -128..127."""
    low = rows.min(axis=-1, keepdims=True, initial=0)
    high = rows.max(axis=-1, keepdims=True, initial=0)
    all_zero = low == high
    scale = np.where(all_zero, 1, (high - low).astype(np.float64) / 255)
    below, above = -low / scale, high / scale
    # Either end gives the zero point. The one nearer to zero loses less to rounding.
    ideal = np.where(128 + below < 127 + above, below - 128, 127 - above)
    zero_points = _clamp8(round_half_away(np.where(all_zero, 0, ideal)), -128)
    scales = scale.astype(np.float32)
    values = _clamp8(round_half_away(rows * (1 / scales)) + zero_points, -128)
    return QuantizedRows(values - zero_points, scales)


def quantize_qd8(rows: Array) -> QuantizedRows:
    """XNNPACK's form of `quantize_asymmetric`. It is all in float32, and ties go to even."""
    low = rows.min(axis=-1, keepdims=True, initial=0)
    high = rows.max(axis=-1, keepdims=True, initial=0)
    factor = 255 / np.where(low == high, 255, high - low)
    low, high = low * factor, high * factor
    ideal = np.where((low - 128) + (high + 127) > 0, -128 - low, 127 - high)
    zero_points = _clamp8(np.rint(ideal), -128)
    values = _clamp8(np.rint(rows * factor) + zero_points, -128)
    return QuantizedRows(values - zero_points, 1 / factor)


def quantize_rows(rows: Array, asymmetric: bool) -> QuantizedRows:
    return quantize_asymmetric(rows) if asymmetric else quantize_symmetric(rows)


def _clamp8(values: Array, lowest: int) -> Array:
    clamped = np.minimum(np.maximum(values, lowest), 127)
    clamped[np.isnan(clamped)] = 0  # Casting a NaN differs between CPUs.
    return np.asarray(clamped, np.int16)
