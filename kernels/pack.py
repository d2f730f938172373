"""PACK stacks its inputs along a new axis, and UNPACK takes such a stack apart."""

from motelite.kernels.common.checks import require, resolve_axis
from motelite.kernels.common.data_movement import DataMovement, replace_axis
from motelite.kernels.concatenation import join_moves
from motelite.kernels.kernel import Node
from motelite.kernels.split import split_moves, split_views
from motelite.schema.tensor import TensorSpec


class Pack(DataMovement):
    values_count: int = 0
    axis: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        require(self.values_count > 0, "has no inputs")
        first, *others = node.operands(self.values_count)
        for x in others:
            require(x.shape == first.shape, f"{x} must have the shape of {first}")
        axis = resolve_axis(self.axis, first.rank + 1)
        shape = (*first.shape[:axis], self.values_count, *first.shape[axis:])
        parts = split_views(shape, axis, [1] * self.values_count)
        return self.lower(node, [shape], join_moves(parts))


class Unpack(DataMovement):
    num: int = 0
    axis: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        axis = resolve_axis(self.axis, x.rank)
        count = len(node.results(self.num))
        require(
            x.shape[axis] == count > 0, f"axis {axis} of {x} must have length {count}, and not 0"
        )
        shapes = [replace_axis(x.shape, axis)] * count
        return self.lower(node, shapes, split_moves(split_views(x.shape, axis, [1] * count)))


KERNELS = {"PACK": Pack(), "UNPACK": Unpack()}
