"""Activations and other functions of one value that have a quantized form."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    is_quantized,
    require,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.common.elementwise import UNARY_OPERATIONS, FloatUnary
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.lookup import Interpolation, Lookup, LookupSource, Rescale, every_value
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import FLOATS, Pointwise
from motelite.kernels.node import Node
from motelite.kernels.quantization import function_tables
from motelite.kernels.quantization.fixed_point import (
    round_half_away,
)
from motelite.kernels.quantization.function_tables import RealFunction, correctly_rounded
from motelite.kernels.runtimes import Arithmetic
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class UnaryOperands:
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
    def of(cls, node: Node) -> "UnaryOperands":
        x, y, rest = node.inputs[0], node.output, (node.arithmetic, node.warn)
        return cls(x, *scale_and_zero_point(x), y, *scale_and_zero_point(y), *rest)

    def rescale(self, op: str, activation: str = "NONE", form: str = "") -> Rescale:
        family, scales = KernelVariant(op, self.input.type, form), [self.input_scale]
        stage = self.arithmetic.requantization(family, scales, self.output, activation)
        return Rescale(self.input_zero_point, stage)

    def real(self, x: Array) -> Array:
        return x.astype(np.float32) * np.float32(self.input_scale)

    def store(self, steps: Array) -> Array:
        """From steps of the output's scale to stored values."""
        return np.asarray(np.clip(steps + self.output_zero_point, *type_range(self.output)))


# A rule's second argument is x: the stored inputs less their zero point, as int64. It gives
# the stored outputs, or a record that computes them.
Rule = Callable[[UnaryOperands, Array], Array | LookupSource]


def tabulate(rule: Rule, node: Node) -> Lookup:
    op = UnaryOperands.of(node)
    result = rule(op, every_value(op.input.type) - op.input_zero_point)
    if isinstance(result, LookupSource):
        return Lookup.of(result, op.input, op.output)
    return Lookup(result.astype(op.output.dtype))


def coarsely_rescaled(op: UnaryOperands, x: Array, alpha: float = 1.0) -> Array:
    """By a multiplier with 8 fraction bits, ties upward. Negative values are `alpha` times less."""
    ratio = np.float32(op.input_scale) / np.float32(op.output_scale)
    multipliers = np.rint(256 * np.where(x < 0, ratio * np.float32(alpha), ratio))
    return op.store((x * multipliers.astype(np.int64) + 128) >> 8)


def through_float(op: UnaryOperands, x: Array, function: RealFunction) -> Array | LookupSource:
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


def through_float_to_even(op: UnaryOperands, x: Array, function: RealFunction) -> Array:
    steps = correctly_rounded(function)(op.real(x)) * (1 / np.float32(op.output_scale))
    return np.asarray(np.clip(np.rint(steps + op.output_zero_point), *type_range(op.output)))


def through_library(op: UnaryOperands, x: Array, function: RealFunction, where: Array) -> Array:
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


ACTIVATION_TYPES = (*FLOATS, *QUANTIZED_TYPES)


class Unary(Pointwise):
    """A named operation on plain numbers, and a table made by `rule` for quantized values.

    With no rule, the operation works on the stored values.
    """

    def __init__(
        self, operation: str, rule: Rule | None, types: tuple[str, ...], *parameters: float
    ) -> None:
        self.operation, self.rule, self.types, self.parameters = operation, rule, types, parameters

    def lower(self, node: Node) -> Primitive:
        x = node.inputs[0]
        # An op that takes int32 takes narrower plain integers too. Other ops need a scale.
        needs_scale = x.type in QUANTIZED_TYPES and "int32" not in self.types
        if self.rule and (needs_scale or is_quantized(x)):
            return tabulate(self.rule, node)
        is_common = x.type == "float32" and self.operation in UNARY_OPERATIONS
        return (FloatUnary if is_common else NamedFunction)(self.operation, self.parameters)
