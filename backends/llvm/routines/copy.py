"""Strided copies (TRANSPOSE, PAD, slices and the like), SELECT and CONCATENATION.

They treat elements as bits, so only an element's width matters.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.lookup import ShuffleLookup
from motelite.backends.llvm.routines.simd import bits_type
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand, strided_loop
from motelite.backends.llvm.routines.transpose import transpose_call
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import Copy, View
from motelite.kernels.common.params import Params
from motelite.kernels.concatenation import ConcatenationParams
from motelite.kernels.select import SelectParams
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True)
class CopyValues(LoopBody):
    width: int  # of a written element, in bytes
    zero_point: int
    cycles = 0.1

    def lanes(self, target: Target) -> int:
        return max(8 * target.lanes // self.width, target.lanes)

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, destination = operands
        values = source.load().to(destination.pointer.dtype)
        destination.store(values - self.zero_point if self.zero_point else values)


def convert(source: Operand, destination: Operand, target: Target, zero_point: int = 0) -> Call:
    """destination = source - zero_point, in the destination's type."""
    body = CopyValues(np.dtype(destination.dtype).itemsize, zero_point)
    return strided_loop(body, [source, destination], target)


def fill(destination: Operand, value: Array, target: Target) -> Call:
    source = Operand.broadcast(value, destination.dtype, (), destination.view.shape)
    return convert(source, destination, target)


def _operands(site: Site) -> list[tuple[Slot, TensorSpec]]:
    inputs = [(Slot("input", position), spec) for position, spec in enumerate(site.inputs)]
    return inputs + [(Slot("output", position), spec) for position, spec in enumerate(site.outputs)]


def fits_64_bits(params: Params, site: Site) -> bool:
    return all(spec.dtype.itemsize <= 8 for spec in site.outputs)


def _can_copy(copy: Copy, site: Site) -> bool:
    """A custom kernel can build any view, so the bounds are checked before code is generated."""
    sources = [spec for _, spec in _operands(site)]
    return fits_64_bits(copy, site) and all(
        move.read.shape == move.write.shape
        and sources[move.source].dtype.itemsize == site.outputs[move.target].dtype.itemsize
        and move.read.lies_within(sources[move.source].size)
        and move.write.lies_within(site.outputs[move.target].size)
        for move in copy.moves
    )


def _copy_calls(copy: Copy, site: Site) -> list[Call]:
    calls, sources = [], _operands(site)
    if copy.fill is not None:
        output = site.outputs[0]
        whole = Operand(OUTPUT, bits_type(output), View.of([output.size]))
        calls.append(fill(whole, np.array(copy.fill, output.dtype, ndmin=1), site.target))
    for move in copy.moves:
        dtype = bits_type(site.outputs[move.target])
        # Writing in order is faster than reading in order.
        order = sorted(
            range(len(move.write.shape)), key=lambda axis: -abs(move.write.strides[axis])
        )
        read = Operand(sources[move.source][0], dtype, move.read.transpose(order))
        write = Operand(Slot("output", move.target), dtype, move.write.transpose(order))
        calls.append(transpose_call(read, write, site.target) or convert(read, write, site.target))
    return calls


@dataclass(frozen=True)
class Select(LoopBody):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        condition, x, y, output = operands
        output.store(x.load().where(condition.load().compare("!=", 0), y.load()))


def _select_calls(params: SelectParams, site: Site) -> list[Call]:
    output = site.outputs[0]
    dtype = bits_type(output)
    operands = [
        Operand.broadcast(Slot("input", 0), "uint8", params.condition_shape, output.shape),
        Operand.broadcast(Slot("input", 1), dtype, params.x_shape, output.shape),
        Operand.broadcast(Slot("input", 2), dtype, params.y_shape, output.shape),
        Operand(OUTPUT, dtype, View.of(output.shape)),
    ]
    return [strided_loop(Select(), operands, site.target)]


@dataclass(frozen=True)
class ClampInPlace(LoopBody):
    epilogue: Epilogue

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        operands[0].store(self.epilogue.clamp(operands[0].load()))


def _concatenation_calls(join: ConcatenationParams, site: Site) -> list[Call]:
    calls, output = _copy_calls(join.join, site), site.outputs[0]
    for part, table in join.tables:
        values = Operand(OUTPUT, "uint8", part)
        entries = Operand.broadcast(packed(table, "uint8"), "uint8", (), part.shape)
        calls.append(strided_loop(ShuffleLookup(), [values, values, entries], site.target))
    if join.bounds:
        whole = Operand(OUTPUT, output.type, View.of([output.size]))
        calls.append(
            strided_loop(ClampInPlace(Epilogue(output.type, *join.bounds)), [whole], site.target)
        )
    return calls


def _can_concatenate(join: ConcatenationParams, site: Site) -> bool:
    output = site.outputs[0]
    return _can_copy(join.join, site) and all(
        output.type == "uint8" and table.size == 256 and part.lies_within(output.size)
        for part, table in join.tables
    )


ROUTINES = (
    Routine("strided_copy", Copy, _copy_calls, _can_copy),
    Routine("select", SelectParams, _select_calls, fits_64_bits),
    Routine("concatenation", ConcatenationParams, _concatenation_calls, _can_concatenate),
)
