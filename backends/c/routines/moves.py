"""Copies, selections and resizes. They move bytes, so most take any type."""

import math

import numpy as np

from motelite.backends.c.routine import (
    INPUT,
    OUTPUT,
    SECOND_INPUT,
    CCall,
    CheckedCall,
    CRoutine,
    CSite,
    CSlot,
    Struct,
)
from motelite.backends.c.routines.parts import (
    broadcast_struct,
    fill_call,
    merged_axes,
    type_name,
    view_struct,
)
from motelite.kernels.common.copy import Copy, DynamicSlice, Move, View
from motelite.kernels.resize import Bilinear, OptimizedBilinear, ResizeNearestParams
from motelite.kernels.select import SelectParams
from motelite.schema.tensor import Array, Shape


def move_struct(move: Move, width: int) -> Struct:
    """For values of `width` bytes."""
    read, write = (
        View((*view.shape, width), (*(step * width for step in view.strides), 1))
        for view in (move.read, move.write)
    )
    axes = merged_axes(read, write)
    size = axes.pop(0)[0] if axes and axes[0][1:] == (1, 1) else 1
    runs, read_step, write_step = axes.pop(0) if axes else (1, 0, 0)
    shape, read_steps, write_steps = zip(*reversed(axes or [(1, 0, 0)]), strict=True)
    return Struct(
        "move",
        rows=math.prod(shape),
        runs=runs,
        bytes=size,
        read=view_struct(View(shape, read_steps, move.read.offset * width)),
        write=view_struct(View(shape, write_steps, move.write.offset * width)),
        read_step=read_step,
        write_step=write_step,
    )


def _copy(copy: Copy, site: CSite) -> list[CCall]:
    calls = [] if copy.fill is None else [fill_call(OUTPUT, site.outputs[0], copy.fill)]
    operands = [CSlot("input", n) for n in range(len(site.inputs))]
    operands += (CSlot("output", n) for n in range(len(site.outputs)))
    for move in copy.moves:
        if 0 not in move.read.shape:
            struct = move_struct(move, site.outputs[move.target].dtype.itemsize)
            source, target = operands[move.source], CSlot("output", move.target)
            calls.append(CCall("copy_runs", move=struct, source=source, target=target))
    return calls


def _sliding_copy(copy: DynamicSlice, site: CSite) -> list[CCall]:
    width = site.outputs[0].dtype.itemsize
    slides = [
        Struct(
            "slide",
            type=type_name(site.inputs[1].type),
            entry=slide.entry,
            stride=slide.stride * width,
            extent=slide.extent,
            span=slide.span,
            counts_from_end=slide.counts_from_end,
        )
        for slide in copy.slides
    ]
    call = CheckedCall(
        "copy_box",
        move=move_struct(Move.gather(copy.read), width),
        slides=slides or None,
        count=len(slides),
        source=INPUT,
        starts=SECOND_INPUT,
        target=OUTPUT,
    )
    return [call]


def _select(selection: SelectParams, site: CSite) -> list[CCall]:
    output = site.outputs[0]
    struct = Struct(
        "selection",
        count=output.size,
        width=output.dtype.itemsize,
        condition=broadcast_struct(selection.condition_shape, output.shape),
        x=broadcast_struct(selection.x_shape, output.shape),
        y=broadcast_struct(selection.y_shape, output.shape),
    )
    y = CSlot("input", 2)
    return [CCall("select", selection=struct, condition=INPUT, x=SECOND_INPUT, y=y, output=OUTPUT)]


def _resize_struct(kind: str, shape: Shape, *taps: tuple[Array, Array | None]) -> Struct:
    down, across = (
        Struct(
            "resized_axis",
            input=extent,
            output=pixels.shape[-1],
            pixels=np.clip(pixels, 0, extent - 1).astype(np.int32),
            weights=weights,
        )
        for extent, (pixels, weights) in zip(shape[1:3], taps, strict=True)
    )
    return Struct(
        "resize", type=kind, batches=shape[0], channels=shape[3], down=down, across=across
    )


def _nearest(resize: ResizeNearestParams, site: CSite) -> list[CCall]:
    image = site.inputs[0]
    shape = (*image.shape[:3], image.shape[3] * image.dtype.itemsize)
    struct = _resize_struct(type_name("uint8"), shape, (resize.rows, None), (resize.columns, None))
    return [CCall("nearest_pixels", resize=struct, input=INPUT, output=OUTPUT)]


def _bilinear(resize: Bilinear, site: CSite) -> list[CCall]:
    in_floats = resize.sum_type == "float32"
    kind = type_name(resize.input_type, *(["float32"] if in_floats else []))
    weight_type = np.float32 if in_floats else np.int32
    taps = (
        (each.indices, each.weights.astype(weight_type)) for each in (resize.rows, resize.columns)
    )
    struct = _resize_struct(kind, resize.shape, *taps)
    rounding = {"fraction_bits": resize.fraction_bits, "ties_away": resize.ties_away}
    return [CCall("bilinear", resize=struct, **rounding, input=INPUT, output=OUTPUT)]


ROUTINES = (
    CRoutine(Copy, "moves", _copy),
    CRoutine(DynamicSlice, "moves", _sliding_copy),
    CRoutine(SelectParams, "moves", _select),
    CRoutine(ResizeNearestParams, "resize", _nearest),
    CRoutine(Bilinear, "resize", _bilinear),
    CRoutine(OptimizedBilinear, "resize", _bilinear),
)
