"""EQUAL, LESS and the other four."""

from collections.abc import Sequence
from functools import partial

from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    is_quantized,
    require_same_type,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.node import Node
from motelite.kernels.ops.faults import expect_fraction
from motelite.kernels.ops.pointwise.base import NUMBERS, Direct
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.elementwise import QuantizedComparison
from motelite.schema.tensor import TensorSpec


class Comparison(Direct):
    def __init__(self, operation: str, ordering: bool = True) -> None:
        super().__init__(operation, NUMBERS if ordering else (*NUMBERS, "bool"), arity=2)
        self.ordering = ordering

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_same_type(*inputs)
        require_type(output, "bool")

    def lower(self, node: Node) -> Primitive:
        # LiteRT orders int16 values as they are stored, whatever their scales.
        as_stored = self.ordering and node.inputs[0].type == "int16"
        if as_stored or not any(map(is_quantized, node.inputs)):
            return super().lower(node)
        scales, zero_points = zip(*map(scale_and_zero_point, node.inputs), strict=True)
        expect_fraction(node, max(scales))
        ask = partial(node.arithmetic.requantization, Family("COMPARISON", node.inputs[0].type))
        rescales = tuple(ask([scale], None, over=[1]) if scale < 1 else scale for scale in scales)
        return QuantizedComparison(self.operation, zero_points, rescales)
