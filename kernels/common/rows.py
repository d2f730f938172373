"""What the ops that work along the last axis ask of their operands."""

import math
from abc import abstractmethod
from dataclasses import dataclass

from motelite.kernels.common.checks import require, scale_and_zero_point
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.node import Node
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class RowParams(Primitive):
    """Input 0 and output 0 are read as [rows, depth], and the rows are independent."""

    rows: int
    depth: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if self.rows and self.depth:
            self.on_rows(*(array.reshape(self.rows, -1) for array in (*inputs, *outputs)))

    @abstractmethod
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None: ...


def rows_and_depth(spec: TensorSpec) -> tuple[int, int]:
    require(spec.rank, f"{spec} must have an axis to work along")
    return math.prod(spec.shape[:-1]), spec.shape[-1]


def require_quantization(
    node: Node, scale: float, zero_point: int, only_warn: bool = False
) -> None:
    """For an op whose integers have one fixed meaning. Old files write 1/255 for 1/256.

    `only_warn` is for the forms that a runtime runs whatever their output declares.
    """
    output = node.output
    declared_scale, declared_zero_point = scale_and_zero_point(output)
    if math.isclose(declared_scale, scale, rel_tol=0.01) and declared_zero_point == zero_point:
        return
    cause = (
        f"{output} must have scale 1/{1 / scale:g} and zero point {zero_point}, "
        f"but has {output.quantization}"
    )
    require(only_warn, cause)
    node.warn(f"{cause}; as in the runtimes, its integers ignore that")
