"""SELECT and SELECT_V2: output = x where the condition is true, and y elsewhere.

The condition is bool or uint8. x and y are copied bit for bit, so float, int8 and int16 tensors
all take the same path. The two ops differ only in how the operands broadcast.
"""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.checks import broadcast_shape, require, require_type
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec


class SelectParams(Params):
    """Each input's shape, padded to the output's rank so that the three broadcast."""

    condition_shape: Shape
    x_shape: Shape
    y_shape: Shape


class SelectV2(DataMovement):
    """`SelectV2()(condition, x, y)` broadcasts as NumPy does, so a vector picks columns.

    >>> SelectV2()([True, False], [[1, 2], [3, 4]], 0).tolist()
    [[1, 0], [3, 0]]
    """

    def configure(self, node: Node) -> list[TensorSpec]:
        condition, x, y = node.operands(3)
        require_type(condition, "bool", "uint8")
        self.check_copy(node, x, y, node.output)
        if condition.size == x.size == y.size == node.output.size == 1:
            # If every operand has one element, the declared shape is kept, as in TFLite.
            operands = [node.output] * 3
        else:
            operands = [self._align(condition, x, y), x, y]
        shape = broadcast_shape(*operands)
        shapes = (_with_rank(spec.shape, len(shape)) for spec in operands)
        self.params: SelectParams = SelectParams(*shapes)
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, (condition, x, y) = self.params, inputs
        is_true = condition.reshape(params.condition_shape).astype(bool, copy=False)
        np.copyto(outputs[0], y.reshape(params.y_shape))
        np.copyto(outputs[0], x.reshape(params.x_shape), where=is_true)

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> list[TensorSpec]:
        rank = max((spec.rank for spec in inputs), default=0)
        return [x.with_shape(_with_rank(x.shape, rank)) for x in inputs[1:2]]

    def _align(self, condition: TensorSpec, x: TensorSpec, y: TensorSpec) -> TensorSpec:
        """The condition in the shape in which it broadcasts."""
        return condition


class Select(SelectV2):
    """`Select()(condition, x, y)` needs x and y of one shape, and a vector picks rows.

    >>> Select()([True, False], [[1, 2], [3, 4]], [[5, 6], [7, 8]]).tolist()
    [[1, 2], [7, 8]]
    """

    def _align(self, condition: TensorSpec, x: TensorSpec, y: TensorSpec) -> TensorSpec:
        require(x.shape == y.shape, f"{y} must have the shape of {x}")
        require(
            condition.shape in (x.shape, (), x.shape[:1]),
            f"{condition} must be a scalar, or match the shape or the first axis of {x}",
        )
        return condition.with_shape(condition.shape + (1,) * (x.rank - condition.rank))


def _with_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


KERNELS = {"SELECT": Select(), "SELECT_V2": SelectV2()}
