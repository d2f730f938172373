"""Moving values to or from places that data name. No index is followed before it is checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Function, Pointer
from motelite.backends.llvm.routine import OUTPUT, STATUS, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.lanes import (
    bits_type,
    leave_to_numpy,
    overlapping,
    power_of_two_within,
)
from motelite.backends.llvm.routines.moves import convert, fits_a_lane
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, Walk, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import DynamicSlice, Slide, View
from motelite.kernels.gather import EmbeddingLookupParams, GatherParams
from motelite.kernels.one_hot import OneHotParams
from motelite.kernels.rare.dynamic_update_slice import DynamicUpdateSliceParams
from motelite.kernels.resize import ResizeNearestParams
from motelite.schema.tensor import Shape


@dataclass(frozen=True)
class PickRows(Code):
    """Arguments: the table, the indices, the output, STATUS, then any scales. A tile is a row."""

    index_type: str
    extents: Shape
    count: int
    outer: int
    row_bytes: int
    blocks: int = 0  # of a row, each with its scale; with none, rows are copied

    def emit(self, function: Function, target: Target) -> None:
        kinds = ("int8", self.index_type, "float32" if self.blocks else "int8", "uint8")
        table, indices, output, status = function.arguments(*kinds)
        for tile in function.loop(function.start, function.stop):
            row = tile // self.count
            first = (row // self.outer * self.count + tile % self.count) * len(self.extents)
            for axis, extent in enumerate(self.extents):
                index = indices[first + axis].to("int64")
                is_outside = index.to("uint64").compare(">=", extent)
                leave_to_numpy(status, is_outside)
                row = row * extent + index.like(0).where(is_outside, index)
            source, destination = table + row * self.row_bytes, output + tile * self.row_bytes
            if self.blocks:
                scales = function.arguments(*kinds, "float32")[-1]
                self._scale(source, scales + row * self.blocks, destination, target)
            else:
                lanes = power_of_two_within(min(self.row_bytes, 8 * target.lanes))
                for at in overlapping(function, self.row_bytes, lanes):
                    (destination + at).store((source + at).load(lanes))

    def _scale(self, row: Pointer, scales: Pointer, output: Pointer, target: Target) -> None:
        length = self.row_bytes // self.blocks
        lanes = power_of_two_within(min(length, 2 * target.lanes))
        for block in row.function.loop(0, self.blocks):
            scale = scales[block]
            for offset in overlapping(row.function, length, lanes):
                at = block * length + offset
                (output + at).store((row + at).load(lanes).to("float32") * scale)


def _pick(rows: GatherParams, site: Site, *scales: np.ndarray) -> list[Call]:
    slots = [Slot("input", position) for position in (rows.table, 1 - rows.table)]
    table, indices = (site.inputs[slot.position] for slot in slots)
    row_bytes, blocks = rows.row * table.dtype.itemsize, scales[0].shape[1] if scales else 0
    code = PickRows(indices.type, rows.extents, rows.count, rows.outer, row_bytes, blocks)
    tiles = rows.batches * rows.outer * rows.count
    return [Call(code, [*slots, OUTPUT, STATUS, *scales], tiles, tiles * (6 + row_bytes // 16))]


def _scaled_calls(scaled: EmbeddingLookupParams, site: Site) -> list[Call]:
    return _pick(scaled.rows, site, packed(scaled.scales, "float32"))


def _scales_to_float32(scaled: EmbeddingLookupParams, site: Site) -> bool:
    return site.outputs[0].type == scaled.scales.dtype.name == "float32"


def _nearest_calls(nearest: ResizeNearestParams, site: Site) -> list[Call]:
    """Columns are picked first, and then whole rows of the widened image."""
    batches, height, width, channels = site.inputs[0].shape
    widened = site.scratch(nearest.widened.nbytes, "uint8")
    outer, row_bytes = batches * height, channels * site.inputs[0].dtype.itemsize
    calls = []
    for source, picks, extent, result in (
        (Slot("input"), nearest.columns, width, widened),
        (widened, nearest.rows, height, OUTPUT),
    ):
        code = PickRows("int32", (extent,), picks.size, outer, row_bytes)
        arguments = (source, packed(picks.clip(0, extent - 1), "int32"), result, STATUS)
        tiles = outer * picks.size
        calls.append(Call(code, arguments, tiles, tiles * (6 + row_bytes // 16)))
        outer, row_bytes = batches, picks.size * row_bytes
    return calls


@dataclass(frozen=True)
class SlidWalk(Code):
    """A copy with one side moved along. Arguments: those of the walk, the starts, then STATUS."""

    walk: Walk
    slides: tuple[Slide, ...]
    index_type: str
    is_update: bool  # the written side moves, and a start that does not fit is no error

    def emit(self, function: Function, target: Target) -> None:
        *sides, starts, status = function.arguments(*self.walk.kinds, self.index_type, "uint8")
        for slide in self.slides:
            start = starts[slide.entry].to("int64")
            if slide.counts_from_end:
                start = (start + slide.extent).at_least(0).where(start.compare("<", 0), start)
            inside = start.at_least(0).at_most(slide.extent - slide.span)
            if not self.is_update:
                leave_to_numpy(status, inside.compare("!=", start))
            sides[self.is_update] += inside * slide.stride
        self.walk.emit_from(sides, target)


def _slid(read: View, write: View, slides: Sequence[Slide], site: Site, update: bool) -> Call:
    kind, starts = bits_type(site.outputs[0]), Slot("input", 1 + update)
    source = Operand(Slot("input", int(update)), kind, read)
    call = convert(source, Operand(OUTPUT, kind, write), site.target)
    assert isinstance(call.code, Walk)
    code = SlidWalk(call.code, tuple(slides), site.inputs[starts.position].type, update)
    return call._replace(code=code, arguments=[*call.arguments, starts, STATUS])


def _update_calls(update: DynamicUpdateSliceParams, site: Site) -> list[Call]:
    kind, whole = bits_type(site.outputs[0]), View.of(update.shape)
    copy = convert(Operand(Slot("input"), kind, whole), Operand(OUTPUT, kind, whole), site.target)
    axes = zip(whole.strides, update.shape, update.update_shape, strict=True)
    slides = [Slide(entry, *axis, counts_from_end=False) for entry, axis in enumerate(axes)]
    box = View(update.update_shape, whole.strides)
    return [copy, _slid(View.of(box.shape), box, slides, site, update=True)]


def _can_slide(copy: DynamicSlice, site: Site) -> bool:
    """The view must lie inside the input at both ends of its travel."""
    travel = View(
        (*copy.read.shape, *(slide.extent - slide.span + 1 for slide in copy.slides)),
        (*copy.read.strides, *(slide.stride for slide in copy.slides)),
        copy.read.offset,
    )
    fits = min(travel.shape, default=1) > 0 and travel.lies_within(site.inputs[0].size)
    return fits and fits_a_lane(copy, site) and math.prod(copy.read.shape) == site.outputs[0].size


def _slide_calls(copy: DynamicSlice, site: Site) -> list[Call]:
    return [_slid(copy.read, View.of(copy.read.shape), copy.slides, site, update=False)]


@dataclass(frozen=True)
class Mark(Formula):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        index, position, on, off = (operand.load() for operand in operands[:4])
        operands[4].store(on.where(index.compare("==", position), off))


def _mark_calls(lines: OneHotParams, site: Site) -> list[Call]:
    outer, depth, inner = shape = lines.outer, lines.depth, lines.inner
    index_type, kind = site.inputs[0].type, bits_type(site.outputs[0])
    operands = [
        Operand.broadcast(Slot("input"), index_type, (outer, 1, inner), shape),
        Operand.constant(np.arange(depth).reshape(-1, 1), index_type, shape),
        *(Operand.broadcast(Slot("input", position), kind, (), shape) for position in (2, 3)),
        Operand(OUTPUT, kind, View.of(shape)),
    ]
    return [walk(Mark(), operands, site.target)]


ROUTINES = (
    Routine("pick_rows", GatherParams, _pick),
    Routine("pick_scaled_rows", EmbeddingLookupParams, _scaled_calls, _scales_to_float32),
    Routine("nearest_pixels", ResizeNearestParams, _nearest_calls),
    Routine("sliding_update", DynamicUpdateSliceParams, _update_calls, fits_a_lane),
    Routine("sliding_copy", DynamicSlice, _slide_calls, _can_slide),
    Routine("mark_lines", OneHotParams, _mark_calls, fits_a_lane),
)
