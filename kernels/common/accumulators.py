"""Bounds on accumulators, which show what type can hold them and whether they overflow."""

import math

import numpy as np

from motelite.schema.tensor import Array


def largest_magnitude(integer_type: str, zero_point: int) -> int:
    """The largest |value - zero_point| of the type."""
    limits = np.iinfo(integer_type)
    return max(int(limits.max) - zero_point, zero_point - int(limits.min))


def exact_sum_type(largest_sum: int) -> str:
    """The fastest type that holds every integer up to `largest_sum`."""
    if largest_sum < 2**24:
        return "float32"
    return "float64" if largest_sum < 2**53 else "int64"


_SLAB_VALUES = 2**18


def slabs(array: Array, values_in_row: int = 0) -> list[slice]:
    """Slices of the first axis, small enough for temporary arrays. There is always one."""
    rows = max(_SLAB_VALUES // (values_in_row or math.prod(array.shape[1:]) or 1), 1)
    return [slice(first, first + rows) for first in range(0, len(array) or 1, rows)]


def magnitude_sums(weights: Array, zero_point: int = 0) -> Array:
    """sum(|weight - zero_point|) for each row of a matrix of integers."""
    parts = (np.subtract(weights[rows], zero_point, dtype=np.int32) for rows in slabs(weights))
    return np.concatenate([np.abs(slab, out=slab).sum(axis=1, dtype=np.int64) for slab in parts])
