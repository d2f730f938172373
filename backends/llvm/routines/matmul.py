"""Products of two matrices that both arrive during the run, so packing is part of the work."""

import math

import numpy as np

from motelite.backends.llvm.routine import MOST_CALLS, OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.moves import convert, fill
from motelite.backends.llvm.routines.tiling import Sums, Tiling
from motelite.backends.llvm.routines.walk import Operand
from motelite.backends.llvm.targets import FLOATS, WORDS, Dot
from motelite.kernels.common.copy import View
from motelite.kernels.common.matmul import MatMul
from motelite.schema.tensor import Array, Shape


def _accepts(product: MatMul, site: Site) -> bool:
    """Centred values must fit in 16 bits, and each pair of matrices is a call."""
    types = (product.input_type, product.weight_type)
    zero_points = (product.input_zero_point, product.weight_zero_point)
    overflows = any(kind == "int16" and zero for kind, zero in zip(types, zero_points, strict=True))
    return not overflows and math.prod(product.output_shape[:-2]) <= MOST_CALLS


def _calls(product: MatMul, site: Site) -> list[Call]:
    # A pair of 16-bit by 16-bit products can overflow the instruction that adds pairs.
    integer_dot = WORDS if product.weight_type == "int16" else site.target.word_dot
    dot, largest = (FLOATS, 0) if product.is_float else (integer_dot, product.largest_sum)
    shape, output_type = (product.rows, product.terms), site.outputs[0].type
    sums = Sums.of_matrix(dot, shape, product.bias, product.output, output_type, largest)
    tiling = Tiling(sums, site.target)
    lefts, staging = _stage_left(product, dot, tiling.overrun, site)
    rights, packing = _pack_right(product, dot, site)

    # Every pair of matrices has the same code and tables.
    first = tiling.call_unpacked(lefts[0], rights[0], OUTPUT)
    calls = [staging, *packing]
    numbers = np.broadcast(_numbered(product.left_batches), _numbered(product.right_batches))
    for batch, (left, right) in enumerate(numbers):
        output = OUTPUT.at(batch * product.rows * product.columns, output_type)
        arguments = [lefts[left], rights[right], *first.arguments[2:-1], output]
        calls.append(first._replace(arguments=arguments))
    return calls


def _stage_left(product: MatMul, dot: Dot, overrun: int, site: Site) -> tuple[list[Slot], Call]:
    """Where each left matrix will be, as [rows, terms], and the call that puts them there."""
    count, size = math.prod(product.left_batches), product.rows * product.terms
    kind = dot.input_type
    staged = site.scratch(count * size + overrun, kind)
    stored = _matrices(count, product.rows, product.terms, product.left_transposed)
    source = Operand(Slot("input", 0), product.input_type, stored)
    destination = Operand(staged, kind, View.of(stored.shape))
    call = convert(source, destination, site.target, product.input_zero_point)
    return [staged.at(number * size, kind) for number in range(count)], call


def _pack_right(product: MatMul, dot: Dot, site: Site) -> tuple[list[Slot], list[Call]]:
    """The same for the right ones, as [steps, columns, terms of a step]."""
    count, kind, target = math.prod(product.right_batches), dot.weight_type, site.target
    step_size = product.columns * dot.terms
    size = -(-product.terms // dot.terms) * step_size
    # Zeros fill the last step, and the lanes that a tile reads beyond the last column.
    total = count * size + target.lanes * dot.terms
    staged = site.scratch(total, kind)
    calls = [fill(Operand(staged, kind, View.of([total])), np.zeros(1, kind), target)]
    stored = _matrices(count, product.terms, product.columns, product.right_transposed)
    for term in range(dot.terms):
        read = stored.take(1, range(term, product.terms, dot.terms))
        source = Operand(Slot("input", 1), product.weight_type, read)
        destination = Operand(staged, kind, View(read.shape, (size, step_size, dot.terms), term))
        calls.append(convert(source, destination, target, product.weight_zero_point))
    return [staged.at(number * size, kind) for number in range(count)], calls


def _matrices(count: int, rows: int, columns: int, transposed: bool) -> View:
    if transposed:
        return View.of((count, columns, rows)).transpose((0, 2, 1))
    return View.of((count, rows, columns))


def _numbered(batches: Shape) -> Array:
    return np.arange(math.prod(batches)).reshape(batches)


ROUTINES = (Routine("matmul_packing", MatMul, _calls, _accepts),)
