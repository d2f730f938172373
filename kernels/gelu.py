"""GELU: y = x * erfc(-x / sqrt(2)) / 2. The quantized forms are tables of the float one.

With `approximate`, y = x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2.
"""

from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import FLOATS, ElementwiseKernel
from motelite.kernels.common.functions import NamedFunction, approximate_gelu, gelu
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node


class Gelu(ElementwiseKernel):
    approximate: bool = False

    types = (*FLOATS, *QUANTIZED_TYPES)

    def params_for(self, node: Node) -> Primitive:
        function = approximate_gelu if self.approximate else gelu
        if node.output.type in FLOATS:
            return NamedFunction(function.__name__)
        return TableBuilder(node).of_function(function)


KERNELS = {"GELU": Gelu()}
