"""Quantized functions of one value. Each rule maps every stored input to its stored output."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels import function_tables, transcendental
from motelite.kernels.arithmetic import Arithmetic
from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import require, scale_and_zero_point, type_range
from motelite.kernels.fixed_point import (
    quantize_multiplier,
    rescale,
    round_half_away,
    rounding_high_multiply,
    rounding_shift_right,
    saturating_shift_left,
    wrap_int32,
)
from motelite.kernels.function_tables import RealFunction, correctly_rounded
from motelite.kernels.node import Node
from motelite.kernels.ops.pointwise.base import power_of_two
from motelite.kernels.primitives import functions, lstm_tables
from motelite.kernels.primitives.lookup import (
    Interpolation,
    Lookup,
    LookupSource,
    Rescale,
    Sigmoid16,
    every_value,
)
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class Operands:
    """The input and output of a quantized unary op, each with one scale."""

    input: TensorSpec
    input_scale: float
    input_zero_point: int
    output: TensorSpec
    output_scale: float
    output_zero_point: int
    arithmetic: Arithmetic
    warn: Callable[[str], None]

    @classmethod
    def of(cls, node: Node) -> "Operands":
        x, y, rest = node.inputs[0], node.output, (node.arithmetic, node.warn)
        return cls(x, *scale_and_zero_point(x), y, *scale_and_zero_point(y), *rest)

    def rescale(self, op: str, activation: str = "NONE", form: str = "") -> Rescale:
        family, scales = Family(op, self.input.type, form), [self.input_scale]
        stage = self.arithmetic.requantization(family, scales, self.output, activation)
        return Rescale(self.input_zero_point, stage)

    def real(self, x: Array) -> Array:
        return x.astype(np.float32) * np.float32(self.input_scale)

    def store(self, steps: Array) -> Array:
        """From steps of the output's scale to stored values."""
        return np.asarray(np.clip(steps + self.output_zero_point, *type_range(self.output)))


# A rule's second argument is x: the stored inputs less their zero point, as int64. It gives
# the stored outputs, or a record that computes them.
Rule = Callable[[Operands, Array], Array | LookupSource]


def tabulate(rule: Rule, node: Node) -> Lookup:
    op = Operands.of(node)
    result = rule(op, every_value(op.input.type) - op.input_zero_point)
    if isinstance(result, LookupSource):
        return Lookup.of(result, op.input, op.output)
    return Lookup(result.astype(op.output.dtype))


def relu(op: Operands, x: Array, activation: str) -> Rescale:
    return op.rescale("RELU", activation)


def relu6(op: Operands, x: Array) -> Rescale:
    rescales = op.input.type in op.arithmetic.rescaled_relu6_types
    return relu(op if rescales else replace(op, output=op.input), x, "RELU6")


def absolute(op: Operands, x: Array) -> Rescale:
    return replace(op.rescale("ABS"), absolute=True)


def coarsely_rescaled(op: Operands, x: Array, alpha: float = 1.0) -> Array:
    """By a multiplier with 8 fraction bits, ties upward. Negative values are `alpha` times less."""
    ratio = np.float32(op.input_scale) / np.float32(op.output_scale)
    multipliers = np.rint(256 * np.where(x < 0, ratio * np.float32(alpha), ratio))
    return op.store((x * multipliers.astype(np.int64) + 128) >> 8)


def leaky_relu(op: Operands, x: Array, alpha: float) -> Array | Rescale:
    if op.input.type in op.arithmetic.coarse_multiplier_types:
        return coarsely_rescaled(op, x, alpha)
    family, scales = Family("LEAKY_RELU", op.input.type), [op.input_scale, abs(alpha)]
    leak = op.arithmetic.requantization(family, scales, None, over=[op.output_scale])
    return replace(op.rescale(family.op), leak=leak, leak_sign=-1 if alpha < 0 else 1)


def through_float(op: Operands, x: Array, function: RealFunction) -> Array | LookupSource:
    """Apply a float32 function to each 8-bit value, or to the samples of an int16 table."""
    if op.input.type == "int16":
        require(op.output_zero_point == 0, f"{op.output} must have zero point 0")
        table = function_tables.interpolation_table(
            function, op.input_scale, op.input_zero_point, op.output_scale
        )
        samples = np.linspace(-(2**15), 2**15 - 1, len(table)) - op.input_zero_point
        if ((function(op.real(samples)) > 2**15 * op.output_scale) & (table <= 0)).any():
            op.warn("far beyond the output's range it gives 0 or less, as LiteRT's table does")
        return Interpolation(table)
    steps = function(op.real(x)) * (1 / np.float32(op.output_scale))
    return op.store(round_half_away(np.nan_to_num(steps)))


def through_float_to_even(op: Operands, x: Array, function: RealFunction) -> Array:
    steps = correctly_rounded(function)(op.real(x)) * (1 / np.float32(op.output_scale))
    return np.asarray(np.clip(np.rint(steps + op.output_zero_point), *type_range(op.output)))


def _through_library(op: Operands, x: Array, function: RealFunction, where: Array) -> Array:
    """An 8-bit table, for which the runtimes call a C function that is not correctly rounded."""
    rule = (
        through_float_to_even if op.input.type in op.arithmetic.even_table_types else through_float
    )

    def table(error: float) -> Array:
        factors = (1 + error * where).astype(np.float32)
        return np.asarray(rule(op, x, lambda real: correctly_rounded(function)(real) * factors))

    if (doubtful := x[table(-(2**-22)) != table(2**-22)]).size:
        op.warn(
            f"its result for the stored value {doubtful[0] + op.input_zero_point} is so near a tie "
            "that the runtime's maths library may put it a step away"
        )
    return table(0)


def elu(op: Operands, x: Array) -> Array | LookupSource:
    if op.arithmetic.elu_subtracts_one:
        exponential = correctly_rounded(np.exp)
        return through_float(op, x, lambda real: np.where(real < 0, exponential(real) - 1, real))
    return _through_library(op, x, functions.elu, where=x < 0)


def exp(op: Operands, x: Array) -> Array | LookupSource:
    return through_float(op, x, correctly_rounded(np.exp))


def log(op: Operands, x: Array) -> Array | LookupSource:
    lowest = np.float32(op.output_scale) * (type_range(op.output)[0] - op.output_zero_point)
    logarithm = correctly_rounded(np.log)
    return through_float(op, x, lambda real: np.where(real > 0, logarithm(real), lowest))


def sqrt(op: Operands, x: Array) -> Array:
    return op.store(np.trunc(np.sqrt(op.real(np.maximum(x, 0))) / np.float32(op.output_scale)))


def rsqrt(op: Operands, x: Array) -> Array | LookupSource:
    highest = type_range(op.output)[1]
    if op.input.type == "int16" and op.arithmetic.interpolates_rsqrt:
        at_zero = np.float32(op.output_scale) * highest
        return through_float(op, x, lambda real: np.where(real > 0, 1 / np.sqrt(real), at_zero))
    fraction_bits = 20
    multiplier, shift = transcendental.inverse_sqrt_multiplier(np.maximum(x, 0))
    inverse_root = rescale(1, multiplier, shift + fraction_bits)
    family, over = Family("RSQRT", op.input.type), [math.sqrt(op.input_scale), op.output_scale]
    stage = op.arithmetic.requantization(family, [2.0**-fraction_bits], op.output, over=over)
    return np.where(x > 0, stage(inverse_root), highest)


def logistic(op: Operands, x: Array) -> Array | LookupSource:
    if op.input.type == "int16":
        return _sigmoid16(op, is_tanh=False, snapped=(-12,))
    if op.input.type in op.arithmetic.even_table_types:
        return through_float_to_even(op, x, lambda real: 1 / (1 + np.exp(-real)))
    if op.input.type in op.arithmetic.fixed_point_sigmoid_types and op.output_zero_point == -128:
        return _fixed_point_sigmoid(op, x, transcendental.logistic, 8, -128)
    return through_float(op, x, functions.logistic)


def tanh(op: Operands, x: Array) -> Array | LookupSource:
    if op.input.type == "int16":
        return _sigmoid16(op, is_tanh=True, snapped=(-12, -11))
    if op.input.type in op.arithmetic.fixed_point_sigmoid_types:
        return _fixed_point_sigmoid(op, x, transcendental.tanh, 7, 0)
    return _through_library(op, x, np.tanh, where=x != 0)


def hard_swish(op: Operands, x: Array) -> Array:
    """x * gate in 16-bit fixed point, where the gate rises from 0 at -3 to 1 at 3."""
    fine, fine_scale = x << 7, op.input_scale / 2**7
    multiplier, shift = _short_multiplier(op, fine_scale / (3 / 2**15))
    # The last doubling comes after the product, so that only it can saturate to any effect.
    ramp = rounding_high_multiply(
        saturating_shift_left(fine, max(shift - 1, 0), 16), multiplier, 16
    )
    ramp = saturating_shift_left(ramp, 1, 16) if shift > 0 else _shift_int16(op, ramp, -shift)
    gate = (ramp + 2**15) >> 1
    multiplier, shift = _short_multiplier(op, fine_scale / op.output_scale)
    require(shift <= 0, "the input's scale must be below 128 times the output's")
    gated = gate * rounding_high_multiply(fine, multiplier, 16)
    return op.store(_shift_int16(op, np.sign(gated) * (np.abs(gated) >> 15), -shift))


def _shift_int16(op: Operands, values: Array, shift: int) -> Array:
    """A rounding shift to the right. From 16 on, the runtimes' mask no longer fits in an int16."""
    if shift < 16:
        return rounding_shift_right(values, shift)
    op.warn(f"its scales call for a shift of {shift} bits, which gives 1 or -1 as in the runtimes")
    return np.where(values < 0, -1, 1)


def _short_multiplier(op: Operands, real: float) -> tuple[int, int]:
    require(real < 2**30, "the scales give a multiplier above 2**30, which no runtime can apply")
    if op.input.type in op.arithmetic.float32_hard_swish_types:
        real = float(np.float32(real))
    multiplier, shift = quantize_multiplier(real)
    return min(int(rounding_shift_right(multiplier, 16)), 2**15 - 1), int(shift)


def _fixed_point_sigmoid(
    op: Operands, x: Array, function: Callable[[Array, int], Array], bits: int, zero_point: int
) -> Array:
    """The output has `bits` fraction bits and this zero point, whatever the model declares."""
    integer_bits = 4
    multiplier, shift = quantize_multiplier(op.input_scale * 2 ** (31 - integer_bits))
    radius = math.floor((2**integer_bits - 1) * 2.0 ** (31 - integer_bits - int(shift)))
    fraction = function(rescale(x, multiplier, shift), integer_bits)
    stored = np.clip(rounding_shift_right(fraction, 31 - bits) + zero_point, -128, 127)
    return np.select([x <= -radius, x >= radius], [-128, 127], stored)


def _sigmoid16(op: Operands, is_tanh: bool, snapped: tuple[int, ...]) -> Array | Sigmoid16:
    """Input scales close to 2**`snapped` count as exactly that."""
    require(op.output_zero_point == 0, f"{op.output} must have zero point 0")
    require(power_of_two(op.output_scale) == -15, f"{op.output} must have scale 1/32768")
    exponent = power_of_two(op.input_scale)
    if exponent in snapped and op.arithmetic.series_sigmoids:
        gate = saturating_shift_left(every_value("int16"), int(exponent == -11), 16)
        bits = lstm_tables.GATE_INTEGER_BITS
        table = (
            lstm_tables.tanh_table(False, bits) if is_tanh else lstm_tables.logistic_table(False)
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
