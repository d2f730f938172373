"""SPLIT and SPLIT_V: cut a tensor into parts along an axis."""

import itertools
from collections.abc import Sequence

from motelite.kernels.common.checks import integer_of, integers_of, require, resolve_axis
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import DataMovement, require_vector
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec


class Split(DataMovement):
    """Cut input 1 into equal parts. The axis is input 0."""

    num_splits: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        position, x = node.operands(2)
        count = _part_count(node, self.num_splits)
        axis = resolve_axis(integer_of(position), x.rank)
        extent, left_over = divmod(x.shape[axis], count)
        require(not left_over, f"axis {axis} of {x} does not divide into {count} equal parts")
        parts = split_views(x.shape, axis, [extent] * count)
        return self.lower(node, [part.shape for part in parts], split_moves(parts, source=1))


class SplitV(DataMovement):
    """Cut into parts of given lengths, of which one may be -1 for whatever is left."""

    num_splits: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, sizes, position = node.operands(3)
        require_vector(sizes, _part_count(node, self.num_splits))
        axis = resolve_axis(integer_of(position), x.rank)
        given = integers_of(sizes)
        rest = x.shape[axis] - sum(size for size in given if size != -1)
        extents = [rest if size == -1 else size for size in given]
        require(
            given.count(-1) <= 1 and min(extents) >= 0 and sum(extents) == x.shape[axis],
            f"axis {axis} of {x} does not divide into parts of {list(given)}",
        )
        parts = split_views(x.shape, axis, extents)
        return self.lower(node, [part.shape for part in parts], split_moves(parts))


def split_views(shape: Shape, axis: int, extents: Sequence[int]) -> list[View]:
    """A tensor cut along an axis into parts of these lengths."""
    whole, edges = View.of(shape), itertools.accumulate(extents, initial=0)
    return [whole.take(axis, range(start, stop)) for start, stop in itertools.pairwise(edges)]


def split_moves(parts: Sequence[View], source: int = 0) -> list[Move]:
    """Moves that fill output i from part i of input `source`."""
    return [Move.gather(part, source, target) for target, part in enumerate(parts)]


def _part_count(node: Node, count: int) -> int:
    require(count > 0, f"asks for {count} parts, but must make at least one")
    return len(node.results(count))


KERNELS = {"SPLIT": Split(), "SPLIT_V": SplitV()}
