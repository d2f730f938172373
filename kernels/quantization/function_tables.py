"""The int16 functions that the runtimes interpolate from tables, and how they make the tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.schema.tensor import Array

RealFunction = Callable[[Array], Array]

_INTERVALS = 512


def correctly_rounded(function: RealFunction) -> RealFunction:
    """`function` evaluated in float64 and rounded to its argument's type.

    Maths libraries disagree on the last bit of a float32 exp or tanh. This is the same everywhere.
    """
    return lambda x: np.asarray(function(x.astype(np.float64))).astype(x.dtype)


def interpolation_table(
    function: RealFunction,
    input_scale: float,
    input_zero_point: int,
    output_scale: float,
    precision: type[np.floating[Any]] = np.float32,
) -> Array:
    """LUTPopulate for int16: 513 samples of `function`, computed in `precision`."""
    ends = np.array([-(2**15), 2**15 - 1])
    first, last = precision(input_scale) * (ends - input_zero_point).astype(precision)
    lowest, highest = precision(output_scale) * ends.astype(precision)
    step, gain = (last - first) / _INTERVALS, 2**16 / (highest - lowest)
    knots = first + np.arange(_INTERVALS + 1, dtype=precision) * step
    exact = function(knots) * gain
    samples = round_half_away(exact[:-1])
    # Each sample moves by half the error that a straight line makes in the middle of its interval.
    on_line = round_half_away((samples + exact[1:]) / 2)
    on_curve = round_half_away(function(knots[:-1] + step / 2) * gain)
    samples -= round_half_away((on_line - on_curve) / 2)
    table = np.append(samples, round_half_away(function(np.array([last])) * gain))
    # Next to an overflow the correction is not a number, which the runtimes store as 0.
    return np.asarray(np.clip(np.nan_to_num(table), *ends), np.int64)


def interpolate(table: Array, values: ArrayLike) -> Array:
    """LUTLookup: saturate the values to int16, and interpolate in an `interpolation_table`."""
    positions = np.asarray(values, np.int64) + 2**15
    interval, offset = np.divmod(np.clip(positions, 0, 2**16 - 1), 2**16 // _INTERVALS)
    base = table[interval]
    slope = (table[interval + 1] - base).astype(np.int16)
    return np.asarray((base + ((slope * offset + 64) >> 7)).astype(np.int16), np.int64)
