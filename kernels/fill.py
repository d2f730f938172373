"""FILL, ZEROS_LIKE and RANGE: the ops that make a tensor from a few values."""

import math

import numpy as np

from motelite.kernels.common.checks import require, require_same_type, require_scalar, value_of
from motelite.kernels.common.data_movement import (
    DataMovement,
    extents_of,
    fill_move,
    quantized_zero,
)
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Array, TensorSpec


class Fill(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        dimensions, value = node.operands(2)
        shape = extents_of(node, dimensions)
        return self.lower(node, [shape], [fill_move(shape, value, source=1)])


class ZerosLike(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        require_same_type(x, node.output)
        return self.lower(node, [x.shape], [], quantized_zero(node, node.output))


class Range(Kernel):
    """From start up to limit. Each value is the one before plus delta, so float errors add up."""

    types = ("float32", "int32", "int64")

    def configure(self, node: Node) -> list[TensorSpec]:
        operands = node.operands(3)
        self.check_types(*operands, node.output)
        require_scalar(*operands)
        count = _step_count(*(value_of(operand).reshape(()) for operand in operands))
        return [node.output.with_shape([count])]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        start, _, delta = inputs
        (result,) = outputs
        result[:1] = start.item()
        result[1:] = delta.item()
        np.cumsum(result, dtype=result.dtype, out=result)


def _step_count(start: Array, limit: Array, delta: Array) -> int:
    never = f"steps of {delta} never lead from {start} to {limit}"
    require((delta > 0 and start <= limit) or (delta < 0 and start >= limit), never)
    if delta.dtype.kind == "i":
        return -((int(start) - int(limit)) // int(delta))
    steps = float((limit - start) / delta)
    require(math.isfinite(steps), never)
    return math.ceil(steps)


KERNELS = {"FILL": Fill(), "RANGE": Range(), "ZEROS_LIKE": ZerosLike()}
