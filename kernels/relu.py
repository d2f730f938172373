"""RELU, RELU6, RELU_N1_TO_1 and RELU_0_TO_1: y = clamp(x, low, high).

A quantized x is first requantized to the output's scale and zero point.
"""

from dataclasses import replace

from motelite.kernels.common.checks import quantization_differs
from motelite.kernels.common.elementwise import ElementwiseKernel
from motelite.kernels.common.functions import FloatUnary
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import output_range


class Relu(ElementwiseKernel):
    def __init__(self, activation: str, *more_types: str) -> None:
        self.activation, self.types = activation, ("float32", "int8", "uint8", *more_types)

    def params_for(self, node: Node) -> Primitive:
        x, y = node.inputs[0], node.output
        if x.type == "float32":
            return FloatUnary("clamp", output_range(y, self.activation))

        table = TableBuilder(node)
        if self.activation == "RELU6" and x.type not in node.arithmetic.requantized_relu6_types:
            if quantization_differs(x, y):
                node.warn(f"{node.arithmetic.name} ignores the scale and zero point of {y}")
            table = TableBuilder(replace(node, outputs=(x,)))
        return table.of_source(table.requantize("RELU", self.activation))


KERNELS = {
    "RELU": Relu("RELU", "int16"),
    "RELU6": Relu("RELU6", "int16"),
    "RELU_N1_TO_1": Relu("RELU_N1_TO_1"),
    "RELU_0_TO_1": Relu("RELU_0_TO_1"),
}
