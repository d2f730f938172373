"""LOGISTIC, TANH."""

import math
from collections.abc import Callable

import numpy as np

from motelite.kernels.common import functions
from motelite.kernels.common.checks import (
    require,
)
from motelite.kernels.common.lookup import (
    LookupSource,
    Sigmoid16,
    every_value,
)
from motelite.kernels.common.pointwise import power_of_two
from motelite.kernels.common.unary import (
    ACTIVATION_TYPES,
    Unary,
    UnaryOperands,
    through_float,
    through_float_to_even,
    through_library,
)
from motelite.kernels.quantization import activation_tables, function_tables, transcendental
from motelite.kernels.quantization.fixed_point import (
    multiply_by_quantized_multiplier,
    quantize_multiplier,
    rounding_divide_by_pot,
    saturating_left_shift,
    wrap_int32,
)
from motelite.schema.tensor import Array


def quantized_logistic(op: UnaryOperands, x: Array) -> Array | LookupSource:
    if op.input.type == "int16":
        return _sigmoid16(op, is_tanh=False, snapped=(-12,))
    if op.input.type in op.arithmetic.even_table_types:
        return through_float_to_even(op, x, lambda real: 1 / (1 + np.exp(-real)))
    if op.input.type in op.arithmetic.fixed_point_sigmoid_types and op.output_zero_point == -128:
        return _fixed_point_sigmoid(op, x, transcendental.logistic, 8, -128)
    return through_float(op, x, functions.logistic)


def quantized_tanh(op: UnaryOperands, x: Array) -> Array | LookupSource:
    if op.input.type == "int16":
        return _sigmoid16(op, is_tanh=True, snapped=(-12, -11))
    if op.input.type in op.arithmetic.fixed_point_sigmoid_types:
        return _fixed_point_sigmoid(op, x, transcendental.tanh, 7, 0)
    return through_library(op, x, np.tanh, where=x != 0)


def _fixed_point_sigmoid(
    op: UnaryOperands, x: Array, function: Callable[[Array, int], Array], bits: int, zero_point: int
) -> Array:
    """The output has `bits` fraction bits and this zero point, whatever the model declares."""
    integer_bits = 4
    multiplier, shift = quantize_multiplier(op.input_scale * 2 ** (31 - integer_bits))
    radius = math.floor((2**integer_bits - 1) * 2.0 ** (31 - integer_bits - int(shift)))
    fraction = function(multiply_by_quantized_multiplier(x, multiplier, shift), integer_bits)
    stored = np.clip(rounding_divide_by_pot(fraction, 31 - bits) + zero_point, -128, 127)
    return np.select([x <= -radius, x >= radius], [-128, 127], stored)


def _sigmoid16(op: UnaryOperands, is_tanh: bool, snapped: tuple[int, ...]) -> Array | Sigmoid16:
    """Input scales close to 2**`snapped` count as exactly that."""
    require(op.output_zero_point == 0, f"{op.output} must have zero point 0")
    require(power_of_two(op.output_scale) == -15, f"{op.output} must have scale 1/32768")
    exponent = power_of_two(op.input_scale)
    if exponent in snapped and op.arithmetic.series_sigmoids:
        gate = saturating_left_shift(every_value("int16"), int(exponent == -11), 16)
        bits = activation_tables.GATE_INTEGER_BITS
        table = (
            activation_tables.tanh_table(False, bits)
            if is_tanh
            else activation_tables.logistic_table(False)
        )
        return np.asarray(table[gate])
    scale = 2.0**exponent if exponent is not None and exponent in snapped else op.input_scale
    real = min(scale * 3 * 4096, 2**31)
    # The multiplier is cut off, not rounded, as soon as it fills 15 bits.
    shift = next((shift for shift in range(31) if real * 2**shift > (2**15 - 1) / 2), 31)
    multiplier, x = int(real * 2**shift), every_value("int16") - op.input_zero_point
    if multiplier < 2**16:
        return Sigmoid16(is_tanh, op.input_zero_point, multiplier, shift)
    op.warn(
        f"its input's scale {op.input_scale:.4g} is 16/3 or more, so inputs beyond "
        f"{2**31 // multiplier} steps from 0 wrap around, as in the runtimes"
    )
    function = function_tables.table_tanh if is_tanh else function_tables.table_logistic
    return function(wrap_int32(x * multiplier))


KERNELS = {
    "LOGISTIC": Unary("logistic", quantized_logistic, ACTIVATION_TYPES),
    "TANH": Unary("tanh", quantized_tanh, ACTIVATION_TYPES),
}
