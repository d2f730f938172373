"""Ops that make a tensor from a few values: fills, ranges and diagonals."""

import math

import numpy as np

from motelite.kernels.checks import require, require_same_type, require_type, value_of
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.layout.mover import Mover, extents_of, fill_move, stored_zero
from motelite.kernels.primitives import Arrays
from motelite.kernels.primitives.copy import Move, View
from motelite.schema.tensor import Array, Shape, TensorSpec


class Fill(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        dimensions, value = node.operands(2)
        shape = extents_of(node, dimensions)
        return self.lower(node, [shape], [fill_move(shape, value, source=1)])


class ZerosLike(Mover):
    """Stored zeros, whatever the zero point."""

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        return self.lower(node, [x.shape], [], stored_zero(x))


class Range(Kernel):
    """From start up to limit. Each value is the one before plus delta, so float errors add up."""

    types = ("float32", "int32", "int64")

    def configure(self, node: Node) -> list[TensorSpec]:
        operands = node.operands(3)
        require_type(operands[0], *self.types)
        require_same_type(*operands, node.output)
        for operand in operands:
            require(operand.size == 1, f"{operand} must hold one value")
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


class MatrixDiag(Mover):
    """Square matrices of stored zeros, with the last axis of x as their diagonals."""

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        require(x.rank >= 1, f"{x} must not be a scalar")
        shape = (*x.shape, x.shape[-1])
        return self.lower(node, [shape], [Move(View.of(x.shape), _diagonal(shape))], stored_zero(x))


class MatrixSetDiag(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, values = node.operands(2)
        require(x.rank >= 2, f"{x} must have rank 2 or more")
        diagonal = _diagonal(x.shape)
        require(values.shape == diagonal.shape, f"{values} must have shape {list(diagonal.shape)}")
        moves = [Move.whole(x.size), Move(View.of(values.shape), diagonal, source=1)]
        return self.lower(node, [x.shape], moves)


def _diagonal(shape: Shape) -> View:
    """The main diagonals of the matrices in the last two axes."""
    *batches, rows, columns = shape
    return View((*batches, min(rows, columns)), (*View.of(shape).strides[:-2], columns + 1))


KERNELS = {
    "FILL": Fill(),
    "MATRIX_DIAG": MatrixDiag(),
    "MATRIX_SET_DIAG": MatrixSetDiag(),
    "RANGE": Range(),
    "ZEROS_LIKE": ZerosLike(),
}
