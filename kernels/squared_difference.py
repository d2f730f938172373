"""SQUARED_DIFFERENCE: y = (x1 - x2)**2. The inputs broadcast.

Quantized inputs are subtracted as in SUB, with a left shift of 7, or of 0 for int16. Then:

    y = MultiplyByQuantizedMultiplier(difference**2, (common / 2**left_shift)**2 / output_scale)
"""

from motelite.kernels.add import BinaryKernel, QuantizedAdd, add_params
from motelite.kernels.common.elementwise import scales_and_zero_points
from motelite.kernels.common.params import Accumulation, Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow
from motelite.schema.tensor import Array


class QuantizedSquaredDifference(Accumulation):
    difference: QuantizedAdd  # Only its accumulators are used.

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        values = self.difference.accumulate(inputs, scratch)
        values *= values
        return values


class SquaredDifference(BinaryKernel):
    types = ("float32", "int8", "int16", "int32")
    operation = "squared_difference"

    def quantized(self, node: Node) -> Primitive:
        (*scales, _), _ = scales_and_zero_points(node)
        left_shift = 0 if node.output.type == "int16" else 7
        lsb = 2 * max(scales) / 2**left_shift
        variant = KernelVariant("SQUARED_DIFFERENCE", node.output.type, "output")
        output = node.arithmetic.requantization(variant, [lsb, lsb], node.output)
        output = guard_overflow(node, output, largest=2**30)
        difference = add_params(node, variant.op, "input", scales, left_shift, output)
        return QuantizedSquaredDifference(output, difference)


KERNELS = {"SQUARED_DIFFERENCE": SquaredDifference()}
