"""EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER and GREATER_EQUAL. The inputs broadcast.

Quantized inputs are compared as real values rounded to 1/256, so close ones count as equal:

    side = MultiplyByQuantizedMultiplier((x - zero_point) << 8, scale)
"""

import math

import numpy as np

from motelite.kernels.common.checks import is_quantized, quantization_differs, scale_and_zero_point
from motelite.kernels.common.elementwise import NUMBERS, ElementwiseKernel
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import copies_bug, expect_fraction


class QuantizedComparison(Primitive):
    operation: str  # It names a NumPy ufunc.
    zero_points: tuple[int, ...]
    rescales: tuple[Requantization | float, ...]  # A scale of 1 or more is applied in float64.

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        sides = []
        for values, zero_point, scale in zip(inputs, self.zero_points, self.rescales, strict=True):
            x = np.subtract(values, zero_point, dtype=np.int64) << 8
            sides.append(np.rint(x * scale) if isinstance(scale, float) else scale(x))
        getattr(np, self.operation)(*sides, out=outputs[0])


class Comparison(ElementwiseKernel):
    arity = 2
    output_types = ("bool",)

    def __init__(self, operation: str) -> None:
        self.operation, self.ordering = operation, operation not in ("equal", "not_equal")
        self.types = NUMBERS if self.ordering else (*NUMBERS, "bool")

    def params_for(self, node: Node) -> Primitive:
        if not any(map(is_quantized, node.inputs)) or self._ignores_scales(node):
            return NamedFunction(self.operation)

        scales, zero_points = zip(*map(scale_and_zero_point, node.inputs), strict=True)
        expect_fraction(node, max(scales))
        warning = "values less than 1/256 apart can count as equal, as in the runtimes"
        if min(scales) < 2**-8 and not copies_bug(node, warning):
            # Scaling both sides by a power of two keeps their order, and resolves every LSB.
            gain = 2.0 ** (-7 - math.frexp(min(scales))[1])
            scales = tuple(scale * gain for scale in scales)
        variant = KernelVariant("COMPARISON", node.inputs[0].type)
        multipliers = tuple(
            node.arithmetic.requantization(variant, [scale], None, divisors=[1])
            if scale < 1
            else scale
            for scale in scales
        )
        return QuantizedComparison(self.operation, zero_points, multipliers)

    def _ignores_scales(self, node: Node) -> bool:
        """LiteRT orders int16 values as they are, which is right if they share one quantization."""
        if not self.ordering or node.inputs[0].type != "int16":
            return False
        warning = "the scales and zero points of its int16 inputs are ignored, as in LiteRT"
        return not quantization_differs(*node.inputs) or copies_bug(node, warning)


_OPS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
KERNELS = {op: Comparison(op.lower()) for op in _OPS}
