"""BUCKETIZE: how many of the boundaries are at or below each value."""

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.elementwise import check_elementwise
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Array, TensorSpec


class Bucketize(Kernel):
    boundaries: tuple[float, ...] = ()

    types = ("float32", "float64", "int32", "int64")

    def configure(self, node: Node) -> list[TensorSpec]:
        node = check_elementwise(node, self.types, output_types=["int32"])
        # LiteRT compares integers with the boundaries in float32.
        compared_as = np.float64 if node.inputs[0].type == "float64" else np.float32
        self._boundaries: Array = np.array(self.boundaries, compared_as)
        is_sorted = (self._boundaries[:-1] <= self._boundaries[1:]).all()
        require(is_sorted, "its boundaries must be sorted")
        return [node.output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x = inputs[0].astype(self._boundaries.dtype)
        outputs[0][...] = self._boundaries.searchsorted(x, side="right")


KERNELS = {"BUCKETIZE": Bucketize()}
