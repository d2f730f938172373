"""PACK, UNPACK."""

from dataclasses import dataclass

from motelite.kernels.common.checks import require, resolve_axis
from motelite.kernels.common.data_movement import DataMovement, replace_axis
from motelite.kernels.concatenation import (
    all_inputs,
    joining_copy,
    part_count,
    part_views,
    splitting_copy,
)
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec


@dataclass
class Pack(DataMovement):
    values_count: int = 0
    axis: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        first, *others = all_inputs(node)
        node.operands(self.values_count)
        for x in others:
            require(x.shape == first.shape, f"{x} must have the shape of {first}")
        axis = resolve_axis(self.axis, first.rank + 1)
        shape = (*first.shape[:axis], self.values_count, *first.shape[axis:])
        return self.lower(
            node, [shape], joining_copy(part_views(shape, axis, [1] * self.values_count))
        )


@dataclass
class Unpack(DataMovement):
    num: int = 0
    axis: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        axis = resolve_axis(self.axis, x.rank)
        count = part_count(node, self.num)
        require(x.shape[axis] == count, f"axis {axis} of {x} must have length {count}")
        shapes = [replace_axis(x.shape, axis)] * count
        return self.lower(node, shapes, splitting_copy(part_views(x.shape, axis, [1] * count)))


KERNELS = {"PACK": Pack(), "UNPACK": Unpack()}
