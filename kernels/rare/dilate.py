"""DILATE."""

from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import (
    DataMovement,
    extents_of,
    fill_move,
    require_vector,
)
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec


class Dilate(DataMovement):
    """Spread the values apart along each axis, with input 2 in the gaps."""

    def configure(self, node: Node) -> list[TensorSpec]:
        x, dilations, value = node.operands(3)
        require_vector(dilations, x.rank)
        steps = extents_of(node, dilations)
        require(0 not in steps, f"{dilations} must be positive")
        shape = tuple(
            max((extent - 1) * step + 1, 0) for extent, step in zip(x.shape, steps, strict=True)
        )
        node.check_size(x.with_shape(shape))
        spread = View.of(shape)
        for axis, step in enumerate(steps):
            spread = spread.take(axis, range(0, shape[axis], step))
        moves = [fill_move(shape, value, source=2), Move(View.of(x.shape), spread)]
        return self.lower(node, [shape], moves)


KERNELS = {"DILATE": Dilate()}
