"""Strided copies (TRANSPOSE, PAD, slices and the like), SELECT and CONCATENATION.

They treat elements as bits, so only an element's width matters.
"""

from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.lookup import ShuffleLookup
from motelite.backends.llvm.routines.simd import bits_type
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.routines.transpose import transpose_call
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import Copy
from motelite.kernels.common.params import Params
from motelite.kernels.concatenation import ConcatenationParams
from motelite.kernels.select import SelectParams
from motelite.schema.tensor import Array


@frozen()
class CopyValues(LoopBody):
    zero_point: int
    registers: int
    cycles = 0.1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, destination = operands
        values = source.load().to(destination.pointer.dtype)
        destination.store(values - self.zero_point if self.zero_point else values)


def convert(source: Operand, destination: Operand, target: Target, zero_point: int = 0) -> Call:
    """destination = source - zero_point, in the destination's type."""
    body = CopyValues(zero_point, registers=8 // np.dtype(destination.dtype).itemsize)
    return body.call([source, destination], target)


def fill(destination: Operand, value: Array, target: Target) -> Call:
    return convert(Operand.of(value, destination.dtype), destination, target)


def fits_64_bits(params: Params, site: Site) -> bool:
    return all(spec.dtype.itemsize <= 8 for spec in site.outputs)


def _can_copy(copy: Copy, site: Site) -> bool:
    """A custom kernel can build any view, so the bounds are checked before code is generated."""
    sources = (*site.inputs, *site.outputs)
    return fits_64_bits(copy, site) and all(
        move.read.shape == move.write.shape
        and sources[move.source].dtype.itemsize == site.outputs[move.target].dtype.itemsize
        and move.read.lies_within(sources[move.source].size)
        and move.write.lies_within(site.outputs[move.target].size)
        for move in copy.moves
    )


def _copy_calls(copy: Copy, site: Site) -> list[Call]:
    calls, sources = [], site.input_slots + site.output_slots
    if copy.fill is not None:
        output = site.outputs[0]
        whole = Operand.of(OUTPUT, bits_type(output), output.size)
        calls.append(fill(whole, np.array(copy.fill, output.dtype, ndmin=1), site.target))
    for move in copy.moves:
        dtype = bits_type(site.outputs[move.target])
        # Writing in order is faster than reading in order.
        order = np.argsort(-np.abs(move.write.strides), kind="stable").tolist()
        read = Operand(sources[move.source], dtype, move.read.transpose(order))
        write = Operand(Slot("output", move.target), dtype, move.write.transpose(order))
        calls.append(transpose_call(read, write, site.target) or convert(read, write, site.target))
    return calls


@frozen()
class Select(LoopBody):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        condition, x, y, output = operands
        output.store(x.load().where(condition.load().compare("!=", 0), y.load()))


def _select_calls(params: SelectParams, site: Site) -> list[Call]:
    dtype = bits_type(site.outputs[0])
    operands = [
        Operand.of(Slot("input", 0), "uint8", *params.condition_shape),
        Operand.of(Slot("input", 1), dtype, *params.x_shape),
        Operand.of(Slot("input", 2), dtype, *params.y_shape),
        Operand.of(OUTPUT, dtype, *site.outputs[0].shape),
    ]
    return [Select().call(operands, site.target)]


def _concatenation_calls(join: ConcatenationParams, site: Site) -> list[Call]:
    calls = _copy_calls(join.join, site)
    for part, table in join.tables:
        values = Operand(OUTPUT, "uint8", part)
        entries = Operand.of(packed(table, "uint8"), "uint8")
        calls.append(ShuffleLookup().call([values, values, entries], site.target))
    return calls


def _can_concatenate(join: ConcatenationParams, site: Site) -> bool:
    output = site.outputs[0]
    fits = all(table.size == 256 and part.lies_within(output.size) for part, table in join.tables)
    return output.type == "uint8" and fits and not join.bounds and _can_copy(join.join, site)


ROUTINES = (
    Routine("strided_copy", Copy, _copy_calls, _can_copy),
    Routine("select", SelectParams, _select_calls, fits_64_bits),
    Routine("concatenation", ConcatenationParams, _concatenation_calls, _can_concatenate),
)
