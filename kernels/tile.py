"""TILE and BROADCAST_TO: repeat a tensor, by reading it through strides of 0."""

from collections.abc import Iterable

from motelite.kernels.common.checks import broadcast_shape, require
from motelite.kernels.common.copy import View
from motelite.kernels.common.data_movement import DataMovement, extents_of, require_vector
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec


class Tile(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, multiples = node.operands(2)
        require_vector(multiples, x.rank)
        counts = extents_of(node, multiples)
        once = View.of(interleave([1] * x.rank, x.shape))
        shape = (count * extent for count, extent in zip(counts, x.shape, strict=True))
        return self.lower_view(node, shape, once.broadcast_to(interleave(counts, x.shape)))


class BroadcastTo(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, target = node.operands(2)
        shape = extents_of(node, target)
        require(
            broadcast_shape(x, TensorSpec(x.type, shape)) == shape,
            f"{x} does not broadcast to {list(shape)}",
        )
        return self.lower_view(node, shape, View.of(x.shape).broadcast_to(shape))


def interleave(firsts: Iterable[int], seconds: Iterable[int]) -> Shape:
    return tuple(value for pair in zip(firsts, seconds, strict=True) for value in pair)


KERNELS = {"BROADCAST_TO": BroadcastTo(), "TILE": Tile()}
