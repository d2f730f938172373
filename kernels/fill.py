"""FILL, ZEROS_LIKE and RANGE: the ops that make a tensor from a few values."""

import math
from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    require,
    require_same_type,
    require_scalar,
    value_of,
)
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import DataMovement, extents_of
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Array, Shape, TensorSpec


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


def fill_move(shape: Shape, value: TensorSpec, source: int) -> Move:
    """A move that fills a whole output with the one element of `value`, which is input `source`."""
    require_scalar(value)
    return Move.gather(View.of(()).broadcast_to(shape), source)


def quantized_zero(node: Node, spec: TensorSpec, correct_types: Sequence[str] = ()) -> Array:
    """One element that is a real zero, which is the zero point.

    A named runtime writes the integer 0 instead, except for `correct_types`.
    """
    zero_point = 0
    if spec.quantization is not None and spec.type in QUANTIZED_TYPES:
        zero_point = int(spec.quantization.zero_points[:1].sum())
    if zero_point and node.arithmetic.copies_bugs and spec.type not in correct_types:
        node.warn(f"{node.arithmetic.name} fills {spec} with 0, not its zero point {zero_point}")
        zero_point = 0
    zero = np.array(zero_point).astype(spec.dtype)
    require(zero == zero_point, f"{spec} has a zero point outside its type")
    return zero


def _step_count(start: Array, limit: Array, delta: Array) -> int:
    never = f"steps of {delta} never lead from {start} to {limit}"
    require((delta > 0 and start <= limit) or (delta < 0 and start >= limit), never)
    if delta.dtype.kind == "i":
        return -((int(start) - int(limit)) // int(delta))
    steps = float((limit - start) / delta)
    require(math.isfinite(steps), never)
    return math.ceil(steps)


KERNELS = {"FILL": Fill(), "RANGE": Range(), "ZEROS_LIKE": ZerosLike()}
