"""Float BATCH_MATMUL of two tensors that are not constant, so both are packed in every run."""

import math

import numpy as np

from motelite.backends.llvm.routine import MAX_CALLS, OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.copy import convert, fill
from motelite.backends.llvm.routines.gemm import Gemm, Tiling
from motelite.backends.llvm.routines.strided_loop import Operand
from motelite.backends.llvm.targets import FLOATS
from motelite.kernels.common.copy import View
from motelite.kernels.common.matmul import MatMul
from motelite.schema.tensor import Shape


def _accepts(matmul: MatMul, site: Site) -> bool:
    """Each batch takes one call."""
    return matmul.is_float and math.prod(matmul.output_shape[:-2]) <= MAX_CALLS


def _calls(matmul: MatMul, site: Site) -> list[Call]:
    rows, terms, columns = matmul.rows, matmul.terms, matmul.columns
    gemm = Gemm.of_matrix(FLOATS, (rows, terms), matmul.bias, matmul.output, "float32", 0)
    tiling = Tiling(gemm, site.target)
    left_view = _matrices(matmul.left_batches, rows, terms, matmul.left_transposed)
    right_view = _matrices(matmul.right_batches, terms, columns, matmul.right_transposed)
    lefts, pack_left = _pack(0, left_view, tiling.overrun, site)
    # A tile may read a vector's worth beyond the last column.
    rights, pack_right = _pack(1, right_view, site.target.lanes, site)

    # Every pair of matrices has the same code and tables.
    first = tiling.call_unpacked(lefts[0], rights[0], OUTPUT)
    calls = pack_left + pack_right
    sides = (matmul.left_batches, matmul.right_batches)
    numbers = np.broadcast(*(np.arange(math.prod(side)).reshape(side) for side in sides))
    for batch, (left, right) in enumerate(numbers):
        output = OUTPUT.at(batch * rows * columns, "float32")
        arguments = [lefts[left], rights[right], *first.arguments[2:-1], output]
        calls.append(first._replace(arguments=arguments))
    return calls


def _pack(position: int, matrices: View, padding: int, site: Site) -> tuple[list[Slot], list[Call]]:
    """The address of each matrix in a contiguous copy that zeros follow, and the calls for that."""
    (count, rows, columns), size = matrices.shape, matrices.size
    buffer = site.scratch(size + padding, "float32")
    source = Operand(Slot("input", position), "float32", matrices)
    tail = Operand.of(buffer.at(size, "float32"), "float32", padding)
    calls = [
        convert(source, Operand.of(buffer, "float32", *matrices.shape), site.target),
        fill(tail, np.zeros(1, np.float32), site.target),
    ]
    return [buffer.at(number * rows * columns, "float32") for number in range(count)], calls


def _matrices(batches: Shape, rows: int, columns: int, transposed: bool) -> View:
    count = math.prod(batches)
    if transposed:
        return View.of((count, columns, rows)).transpose((0, 2, 1))
    return View.of((count, rows, columns))


ROUTINES = (Routine("batch_matmul", MatMul, _calls, _accepts),)
