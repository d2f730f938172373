"""SELECT and SELECT_V2: output = x where the condition is true, and y elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import broadcast_shape, require, require_type
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.node import Node
from motelite.schema.tensor import Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class SelectParams(Params):
    """Each input's shape, padded to the output's rank so that the three broadcast."""

    condition_shape: Shape
    x_shape: Shape
    y_shape: Shape


class SelectV2(DataMovement):
    """`SelectV2()(condition, x, y)` is x where the condition is not zero, and y elsewhere.

    All three broadcast as in NumPy, so a 1-D condition meets the last axis. The condition is bool
    or uint8. x and y have one type, and their stored values are copied unchanged.
    """

    def configure(self, node: Node) -> list[TensorSpec]:
        condition, x, y = node.operands(3)
        require_type(condition, "bool", "uint8")
        self.check_types(node, x, y, node.output)
        if condition.size == x.size == y.size == node.output.size == 1:
            # Converters mix scalars with tensors of one value, so the declared shape is kept.
            operands = [node.output] * 3
        else:
            operands = [self._aligned(condition, x, y), x, y]
        shape = broadcast_shape(*operands)
        self.params: SelectParams = SelectParams(
            *(_with_rank(spec.shape, len(shape)) for spec in operands)
        )
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, (condition, x, y) = self.params, inputs
        is_true = condition.reshape(params.condition_shape).astype(bool, copy=False)
        np.copyto(outputs[0], y.reshape(params.y_shape))
        np.copyto(outputs[0], x.reshape(params.x_shape), where=is_true)

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> list[TensorSpec]:
        rank = max((spec.rank for spec in inputs), default=0)
        return [x.with_shape(_with_rank(x.shape, rank)) for x in inputs[1:2]]

    def _aligned(self, condition: TensorSpec, x: TensorSpec, y: TensorSpec) -> TensorSpec:
        """The condition in the shape in which it broadcasts."""
        return condition


class Select(SelectV2):
    """`Select()(condition, x, y)` is as SelectV2, but x and y have one shape.

    The condition has that shape too, or is a scalar, or is 1-D and picks whole slices along the
    first axis.
    """

    def _aligned(self, condition: TensorSpec, x: TensorSpec, y: TensorSpec) -> TensorSpec:
        require(x.shape == y.shape, f"{y} must have the shape of {x}")
        require(
            condition.shape in (x.shape, (), x.shape[:1]),
            f"{condition} must be a scalar, or match the shape or the first axis of {x}",
        )
        return condition.with_shape(condition.shape + (1,) * (x.rank - condition.rank))


def _with_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


KERNELS = {"SELECT": Select(), "SELECT_V2": SelectV2()}
