"""MAXIMUM and MINIMUM: y = max(x1, x2), or min(x1, x2). The inputs broadcast.

The runtimes compare quantized values as they are, which is right if all share one quantization.
"""

import numpy as np

from motelite.kernels.add import BinaryKernel
from motelite.kernels.common.checks import quantization_differs
from motelite.kernels.common.elementwise import NUMBERS
from motelite.kernels.common.float_fallback import float_fallback
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node


class MaximumMinimumParams(Primitive):
    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (np.maximum if self.largest else np.minimum)(inputs[0], inputs[1], out=outputs[0])


class MaximumMinimum(BinaryKernel):
    types = NUMBERS

    def __init__(self, operation: str) -> None:
        self.operation = operation

    def quantized(self, node: Node) -> Primitive:
        params = MaximumMinimumParams(largest=self.operation == "maximum")
        if quantization_differs(*node.inputs, node.output):
            return float_fallback(self, node) or params
        return params


KERNELS = {"MAXIMUM": MaximumMinimum("maximum"), "MINIMUM": MaximumMinimum("minimum")}
