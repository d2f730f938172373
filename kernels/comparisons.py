"""EQUAL, LESS and the other four."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from motelite.kernels.common.checks import (
    is_quantized,
    require_same_type,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.common.pointwise import NUMBERS, NumpyOp
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.runtimes.overflow import expect_fraction
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True, eq=False)
class QuantizedComparison(Primitive):
    """Compares real values rounded to 1/256, as the runtimes do, so close ones count as equal."""

    operation: str  # the name of a NumPy ufunc
    zero_points: tuple[int, ...]
    rescales: tuple[Requantization | float, ...]  # a scale of 1 or more is applied in float64

    stage_fields = ("rescales",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        sides = []
        for stored, zero_point, rescale in zip(
            inputs, self.zero_points, self.rescales, strict=True
        ):
            x = np.subtract(stored, zero_point, dtype=np.int64) << 8
            sides.append(np.rint(x * rescale) if isinstance(rescale, float) else rescale(x))
        getattr(np, self.operation)(*sides, out=outputs[0])


class Comparison(NumpyOp):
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
        ask = partial(
            node.arithmetic.requantization, KernelVariant("COMPARISON", node.inputs[0].type)
        )
        rescales = tuple(ask([scale], None, over=[1]) if scale < 1 else scale for scale in scales)
        return QuantizedComparison(self.operation, zero_points, rescales)


KERNELS = {
    "EQUAL": Comparison("equal", ordering=False),
    "NOT_EQUAL": Comparison("not_equal", ordering=False),
    "LESS": Comparison("less"),
    "LESS_EQUAL": Comparison("less_equal"),
    "GREATER": Comparison("greater"),
    "GREATER_EQUAL": Comparison("greater_equal"),
}
