"""Logistic and tanh of every int16, as integer LSTMs compute them. Made once, and shared."""

from functools import cache

import numpy as np

from motelite.kernels.common.lookup import every_value
from motelite.kernels.quantization import function_tables, transcendental
from motelite.schema.tensor import Array

GATE_INTEGER_BITS = 3  # a gate's input is Q3.12
GATE_INPUT_SCALE, GATE_OUTPUT_SCALE = 2.0**-12, 2.0**-15


@cache
def logistic_table(interpolated: bool) -> Array:
    """From Q3.12 to Q0.15."""
    if interpolated:
        return _frozen(function_tables.table_logistic(_table_positions(GATE_INTEGER_BITS)))
    return _frozen(transcendental.logistic(every_value("int16"), GATE_INTEGER_BITS, bits=16))


@cache
def tanh_table(interpolated: bool, integer_bits: int) -> Array:
    """From an int16 with `integer_bits` to Q0.15."""
    if interpolated:
        return _frozen(function_tables.table_tanh(_table_positions(integer_bits)))
    return _frozen(transcendental.tanh(every_value("int16"), integer_bits, bits=16))


def _table_positions(integer_bits: int) -> Array:
    """The interpolated table counts in thirds of 2**-12. Ties round upward."""
    left, right = max(integer_bits - GATE_INTEGER_BITS, 0), max(GATE_INTEGER_BITS - integer_bits, 0)
    return np.asarray(((3 * every_value("int16") << left) + (1 << right >> 1)) >> right)


def _frozen(values: Array) -> Array:
    table = values.astype(np.int16)
    table.flags.writeable = False
    return table
