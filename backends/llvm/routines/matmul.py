"""BATCH_MATMUL of two tensors that are not constant, so both are packed in every run."""

import math

import numpy as np

from motelite.backends.llvm.routine import MAX_CALLS, OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.copy import convert, fill
from motelite.backends.llvm.routines.gemm import Gemm, Tiling
from motelite.backends.llvm.routines.strided_loop import Operand
from motelite.backends.llvm.targets import FLOATS, WORDS, Dot
from motelite.kernels.common.copy import View
from motelite.kernels.common.matmul import MatMul


def _accepts(matmul: MatMul, site: Site) -> bool:
    """Values minus their zero point must fit in int16, and each batch takes one call."""
    left_overflows = matmul.input_type == "int16" and matmul.input_zero_point
    right_overflows = matmul.weight_type == "int16" and matmul.weight_zero_point
    batches = math.prod(matmul.output_shape[:-2])
    return batches <= MAX_CALLS and not (left_overflows or right_overflows)


def _calls(matmul: MatMul, site: Site) -> list[Call]:
    # A pair of 16-bit by 16-bit products can overflow the instruction that adds pairs.
    integer_dot = WORDS if matmul.weight_type == "int16" else site.target.word_dot
    dot, largest = (FLOATS, 0) if matmul.is_float else (integer_dot, matmul.largest_sum)
    shape, output_type = (matmul.rows, matmul.terms), site.outputs[0].type
    gemm = Gemm.of_matrix(dot, shape, matmul.bias, matmul.output, output_type, largest)
    tiling = Tiling(gemm, site.target)
    lefts, pack_left = _pack_left(matmul, dot, tiling.overrun, site)
    rights, pack_right = _pack_right(matmul, dot, site)

    # Every pair of matrices has the same code and tables.
    first = tiling.call_unpacked(lefts[0], rights[0], OUTPUT)
    calls = [pack_left, *pack_right]
    sides = (matmul.left_batches, matmul.right_batches)
    numbers = np.broadcast(*(np.arange(math.prod(side)).reshape(side) for side in sides))
    for batch, (left, right) in enumerate(numbers):
        output = OUTPUT.at(batch * matmul.rows * matmul.columns, output_type)
        arguments = [lefts[left], rights[right], *first.arguments[2:-1], output]
        calls.append(first._replace(arguments=arguments))
    return calls


def _pack_left(matmul: MatMul, dot: Dot, overrun: int, site: Site) -> tuple[list[Slot], Call]:
    """The address of each left matrix, packed as [rows, terms], and the call that packs them."""
    count, size = math.prod(matmul.left_batches), matmul.rows * matmul.terms
    dtype = dot.input_type
    buffer = site.scratch(count * size + overrun, dtype)
    matrices = _matrices(count, matmul.rows, matmul.terms, matmul.left_transposed)
    source = Operand(Slot("input", 0), matmul.input_type, matrices)
    destination = Operand.of(buffer, dtype, *matrices.shape)
    call = convert(source, destination, site.target, matmul.input_zero_point)
    return [buffer.at(number * size, dtype) for number in range(count)], call


def _pack_right(matmul: MatMul, dot: Dot, site: Site) -> tuple[list[Slot], list[Call]]:
    """The same for the right matrices, which are packed as [steps, columns, terms of a step]."""
    count, dtype, target = math.prod(matmul.right_batches), dot.weight_type, site.target
    step_size = matmul.columns * dot.terms
    size = -(-matmul.terms // dot.terms) * step_size
    # Zeros fill the last step, and the lanes that a tile reads beyond the last column.
    total = count * size + target.lanes * dot.terms
    buffer = site.scratch(total, dtype)
    calls = [fill(Operand.of(buffer, dtype, total), np.zeros(1, dtype), target)]
    matrices = _matrices(count, matmul.terms, matmul.columns, matmul.right_transposed)
    for term in range(dot.terms):
        read = matrices.take(1, range(term, matmul.terms, dot.terms))
        source = Operand(Slot("input", 1), matmul.weight_type, read)
        destination = Operand(buffer, dtype, View(read.shape, (size, step_size, dot.terms), term))
        calls.append(convert(source, destination, target, matmul.weight_zero_point))
    return [buffer.at(number * size, dtype) for number in range(count)], calls


def _matrices(count: int, rows: int, columns: int, transposed: bool) -> View:
    if transposed:
        return View.of((count, columns, rows)).transpose((0, 2, 1))
    return View.of((count, rows, columns))


ROUTINES = (Routine("batch_matmul", MatMul, _calls, _accepts),)
