"""Strided copies, SELECT and the resizes. Most of them move bytes, and so take any type."""

import math

import numpy as np

from motelite.backends.c.routine import OUTPUT, Call, Site, Struct
from motelite.backends.c.routines.structs import (
    broadcast_struct,
    fill_call,
    merged_axes,
    type_name,
    view_struct,
)
from motelite.backends.slot import Slot
from motelite.kernels.common.copy import Copy, Move, View
from motelite.kernels.resize import Bilinear, OptimizedBilinear, ResizeNearestParams
from motelite.kernels.select import SelectParams
from motelite.kernels.slice import DynamicSlice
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


def _dynamic_slice(copy: DynamicSlice, site: Site) -> list[Call]:
    width = site.outputs[0].dtype.itemsize
    axes = [
        Struct(
            "slice_axis",
            type=type_name(site.inputs[1].type),
            start_index=axis.entry,
            stride=axis.stride * width,
            extent=axis.extent,
            size=axis.span,
            counts_from_end=axis.counts_from_end,
        )
        for axis in copy.slides
    ]
    struct, operands = _copy_struct(Move.gather(copy.read), width), site.operands(2)
    return [Call("dynamic_slice", copy=struct, axes=axes or None, n=len(axes), **operands)]


def _select(params: SelectParams, site: Site) -> list[Call]:
    output = site.outputs[0]
    struct = Struct(
        "select_params",
        count=output.size,
        width=output.dtype.itemsize,
        condition=broadcast_struct(params.condition_shape, output.shape),
        x=broadcast_struct(params.x_shape, output.shape),
        y=broadcast_struct(params.y_shape, output.shape),
    )
    return [Call("select", params=struct, **site.operands(3))]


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


def _resize_nearest_neighbor(resize: ResizeNearestParams, site: Site) -> list[Call]:
    image = site.inputs[0]
    shape = (*image.shape[:3], image.shape[3] * image.dtype.itemsize)
    struct = _resize_struct(type_name("uint8"), shape, (resize.rows, None), (resize.columns, None))
    return [Call("resize_nearest_neighbor", resize=struct, **site.operands())]


def _resize_bilinear(resize: Bilinear, site: Site) -> list[Call]:
    in_floats = resize.sum_type == "float32"
    kind = type_name(resize.input_type, *(["float32"] if in_floats else []))
    weight_type = np.float32 if in_floats else np.int32
    taps = (
        (each.indices, each.weights.astype(weight_type)) for each in (resize.rows, resize.columns)
    )
    struct = _resize_struct(kind, resize.shape, *taps)
    rounding = {"fraction_bits": resize.fraction_bits, "ties_away": resize.ties_away}
    return [Call("resize_bilinear", resize=struct, **rounding, **site.operands())]


ROUTINES = (
    (Copy, _copy),
    (DynamicSlice, _dynamic_slice),
    (SelectParams, _select),
    (ResizeNearestParams, _resize_nearest_neighbor),
    (Bilinear, _resize_bilinear),
    (OptimizedBilinear, _resize_bilinear),
)
