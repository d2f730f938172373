"""Activations and other functions of one value that have a quantized form."""

from dataclasses import dataclass
from functools import partial

from motelite.kernels.checks import QUANTIZED_TYPES, is_quantized, scale_and_zero_point, type_range
from motelite.kernels.function_tables import RealFunction
from motelite.kernels.node import Node
from motelite.kernels.ops.pointwise import quantized_unary
from motelite.kernels.ops.pointwise.base import FLOATS, Pointwise
from motelite.kernels.ops.pointwise.quantized_unary import Rule, tabulate
from motelite.kernels.primitives import Primitive, functions
from motelite.kernels.primitives.elementwise import UNARY_OPERATIONS, FloatUnary
from motelite.kernels.primitives.functions import NamedFunction
from motelite.kernels.primitives.lookup import NonNegativeLookup
from motelite.kernels.requantization import Clamp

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


class Root(Unary):
    """As in the runtimes, a negative quantized input is an error, since no integer is NaN."""

    def lower(self, node: Node) -> Primitive:
        primitive, x = super().lower(node), node.inputs[0]
        if not is_quantized(x) or (zero_point := scale_and_zero_point(x)[1]) == type_range(x)[0]:
            return primitive
        return NonNegativeLookup(primitive, zero_point, str(x))


def relu(activation: str, types: tuple[str, ...], rule: Rule | None = None) -> Unary:
    clamp = Clamp.of(activation)
    rescaling = partial(quantized_unary.relu, activation=activation)
    return Unary("clamp", rule or rescaling, types, clamp.low, clamp.high)


def from_function(function: RealFunction, types: tuple[str, ...]) -> Unary:
    """An op whose quantized form is a table of its float form."""
    rule = partial(quantized_unary.through_float, function=function)
    return Unary(function.__name__, rule, types)


@dataclass
class LeakyRelu(Pointwise):
    alpha: float = 0.0

    types = ("float32", *QUANTIZED_TYPES)

    def lower(self, node: Node) -> Primitive:
        rule = partial(quantized_unary.leaky_relu, alpha=self.alpha)
        return Unary("leaky_relu", rule, self.types, self.alpha).lower(node)


@dataclass
class Gelu(Pointwise):
    approximate: bool = False

    types = ACTIVATION_TYPES

    def lower(self, node: Node) -> Primitive:
        function = functions.approximate_gelu if self.approximate else functions.gelu
        return from_function(function, self.types).lower(node)
