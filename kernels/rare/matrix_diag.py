"""MATRIX_DIAG and MATRIX_SET_DIAG: write the main diagonals of a batch of matrices."""

from motelite.kernels.common.checks import require, require_shape
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import DataMovement
from motelite.kernels.fill import quantized_zero
from motelite.kernels.kernel import Node
from motelite.schema.tensor import Shape, TensorSpec


class MatrixDiag(DataMovement):
    """Square matrices of zeros, with the last axis of x as their diagonals."""

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        require(x.rank >= 1, f"{x} must not be a scalar")
        shape = (*x.shape, x.shape[-1])
        move = Move(View.of(x.shape), _diagonal(shape))
        return self.lower(node, [shape], [move], quantized_zero(node, node.output))


class MatrixSetDiag(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, values = node.operands(2)
        require(x.rank >= 2, f"{x} must have rank 2 or more")
        diagonal = _diagonal(x.shape)
        require_shape(values, *diagonal.shape)
        moves = [Move.whole(x.size), Move(View.of(values.shape), diagonal, source=1)]
        return self.lower(node, [x.shape], moves)


def _diagonal(shape: Shape) -> View:
    """The main diagonals of the matrices in the last two axes."""
    *batches, rows, columns = shape
    return View((*batches, min(rows, columns)), (*View.of(shape).strides[:-2], columns + 1))


KERNELS = {"MATRIX_DIAG": MatrixDiag(), "MATRIX_SET_DIAG": MatrixSetDiag()}
