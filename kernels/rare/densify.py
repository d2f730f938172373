"""DENSIFY. The reader has already expanded a sparse constant, so this op folds away."""

from collections.abc import Sequence

from motelite.kernels.common.checks import require, require_same_type, require_type, value_of
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec


class Densify(Kernel):
    types = ("float32", "float16", "int8")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (sparse,) = node.operands(1)
        require_type(sparse, *self.types)
        require_same_type(sparse, node.output)
        require(sparse.value is not None, f"{sparse} must be a constant")
        return [node.output.with_value(value_of(sparse))]


KERNELS = {"DENSIFY": Densify()}
