"""LEAKY_RELU: y = x where x >= 0, and x * alpha elsewhere.

With quantized tensors, each branch is one MultiplyByQuantizedMultiplier, as in PRELU.
"""

from dataclasses import replace

from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import ElementwiseKernel
from motelite.kernels.common.functions import FloatUnary
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow


class LeakyRelu(ElementwiseKernel):
    alpha: float = 0.0

    types = ("float32", *QUANTIZED_TYPES)

    def params_for(self, node: Node) -> Primitive:
        if node.output.type == "float32":
            return FloatUnary("leaky_relu", (self.alpha,))
        table, variant = TableBuilder(node), KernelVariant("LEAKY_RELU", node.output.type)
        if table.type in node.arithmetic.q8_multiplier_types:
            return table.of_q8_multiplier(self.alpha)
        scales, sign = [table.input_scale, abs(self.alpha)], -1 if self.alpha < 0 else 1
        leak = node.arithmetic.requantization(variant, scales, None, divisors=[table.output_scale])
        leak, identity = guard_overflow(node, leak, table.largest), table.requantize(variant.op)
        return table.of_source(replace(identity, leak=leak, leak_sign=sign))


KERNELS = {"LEAKY_RELU": LeakyRelu()}
