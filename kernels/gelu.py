"""GELU: y = x * erfc(-x / sqrt(2)) / 2. The quantized forms are tables of the float one.

With `approximate`, y = x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2.
"""

from collections.abc import Sequence

from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import FLOATS, check_elementwise
from motelite.kernels.common.functions import NamedFunction, approximate_gelu, gelu
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


class Gelu(Kernel):
    approximate: bool = False

    types = (*FLOATS, *QUANTIZED_TYPES)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node = check_elementwise(node, self.types)
        function = approximate_gelu if self.approximate else gelu
        if node.output.type in FLOATS:
            self.params = NamedFunction(function.__name__)
        else:
            self.params = TableBuilder(node).of_function(function)
        return node.outputs


KERNELS = {"GELU": Gelu()}
