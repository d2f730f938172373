"""SPLIT, SPLIT_V."""

from dataclasses import dataclass, replace

from motelite.kernels.common.checks import integer_of, integers_of, require, resolve_axis
from motelite.kernels.common.data_movement import DataMovement, require_vector
from motelite.kernels.concatenation import part_count, part_views, splitting_copy
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec


@dataclass
class Split(DataMovement):
    """Cut input 1 into equal parts. The axis is input 0."""

    num_splits: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        position, x = node.operands(2)
        count = part_count(node, self.num_splits)
        axis = resolve_axis(integer_of(position), x.rank)
        extent, left_over = divmod(x.shape[axis], count)
        require(not left_over, f"axis {axis} of {x} does not divide into {count} equal parts")
        parts = part_views(x.shape, axis, [extent] * count)
        moves = [replace(move, source=1) for move in splitting_copy(parts)]
        return self.lower(node, [part.shape for part in parts], moves)


@dataclass
class SplitV(DataMovement):
    """Cut into parts of given lengths, of which one may be -1 for whatever is left."""

    num_splits: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, sizes, position = node.operands(3)
        require_vector(sizes, part_count(node, self.num_splits))
        axis = resolve_axis(integer_of(position), x.rank)
        given = integers_of(sizes)
        rest = x.shape[axis] - sum(size for size in given if size != -1)
        extents = [rest if size == -1 else size for size in given]
        require(
            given.count(-1) <= 1 and min(extents) >= 0 and sum(extents) == x.shape[axis],
            f"axis {axis} of {x} does not divide into parts of {list(given)}",
        )
        parts = part_views(x.shape, axis, extents)
        return self.lower(node, [part.shape for part in parts], splitting_copy(parts))


KERNELS = {"SPLIT": Split(), "SPLIT_V": SplitV()}
