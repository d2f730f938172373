"""Interpolation in the runtimes' int16 tables. common/lookup.py makes the tables."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from motelite.schema.tensor import Array

RealFunction = Callable[[Array], Array]

INTERVALS = 512  # A table has one more sample than this.


def correctly_rounded(function: RealFunction) -> RealFunction:
    """`function` evaluated in float64 and rounded to its argument's type.

    Maths libraries disagree on the last bit of a float32 exp or tanh. This is the same everywhere.
    """
    return lambda x: np.asarray(function(x.astype(np.float64))).astype(x.dtype)


def interpolate(table: Array, values: ArrayLike) -> Array:
    """LUTLookup: saturate the values to int16, and interpolate in an `interpolation_table`."""
    positions = np.asarray(values, np.int64) + 2**15
    interval, offset = np.divmod(np.clip(positions, 0, 2**16 - 1), 2**16 // INTERVALS)
    base = table[interval]
    slope = (table[interval + 1] - base).astype(np.int16)
    return np.asarray((base + ((slope * offset + 64) >> 7)).astype(np.int16), np.int64)
