"""GATHER, GATHER_ND, EMBEDDING_LOOKUP, ONE_HOT, RESIZE_NEAREST_NEIGHBOR and DYNAMIC_UPDATE_SLICE.

These index by their data, so every index is checked or clamped before it is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Function
from motelite.backends.llvm.routine import OUTPUT, STATUS, Call, Code, Routine, Site, packed
from motelite.backends.llvm.routines.copy import convert, fits_64_bits
from motelite.backends.llvm.routines.simd import bits_type, fall_back_if, floor_power_of_two
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand, StridedLoop
from motelite.backends.llvm.targets import Target
from motelite.backends.slot import Slot
from motelite.kernels.common.copy import View
from motelite.kernels.gather import GatherParams
from motelite.kernels.one_hot import OneHotParams
from motelite.kernels.rare.dynamic_update_slice import DynamicUpdateSliceParams
from motelite.kernels.resize import ResizeNearestParams
from motelite.schema.tensor import Array, Shape


@dataclass(frozen=True)
class Gather(Code):
    """Arguments: the table, the indices, the output, and STATUS. A tile is a row."""

    index_type: str
    extents: Shape
    count: int
    outer: int
    row_bytes: int

    def emit(self, function: Function, target: Target) -> None:
        dtypes = ("int8", self.index_type, "int8", "uint8")
        table, indices, output, status = function.arguments(*dtypes)
        lanes = floor_power_of_two(min(self.row_bytes, 8 * target.lanes))
        for tile in function.loop(function.start, function.stop):
            row = tile // self.count
            first = (row // self.outer * self.count + tile % self.count) * len(self.extents)
            for axis, extent in enumerate(self.extents):
                index = indices[first + axis].to("int64")
                is_outside = index.to("uint64").compare(">=", extent)
                fall_back_if(status, is_outside)
                row = row * extent + index.like(0).where(is_outside, index)
            source, destination = table + row * self.row_bytes, output + tile * self.row_bytes
            for at in function.overlapping_chunks(self.row_bytes, lanes):
                (destination + at).store((source + at).load(lanes))

    def call(self, batches: int, table: Slot, indices: Slot | Array, output: Slot) -> Call:
        tiles = batches * self.outer * self.count
        cycles = tiles * (6 + self.row_bytes // 16)
        return Call(self, [table, indices, output, STATUS], tiles, cycles)


def _gather_calls(rows: GatherParams, site: Site) -> list[Call]:
    table, indices = Slot("input", rows.table), Slot("input", 1 - rows.table)
    row_bytes = rows.row * site.inputs[table.position].dtype.itemsize
    index_type = site.inputs[indices.position].type
    code = Gather(index_type, rows.extents, rows.count, rows.outer, row_bytes)
    return [code.call(rows.batches, table, indices, OUTPUT)]


def _nearest_calls(resize: ResizeNearestParams, site: Site) -> list[Call]:
    """Gather the columns first, and then whole rows of that result."""
    batches, height, width, channels = site.inputs[0].shape
    widened = site.scratch(resize.widened.nbytes, "uint8")
    pixel_bytes = channels * site.inputs[0].dtype.itemsize
    columns, rows = resize.columns.clip(0, width - 1), resize.rows.clip(0, height - 1)
    across = Gather("int32", (width,), columns.size, batches * height, pixel_bytes)
    down = Gather("int32", (height,), rows.size, batches, columns.size * pixel_bytes)
    return [
        across.call(1, Slot("input"), packed(columns, "int32"), widened),
        down.call(1, widened, packed(rows, "int32"), OUTPUT),
    ]


@dataclass(frozen=True)
class DynamicUpdate(Code):
    """A copy to a dynamic offset. Arguments: the update, the output, and the starts."""

    loop: StridedLoop
    strides: Shape
    max_starts: Shape
    index_type: str

    def emit(self, function: Function, target: Target) -> None:
        update, output, starts = function.arguments(*self.loop.dtypes, self.index_type)
        for axis, stride in enumerate(self.strides):
            output += starts[axis].to("int64").at_least(0).at_most(self.max_starts[axis]) * stride
        self.loop.emit_from([update, output], target)


def _update_calls(update: DynamicUpdateSliceParams, site: Site) -> list[Call]:
    dtype, whole = bits_type(site.outputs[0]), View.of(update.shape)
    copy = convert(Operand(Slot("input"), dtype, whole), Operand(OUTPUT, dtype, whole), site.target)
    box = Operand(OUTPUT, dtype, View(update.update_shape, whole.strides))
    call = convert(Operand.of(Slot("input", 1), dtype, *update.update_shape), box, site.target)
    assert isinstance(call.code, StridedLoop)
    max_starts = tuple(np.subtract(update.shape, update.update_shape).tolist())
    code = DynamicUpdate(call.code, whole.strides, max_starts, site.inputs[2].type)
    return [copy, call._replace(code=code, arguments=[*call.arguments, Slot("input", 2)])]


@dataclass(frozen=True)
class OneHot(LoopBody):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        index, position, on, off = (operand.load() for operand in operands[:4])
        operands[4].store(on.where(index.compare("==", position), off))


def _one_hot_calls(params: OneHotParams, site: Site) -> list[Call]:
    outer, depth, inner = shape = params.outer, params.depth, params.inner
    index_type, dtype = site.inputs[0].type, bits_type(site.outputs[0])
    operands = [
        Operand.broadcast(Slot("input"), index_type, (outer, 1, inner), shape),
        Operand.constant(np.arange(depth).reshape(-1, 1), index_type, shape),
        *(Operand.broadcast(Slot("input", position), dtype, (), shape) for position in (2, 3)),
        Operand.of(OUTPUT, dtype, *shape),
    ]
    return [OneHot().call(operands, site.target)]


ROUTINES = (
    Routine("gather", GatherParams, _gather_calls),
    Routine("resize_nearest_neighbor", ResizeNearestParams, _nearest_calls),
    Routine("dynamic_update_slice", DynamicUpdateSliceParams, _update_calls, fits_64_bits),
    Routine("one_hot", OneHotParams, _one_hot_calls, fits_64_bits),
)
