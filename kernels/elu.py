"""ELU: y = x where x >= 0, and exp(x) - 1 elsewhere. The int8 form is a table of the float one."""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.elementwise import check_elementwise
from motelite.kernels.common.functions import NamedFunction, elu
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.schema.tensor import TensorSpec


class Elu(Kernel):
    types = ("float32", "int8")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node = check_elementwise(node, self.types)
        if node.output.type == "float32":
            self.params = NamedFunction("elu")
        elif node.arithmetic.elu_subtracts_one:
            exp = correctly_rounded(np.exp)
            self.params = TableBuilder(node).of_function(lambda x: np.where(x < 0, exp(x) - 1, x))
        else:
            table = TableBuilder(node)
            self.params = table.of_libm_function(elu, inexact=table.x < 0)
        return node.outputs


KERNELS = {"ELU": Elu()}
