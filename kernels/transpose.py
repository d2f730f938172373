"""TRANSPOSE: axis i of the output is axis perm[i] of the input."""

from motelite.kernels.common.checks import integers_of, require, resolve_axis
from motelite.kernels.common.copy import View
from motelite.kernels.common.data_movement import DataMovement, require_vector
from motelite.kernels.kernel import Node
from motelite.schema.tensor import TensorSpec


class Transpose(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, perm = node.operands(2)
        require_vector(perm, x.rank)
        read = View.of(x.shape).transpose(axes := distinct_axes(perm, x.rank))
        if axes == [0, 1] and x.type in node.arithmetic.always_transposes_types:
            node.warn(f"{node.arithmetic.name} swaps the axes of {x}, though they should stay")
            return self.lower_view(node, x.shape, read.transpose((1, 0)))
        return self.lower_view(node, read.shape, read)


def distinct_axes(spec: TensorSpec, rank: int) -> list[int]:
    require(spec.size <= rank, f"{spec} names more axes than a tensor of rank {rank} has")
    axes = [resolve_axis(axis, rank) for axis in integers_of(spec)]
    require(len(set(axes)) == len(axes), f"{spec} names an axis twice in {axes}")
    return axes


KERNELS = {"TRANSPOSE": Transpose()}
