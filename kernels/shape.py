"""SHAPE, RANK and BROADCAST_ARGS. The first two are folded into constants at load time."""

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_type, type_range
from motelite.kernels.common.data_movement import MOVABLE_TYPES
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec

_SHAPE_TYPES = ("int32", "int64")


class Shape(Kernel):
    types = MOVABLE_TYPES

    def __init__(self, only_rank: bool = False) -> None:
        self.only_rank = only_rank

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        require_type(node.output, *_SHAPE_TYPES)
        fits = self.only_rank or max(x.shape, default=0) <= type_range(node.output)[1]
        require(fits, f"the shape of {x} overflows {node.output}")
        return [node.output.with_value(x.rank if self.only_rank else x.shape)]


class BroadcastArgs(Kernel):
    """The shape that two shapes broadcast to."""

    types = _SHAPE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        first, second = node.operands(2)
        self.check_types(first, second, node.output)
        require_rank(first, 1)
        require_rank(second, 1)
        return [node.output.with_shape([max(first.size, second.size)])]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        first, second = (
            np.pad(shape, (outputs[0].size - shape.size, 0), constant_values=1) for shape in inputs
        )
        require(
            ((first == second) | (first == 1) | (second == 1)).all(),
            f"the shapes {inputs[0]} and {inputs[1]} do not broadcast together",
        )
        outputs[0][...] = np.where(first == 1, second, first)


KERNELS = {"BROADCAST_ARGS": BroadcastArgs(), "RANK": Shape(only_rank=True), "SHAPE": Shape()}
