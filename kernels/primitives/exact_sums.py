"""Integer sums held in floats: NumPy multiplies those far faster, and small sums stay exact."""

from functools import lru_cache

import numpy as np


@lru_cache
def largest_magnitude(integer_type: str, zero_point: int) -> int:
    """The largest |value - zero_point| of the type."""
    limits = np.iinfo(integer_type)
    return max(int(limits.max) - zero_point, zero_point - int(limits.min))


def exact_sum_type(largest_sum: int) -> str:
    """The fastest type that holds every integer up to `largest_sum`."""
    if largest_sum < 2**24:
        return "float32"
    return "float64" if largest_sum < 2**53 else "int64"
