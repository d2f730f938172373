"""Ops that read a whole tensor in another order, or several times over."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import broadcast_shape, integers_of, require, resolve_axis
from motelite.kernels.node import Node
from motelite.kernels.ops.layout.mover import Mover, extents_of, interleave, require_vector
from motelite.kernels.primitives import Arrays
from motelite.kernels.primitives.copy import View
from motelite.schema.tensor import TensorSpec


def _distinct_axes(spec: TensorSpec, rank: int) -> list[int]:
    require(spec.size <= rank, f"{spec} names more axes than a tensor of rank {rank} has")
    axes = [resolve_axis(axis, rank) for axis in integers_of(spec)]
    require(len(set(axes)) == len(axes), f"{spec} names an axis twice in {axes}")
    return axes


class Transpose(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, order = node.operands(2)
        require_vector(order, x.rank)
        read = View.of(x.shape).transpose(axes := _distinct_axes(order, x.rank))
        if list(axes) == [0, 1] and x.type in node.arithmetic.always_transposes_types:
            node.warn(f"{node.arithmetic.name} swaps the axes of {x}, though they should stay")
            return self.lower_view(node, x.shape, read.transpose((1, 0)))
        return self.lower_view(node, read.shape, read)


class Reverse(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, axes = node.operands(2)
        read = View.of(x.shape)
        for axis in _distinct_axes(axes, x.rank):
            read = read.take(axis, range(x.shape[axis])[::-1])
        return self.lower_view(node, x.shape, read)


@dataclass
class ReverseSequence(Mover):
    """For each index i along `batch_dim`, reverse the first lengths[i] values along `seq_dim`."""

    seq_dim: int = 0
    batch_dim: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, lengths = node.operands(2)
        self.check_types(x, node.output)
        batch, sequence = resolve_axis(self.batch_dim, x.rank), resolve_axis(self.seq_dim, x.rank)
        require(batch != sequence, f"seq_dim and batch_dim are both axis {batch}")
        require_vector(lengths, x.shape[batch])
        node.check_size(TensorSpec("int64", (x.shape[batch], x.shape[sequence])))
        self._axes = batch, sequence
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, result = (np.moveaxis(array, self._axes, (0, 1)) for array in (inputs[0], outputs[0]))
        lengths = inputs[1][:, np.newaxis]
        batches, steps = np.arange(len(x))[:, np.newaxis], np.arange(x.shape[1])
        require(
            ((lengths >= 0) & (lengths <= steps.size)).all(),
            f"a sequence length is outside 0 to {steps.size}",
        )
        result[...] = x[batches, np.where(steps < lengths, lengths - 1 - steps, steps)]


class Tile(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, multiples = node.operands(2)
        require_vector(multiples, x.rank)
        counts = extents_of(node, multiples)
        once = View.of(interleave([1] * x.rank, x.shape))
        shape = (count * extent for count, extent in zip(counts, x.shape, strict=True))
        return self.lower_view(node, shape, once.broadcast_to(interleave(counts, x.shape)))


class BroadcastTo(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, target = node.operands(2)
        shape = extents_of(node, target)
        require(
            broadcast_shape(x, TensorSpec(x.type, shape)) == shape,
            f"{x} does not broadcast to {list(shape)}",
        )
        return self.lower_view(node, shape, View.of(x.shape).broadcast_to(shape))


KERNELS = {
    "BROADCAST_TO": BroadcastTo(),
    "REVERSE_SEQUENCE": ReverseSequence(),
    "REVERSE_V2": Reverse(),
    "TILE": Tile(),
    "TRANSPOSE": Transpose(),
}
