"""LEAKY_RELU: y = x where x >= 0, and x * alpha elsewhere.

With quantized tensors, each branch is one MultiplyByQuantizedMultiplier, as in PRELU.
"""

from collections.abc import Sequence
from dataclasses import replace

from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import check_elementwise
from motelite.kernels.common.functions import FloatUnary
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow
from motelite.schema.tensor import TensorSpec


class LeakyRelu(Kernel):
    alpha: float = 0.0

    types = ("float32", *QUANTIZED_TYPES)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node = check_elementwise(node, self.types)
        if node.output.type == "float32":
            self.params = FloatUnary("leaky_relu", (self.alpha,))
        elif node.output.type in node.arithmetic.q8_multiplier_types:
            self.params = TableBuilder(node).of_q8_multiplier(self.alpha)
        else:
            table, variant = TableBuilder(node), KernelVariant("LEAKY_RELU", node.output.type)
            scales, sign = [table.input_scale, abs(self.alpha)], -1 if self.alpha < 0 else 1
            leak = node.arithmetic.requantization(
                variant, scales, None, divisors=[table.output_scale]
            )
            leak, identity = guard_overflow(node, leak, table.largest), table.requantize(variant.op)
            self.params = table.of_source(replace(identity, leak=leak, leak_sign=sign))
        return node.outputs


KERNELS = {"LEAKY_RELU": LeakyRelu()}
