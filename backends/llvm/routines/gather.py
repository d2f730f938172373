"""Ops that index by their data. Every index is checked before it is used.

They are GATHER, GATHER_ND, EMBEDDING_LOOKUP, ONE_HOT, RESIZE_NEAREST_NEIGHBOR,
DYNAMIC_UPDATE_SLICE, and slices whose start is not constant.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Function
from motelite.backends.llvm.routine import (
    OUTPUT,
    STATUS,
    Argument,
    Call,
    Code,
    Routine,
    Site,
    Slot,
    packed,
)
from motelite.backends.llvm.routines.copy import convert, fits_64_bits
from motelite.backends.llvm.routines.simd import (
    bits_type,
    fall_back_if,
    floor_power_of_two,
    overlapping_chunks,
)
from motelite.backends.llvm.routines.strided_loop import (
    Cursor,
    LoopBody,
    Operand,
    StridedLoop,
    strided_loop,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import DynamicSlice, Slide, View
from motelite.kernels.gather import GatherParams
from motelite.kernels.one_hot import OneHotParams
from motelite.kernels.rare.dynamic_update_slice import DynamicUpdateSliceParams
from motelite.kernels.resize import ResizeNearestParams
from motelite.schema.tensor import Shape


@dataclass(frozen=True)
class Gather(Code):
    """Arguments: the table, the indices, the output, and STATUS. A tile is a row."""

    index_type: str
    extents: Shape
    count: int
    outer: int
    row_bytes: int

    def emit(self, function: Function, target: Target) -> None:
        table, indices, output, status = function.arguments(
            "int8", self.index_type, "int8", "uint8"
        )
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
            for at in overlapping_chunks(function, self.row_bytes, lanes):
                (destination + at).store((source + at).load(lanes))

    def call(self, batches: int, table: Slot, indices: Argument, output: Slot) -> Call:
        tiles = batches * self.outer * self.count
        return Call(
            self, [table, indices, output, STATUS], tiles, tiles * (6 + self.row_bytes // 16)
        )


def _gather_calls(rows: GatherParams, site: Site) -> list[Call]:
    table, indices = Slot("input", rows.table), Slot("input", 1 - rows.table)
    row_bytes = rows.row * site.inputs[table.position].dtype.itemsize
    code = Gather(
        site.inputs[indices.position].type, rows.extents, rows.count, rows.outer, row_bytes
    )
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
class DynamicCopy(Code):
    """A copy at a dynamic offset. Arguments: those of the loop, the starts, then STATUS."""

    loop: StridedLoop
    slides: tuple[Slide, ...]
    index_type: str
    is_update: bool  # the offset is in the output, and a start out of range is clamped

    def emit(self, function: Function, target: Target) -> None:
        *sides, starts, status = function.arguments(*self.loop.dtypes, self.index_type, "uint8")
        for slide in self.slides:
            start = starts[slide.entry].to("int64")
            if slide.counts_from_end:
                start = (start + slide.extent).at_least(0).where(start.compare("<", 0), start)
            inside = start.at_least(0).at_most(slide.extent - slide.span)
            if not self.is_update:
                fall_back_if(status, inside.compare("!=", start))
            sides[self.is_update] += inside * slide.stride
        self.loop.emit_from(sides, target)


def _dynamic_copy(
    read: View, write: View, slides: Sequence[Slide], site: Site, update: bool
) -> Call:
    dtype, starts = bits_type(site.outputs[0]), Slot("input", 1 + update)
    source = Operand(Slot("input", int(update)), dtype, read)
    call = convert(source, Operand(OUTPUT, dtype, write), site.target)
    assert isinstance(call.code, StridedLoop)
    code = DynamicCopy(call.code, tuple(slides), site.inputs[starts.position].type, update)
    return call._replace(code=code, arguments=[*call.arguments, starts, STATUS])


def _update_calls(update: DynamicUpdateSliceParams, site: Site) -> list[Call]:
    dtype, whole = bits_type(site.outputs[0]), View.of(update.shape)
    copy = convert(Operand(Slot("input"), dtype, whole), Operand(OUTPUT, dtype, whole), site.target)
    axes = zip(whole.strides, update.shape, update.update_shape, strict=True)
    slides = [Slide(entry, *axis, counts_from_end=False) for entry, axis in enumerate(axes)]
    box = View(update.update_shape, whole.strides)
    return [copy, _dynamic_copy(View.of(box.shape), box, slides, site, update=True)]


def _can_slice(copy: DynamicSlice, site: Site) -> bool:
    """The slice must be in bounds at both its lowest and its highest start."""
    travel = View(
        (*copy.read.shape, *(slide.extent - slide.span + 1 for slide in copy.slides)),
        (*copy.read.strides, *(slide.stride for slide in copy.slides)),
        copy.read.offset,
    )
    fits = min(travel.shape, default=1) > 0 and travel.lies_within(site.inputs[0].size)
    return fits and fits_64_bits(copy, site) and math.prod(copy.read.shape) == site.outputs[0].size


def _slice_calls(copy: DynamicSlice, site: Site) -> list[Call]:
    return [_dynamic_copy(copy.read, View.of(copy.read.shape), copy.slides, site, update=False)]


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
        Operand(OUTPUT, dtype, View.of(shape)),
    ]
    return [strided_loop(OneHot(), operands, site.target)]


ROUTINES = (
    Routine("gather", GatherParams, _gather_calls),
    Routine("resize_nearest_neighbor", ResizeNearestParams, _nearest_calls),
    Routine("dynamic_update_slice", DynamicUpdateSliceParams, _update_calls, fits_64_bits),
    Routine("dynamic_slice", DynamicSlice, _slice_calls, _can_slice),
    Routine("one_hot", OneHotParams, _one_hot_calls, fits_64_bits),
)
