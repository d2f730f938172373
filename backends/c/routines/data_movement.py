"""Strided copies, SELECT and the resizes. Most of them move bytes, and so take any type."""

import math
from collections.abc import Sequence

import numpy as np

from motelite.backends.c.routine import INPUT, OUTPUT, Call, Site, Struct, routine
from motelite.backends.c.routines.structs import (
    broadcast_struct,
    fill_call,
    merged_axes,
    type_name,
    view_struct,
)
from motelite.backends.slot import Slot
from motelite.kernels.common.copy import Copy, Move, View
from motelite.kernels.rare.dynamic_update_slice import DynamicUpdateSliceParams
from motelite.kernels.resize import Bilinear, OptimizedBilinear, ResizeNearestParams
from motelite.kernels.select import SelectParams
from motelite.kernels.slice import DynamicSlice, Slide
from motelite.schema.tensor import Array, Shape


def _copy_struct(move: Move, width: int) -> Struct:
    """The copy in bytes, for elements of `width` bytes."""
    read, write = (
        View((*view.shape, width), (*(step * width for step in view.strides), 1))
        for view in (move.read, move.write)
    )
    axes = merged_axes(read, write)
    size = axes.pop(0)[0] if axes and axes[0][1:] == (1, 1) else 1
    runs, read_stride, write_stride = axes.pop(0) if axes else (1, 0, 0)
    shape, read_strides, write_strides = zip(*reversed(axes or [(1, 0, 0)]), strict=True)
    return Struct(
        "copy_params",
        rows=math.prod(shape),
        runs=runs,
        bytes=size,
        read=view_struct(View(shape, read_strides, move.read.offset * width)),
        write=view_struct(View(shape, write_strides, move.write.offset * width)),
        read_stride=read_stride,
        write_stride=write_stride,
    )


@routine
def _copy(copy: Copy, site: Site) -> list[Call]:
    calls = [] if copy.fill is None else [fill_call(OUTPUT, site.outputs[0], copy.fill)]
    operands = [Slot("input", n) for n in range(len(site.inputs))]
    operands += (Slot("output", n) for n in range(len(site.outputs)))
    for move in copy.moves:
        if 0 not in move.read.shape:
            struct = _copy_struct(move, site.outputs[move.target].dtype.itemsize)
            source, target = operands[move.source], Slot("output", move.target)
            calls.append(Call("strided_copy", copy=struct, source=source, target=target))
    return calls


def _slice_call(move: Move, slides: Sequence[Slide], site: Site, is_update: bool) -> Call:
    """The starts follow the values to copy, which for an update are input 1."""
    width, last = site.outputs[0].dtype.itemsize, 2 if is_update else 1
    axes = [(x.entry, x.stride * width, x.extent, x.span, x.counts_from_end) for x in slides]
    return Call(
        "dynamic_slice",
        copy=_copy_struct(move, width),
        is_update=is_update,
        axes=np.array(axes, np.int32),
        count=len(axes),
        type=type_name(site.inputs[last].type),
        starts=Slot("input", last),
        source=Slot("input", last - 1),
        target=OUTPUT,
    )


@routine
def _dynamic_slice(copy: DynamicSlice, site: Site) -> list[Call]:
    return [_slice_call(Move.gather(copy.read), copy.slides, site, is_update=False)]


@routine
def _dynamic_update_slice(params: DynamicUpdateSliceParams, site: Site) -> list[Call]:
    part, strides = params.update_shape, View.of(params.shape).strides
    slides = [Slide(n, strides[n], params.shape[n], part[n], False) for n in range(len(part))]
    return [
        Call("copy", source=INPUT, target=OUTPUT, bytes=site.outputs[0].nbytes),
        _slice_call(Move(View.of(part), View(part, strides)), slides, site, is_update=True),
    ]


@routine
def _select(params: SelectParams, site: Site) -> list[Call]:
    output = site.outputs[0]
    shapes = {"condition": params.condition_shape, "x": params.x_shape, "y": params.y_shape}
    views = {key: broadcast_struct(shape, output.shape) for key, shape in shapes.items()}
    count, width = output.size, output.dtype.itemsize
    return [Call("select", count=count, width=width, **views, **site.operands(3))]


def _resize_struct(kind: str, shape: Shape, *taps: tuple[Array, Array | None]) -> Struct:
    height, width = (
        Struct(
            "resize_axis",
            input=extent,
            output=pixels.shape[-1],
            pixels=np.clip(pixels, 0, extent - 1).astype(np.int32),
            weights=weights,
        )
        for extent, (pixels, weights) in zip(shape[1:3], taps, strict=True)
    )
    return Struct(
        "resize_params", type=kind, batches=shape[0], channels=shape[3], height=height, width=width
    )


@routine
def _resize_nearest_neighbor(resize: ResizeNearestParams, site: Site) -> list[Call]:
    image = site.inputs[0]
    shape = (*image.shape[:3], image.shape[3] * image.dtype.itemsize)
    struct = _resize_struct(type_name("uint8"), shape, (resize.rows, None), (resize.columns, None))
    return [Call("resize_nearest_neighbor", resize=struct, **site.operands())]


@routine
def _resize_bilinear(resize: Bilinear | OptimizedBilinear, site: Site) -> list[Call]:
    in_floats = resize.sum_type == "float32"
    kind = type_name(resize.input_type, *(["float32"] if in_floats else []))
    weight_type = np.float32 if in_floats else np.int32
    taps = (
        (each.indices, each.weights.astype(weight_type)) for each in (resize.rows, resize.columns)
    )
    struct = _resize_struct(kind, resize.shape, *taps)
    rounding = {"fraction_bits": resize.fraction_bits, "ties_away": resize.ties_away}
    return [Call("resize_bilinear", resize=struct, **rounding, **site.operands())]
