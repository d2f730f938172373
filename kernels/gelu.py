"""GELU."""

from dataclasses import dataclass
from functools import partial

from motelite.kernels.common import functions
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import Pointwise
from motelite.kernels.common.unary import ACTIVATION_TYPES, Unary, through_float
from motelite.kernels.node import Node
from motelite.kernels.quantization.function_tables import RealFunction


def from_function(function: RealFunction, types: tuple[str, ...]) -> Unary:
    """An op whose quantized form is a table of its float form."""
    rule = partial(through_float, function=function)
    return Unary(function.__name__, rule, types)


@dataclass
class Gelu(Pointwise):
    approximate: bool = False

    types = ACTIVATION_TYPES

    def lower(self, node: Node) -> Primitive:
        function = functions.approximate_gelu if self.approximate else functions.gelu
        return from_function(function, self.types).lower(node)


KERNELS = {"GELU": Gelu()}
