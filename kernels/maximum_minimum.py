"""MAXIMUM and MINIMUM: y = max(x1, x2), or min(x1, x2). The inputs broadcast.

The runtimes compare quantized values as they are, which is right if all share one quantization.
"""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.add import unquantized_binary
from motelite.kernels.common.checks import quantization_differs
from motelite.kernels.common.elementwise import NUMBERS, check_elementwise, has_quantized_operand
from motelite.kernels.common.float_fallback import float_fallback
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


class MaximumMinimumParams(Primitive):
    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (np.maximum if self.largest else np.minimum)(inputs[0], inputs[1], out=outputs[0])


class MaximumMinimum(Kernel):
    types = NUMBERS

    def __init__(self, operation: str) -> None:
        self.operation = operation

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node = check_elementwise(node, self.types, arity=2)
        if not has_quantized_operand(node):
            self.params = unquantized_binary(node, self.operation)
        else:
            self.params = MaximumMinimumParams(largest=self.operation == "maximum")
            if quantization_differs(*node.inputs, node.output):
                self.params = float_fallback(self, node) or self.params
        return node.outputs


KERNELS = {"MAXIMUM": MaximumMinimum("maximum"), "MINIMUM": MaximumMinimum("minimum")}
