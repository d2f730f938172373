"""What the audio front end computes: TFLM's Signal library, and Fourier transforms."""

import numpy as np

from motelite.kernels.fixed_point import INT16_MAX, INT16_MIN
from motelite.schema.tensor import Array

UINT32_MAX = (1 << 32) - 1


def bit_lengths(values: Array) -> Array:
    """`int.bit_length` of each 32-bit value."""
    exponents: Array = np.frexp(values.astype(np.float64))[1]
    return exponents


def saturate_int16(values: Array) -> None:
    np.maximum(values, INT16_MIN, out=values)
    np.minimum(values, INT16_MAX, out=values)
