"""DENSIFY. The reader has already expanded a sparse constant, so this op folds away."""

from collections.abc import Sequence

from motelite.kernels.common.checks import require, value_of
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


class Densify(Kernel):
    types = ("float32", "float16", "int8")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (sparse,) = node.operands(1)
        self.check_types(sparse, node.output)
        require(sparse.value is not None, f"{sparse} must be a constant")
        return [node.output.with_value(value_of(sparse))]


KERNELS = {"DENSIFY": Densify()}
