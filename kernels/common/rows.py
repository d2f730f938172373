"""What SOFTMAX and the other ops that work along the last axis share."""

import math
from abc import abstractmethod

from motelite.kernels.common.checks import require, scale_and_zero_point
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Array, TensorSpec


class RowParams(Primitive):
    """Input 0 and output 0 are read as [rows, depth], and the rows are independent."""

    rows: int
    depth: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if self.rows and self.depth:
            self.on_rows(*(array.reshape(self.rows, -1) for array in (*inputs, *outputs)))

    @abstractmethod
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        """`execute`, on arrays that have that shape and are not empty."""


def rows_and_depth(spec: TensorSpec) -> tuple[int, int]:
    require(spec.rank, f"{spec} must have an axis to work along")
    return math.prod(spec.shape[:-1]), spec.shape[-1]


def quantization_mismatch(node: Node, scale: float, zero_point: int) -> str:
    """Says how the output departs from the fixed quantization that a kernel writes, if it does."""
    declared_scale, declared_zero_point = scale_and_zero_point(node.output)
    # Old files write 1/255 for 1/256.
    if math.isclose(declared_scale, scale, rel_tol=0.01) and declared_zero_point == zero_point:
        return ""
    return (
        f"{node.output} must have scale 1/{1 / scale:g} and zero point {zero_point}, "
        f"but has {node.output.quantization}"
    )
