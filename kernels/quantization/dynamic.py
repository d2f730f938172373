"""Quantizing rows of floats to int8 during a run, each with a scale of its own."""

from typing import NamedTuple

import numpy as np

from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.schema.tensor import Array


class QuantizedRows(NamedTuple):
    """real = float32 scales * (int8 values - int16 zero_points), each of the rows' rank."""

    values: Array
    scales: Array
    zero_points: Array

    @property
    def centred(self) -> Array:
        """The values less their zero points, as int16."""
        return np.asarray(self.values - self.zero_points)


def quantize_symmetric(rows: Array) -> QuantizedRows:
    """SymmetricQuantizeFloats: along the last axis, the largest magnitude becomes 127."""
    largest = np.abs(rows).max(axis=-1, keepdims=True, initial=0)
    largest[largest == 0] = 127  # An all-zero row has scale 1.
    values = _to_int8(round_half_away(rows * (127 / largest)), -127)
    return QuantizedRows(values, largest / 127, np.zeros(largest.shape, np.int16))


def quantize_asymmetric(rows: Array) -> QuantizedRows:
    """AsymmetricQuantizeFloats: along the last axis, the range, with 0 in it, becomes -128..127."""
    low = rows.min(axis=-1, keepdims=True, initial=0)
    high = rows.max(axis=-1, keepdims=True, initial=0)
    all_zero = low == high
    scale = np.where(all_zero, 1, (high - low).astype(np.float64) / 255)
    below, above = -low / scale, high / scale
    # Either end gives the zero point. The one nearer to zero loses less to rounding.
    ideal = np.where(128 + below < 127 + above, below - 128, 127 - above)
    zero_points = _to_int8(round_half_away(np.where(all_zero, 0, ideal)), -128).astype(np.int16)
    scales = scale.astype(np.float32)
    values = _to_int8(round_half_away(rows * (1 / scales)) + zero_points, -128)
    return QuantizedRows(values, scales, zero_points)


def quantize_rows(rows: Array, asymmetric: bool) -> QuantizedRows:
    return quantize_asymmetric(rows) if asymmetric else quantize_symmetric(rows)


def _to_int8(values: Array, lowest: int) -> Array:
    clamped = np.minimum(np.maximum(values, lowest), 127)
    clamped[np.isnan(clamped)] = 0  # Casting a NaN differs between CPUs.
    return np.asarray(clamped, np.int8)
