"""Routines that move or pick values, and so care only for an element's width."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.byte_table import ShuffleTable
from motelite.backends.llvm.routines.finish import Finish
from motelite.backends.llvm.routines.lanes import bits_type
from motelite.backends.llvm.routines.transposes import transposing
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import Copy, View
from motelite.kernels.common.params import Params
from motelite.kernels.concatenation import ConcatenationParams
from motelite.kernels.select import SelectParams
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True)
class Transfer(Formula):
    width: int  # of a written element, in bytes
    less: int
    cycles = 0.1

    def lanes(self, target: Target) -> int:
        return max(8 * target.lanes // self.width, target.lanes)

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, destination = operands
        values = source.load().to(destination.pointer.kind)
        destination.store(values - self.less if self.less else values)


def convert(source: Operand, destination: Operand, target: Target, less: int = 0) -> Call:
    """destination = source - less, in the destination's type."""
    formula = Transfer(np.dtype(destination.kind).itemsize, less)
    return walk(formula, [source, destination], target)


def fill(destination: Operand, value: Array, target: Target) -> Call:
    source = Operand.broadcast(value, destination.kind, (), destination.view.shape)
    return convert(source, destination, target)


def _operands(site: Site) -> list[tuple[Slot, TensorSpec]]:
    inputs = [(Slot("input", position), spec) for position, spec in enumerate(site.inputs)]
    return inputs + [(Slot("output", position), spec) for position, spec in enumerate(site.outputs)]


def fits_a_lane(params: Params, site: Site) -> bool:
    return all(spec.dtype.itemsize <= 8 for spec in site.outputs)


def _can_copy(copy: Copy, site: Site) -> bool:
    """Views are the one thing that any kernel may make up, so their bounds are proved here."""
    sources = [spec for _, spec in _operands(site)]
    return fits_a_lane(copy, site) and all(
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
        kind = bits_type(site.outputs[move.target])
        # Writing in order is faster than reading in order.
        order = sorted(
            range(len(move.write.shape)), key=lambda axis: -abs(move.write.strides[axis])
        )
        read = Operand(sources[move.source][0], kind, move.read.transpose(order))
        write = Operand(Slot("output", move.target), kind, move.write.transpose(order))
        calls.append(transposing(read, write, site.target) or convert(read, write, site.target))
    return calls


@dataclass(frozen=True)
class Choose(Formula):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        condition, x, y, output = operands
        output.store(x.load().where(condition.load().compare("!=", 0), y.load()))


def _select_calls(selection: SelectParams, site: Site) -> list[Call]:
    output = site.outputs[0]
    kind = bits_type(output)
    operands = [
        Operand.broadcast(Slot("input", 0), "uint8", selection.condition_shape, output.shape),
        Operand.broadcast(Slot("input", 1), kind, selection.x_shape, output.shape),
        Operand.broadcast(Slot("input", 2), kind, selection.y_shape, output.shape),
        Operand(OUTPUT, kind, View.of(output.shape)),
    ]
    return [walk(Choose(), operands, site.target)]


@dataclass(frozen=True)
class ClampInPlace(Formula):
    finish: Finish

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        operands[0].store(self.finish.clamp(operands[0].load()))


def _join_calls(join: ConcatenationParams, site: Site) -> list[Call]:
    calls, output = _copy_calls(join.join, site), site.outputs[0]
    for part, table in join.tables:
        values = Operand(OUTPUT, "uint8", part)
        entries = Operand.broadcast(packed(table, "uint8"), "uint8", (), part.shape)
        calls.append(walk(ShuffleTable(), [values, values, entries], site.target))
    if join.bounds:
        whole = Operand(OUTPUT, output.type, View.of([output.size]))
        calls.append(walk(ClampInPlace(Finish(output.type, *join.bounds)), [whole], site.target))
    return calls


def _can_join(join: ConcatenationParams, site: Site) -> bool:
    output = site.outputs[0]
    return _can_copy(join.join, site) and all(
        output.type == "uint8" and table.size == 256 and part.lies_within(output.size)
        for part, table in join.tables
    )


ROUTINES = (
    Routine("strided_copy", Copy, _copy_calls, _can_copy),
    Routine("select_by_width", SelectParams, _select_calls, fits_a_lane),
    Routine("adjusted_join", ConcatenationParams, _join_calls, _can_join),
)
