"""The structs that many kernels share: types, views, operands, windows and output stages."""

import math
from collections.abc import Sequence

import numpy as np

from motelite.backends.c.routine import Call, Site, Struct, Value
from motelite.backends.slot import Slot
from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import View
from motelite.kernels.common.window import Window
from motelite.kernels.quantization.requantization import (
    Clamp,
    OutputStage,
    Requantization,
    Rounding,
)
from motelite.schema.tensor import Array, Shape, TensorSpec

_TYPES = ("bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "float32")
NO_STAGE = Requantization.of(1.0, Rounding.DOUBLE)  # This fills a member that is never read.


def type_name(element_type: str, *allowed: str) -> str:
    require(element_type in (allowed or _TYPES), f"has no C kernel for {element_type}")
    return f"MOTE_{element_type.upper()}"


def fill_call(target: Slot, spec: TensorSpec, value: Array | int) -> Call:
    content = np.frombuffer(np.asarray(value, spec.dtype).tobytes(), np.uint8)
    return Call("fill", value=content, width=len(content), target=target, count=spec.size)


def merged_axes(*views: View) -> list[tuple[int, ...]]:
    """(size, each view's stride) per axis, innermost first, with contiguous axes merged."""
    axes: list[tuple[int, ...]] = []
    unmerged = list(zip(views[0].shape, *(view.strides for view in views), strict=True))
    for extent, *strides in reversed(unmerged):
        if axes and strides == [axes[-1][0] * stride for stride in axes[-1][1:]]:
            axes[-1] = (extent * axes[-1][0], *axes[-1][1:])
        elif extent != 1:
            axes.append((extent, *strides))
    return axes


def view_struct(view: View) -> Struct:
    *inner, (_, outer_stride) = (0 not in view.shape and merged_axes(view)) or [(1, 0)]
    return Struct(
        "view",
        offset=view.offset,
        inner_axes=len(inner),
        axes=np.array(inner, np.int32) if inner else None,
        outer_stride=outer_stride,
    )


def broadcast_struct(shape: Shape, to: Shape) -> Struct:
    return view_struct(View.of(shape).broadcast_to(to))


def unary_call(function: str, site: Site, **args: Value) -> list[Call]:
    """The kernel works on elements, or on rows along the last axis, and may work in place."""
    output = site.outputs[0]
    params = Struct(
        "unary_params",
        count=output.size,
        depth=math.prod(output.shape[-1:]),
        input_type=type_name(site.inputs[0].type),
        output_type=type_name(output.type),
    )
    site.work_in_place(0)
    return [Call(function, params=params, **args, **site.operands())]


def binary_struct(
    inputs: Sequence[TensorSpec], zero_points: Sequence[int], output: TensorSpec, *allowed: str
) -> Struct:
    first, second = (
        Struct(
            "operand",
            type=type_name(spec.dtype.name, *allowed),
            zero_point=zero_point,
            view=broadcast_struct(spec.shape, output.shape),
        )
        for spec, zero_point in zip(inputs, zero_points, strict=True)
    )
    count, result = output.size, type_name(output.type)
    return Struct("binary_params", count=count, first=first, second=second, output_type=result)


def window_struct(window: Window, batches: int, channels: int, site: Site) -> Struct:
    require(len(window.input) == 2, "has no C kernel for three spatial axes")
    require(batches * math.prod(window.padded) * channels < 2**31, "has too large a window")
    height, width = (
        Struct(
            "axis",
            input=window.input[axis],
            filter=window.filter[axis],
            # A stride or dilation that is never used may be too large for int32.
            stride=window.stride[axis] if window.output[axis] > 1 else 1,
            dilation=window.dilation[axis] if window.filter[axis] > 1 else 1,
            padding=window.before[axis],
            output=window.output[axis],
        )
        for axis in range(2)
    )
    return Struct(
        "window",
        batches=batches,
        channels=channels,
        height=height,
        width=width,
        by_rows=site.ring_rows is not None,
        ring_rows=site.ring_rows or 0,
    )


def window_gap(window: Window, batches: int, read: int, written: int, ahead: int = 0) -> int:
    """How far below its input an output must start, for a kernel that goes pixel by pixel.

    An input pixel has `read` bytes and an output pixel `written`. The kernel may still read a
    window after it has written that window's pixel and the next `ahead` pixels.
    """
    first_rows, first_columns = (
        np.maximum(np.arange(count) * min(step, extent + before) - before, 0)
        for count, step, before, extent in zip(
            window.output, window.stride, window.before, window.input, strict=True
        )
    )
    lines = np.arange(batches)[:, np.newaxis] * window.input[0] + first_rows
    lowest = (lines.reshape(-1, 1) * window.input[1] + first_columns).ravel() * read
    return int(((np.arange(lowest.size) + 1 + ahead) * written - lowest).max(initial=0))


def stage_struct(stage: OutputStage) -> Struct:
    require(type(stage) is Requantization, "has no C kernel for its output stage")
    assert isinstance(stage, Requantization)
    rounding, multipliers = f"MOTE_ROUND_{stage.rounding.name}", stage.multipliers.astype(np.int32)
    shifts: Array | None = stage.shifts.astype(np.int8)
    if stage.rounding is Rounding.WIDE:
        multipliers = stage.short_multipliers.astype(np.int32)
    elif stage.rounding.is_float:
        real_type = np.float64 if stage.rounding is Rounding.FLOAT64 else np.float32
        multipliers, shifts = stage.real.astype(real_type), None
    elif stage.rounding is not Rounding.SINGLE and _only_shifts_right(stage):
        # A ReLU clamps every negative result, so the direction of a negative tie cannot matter.
        if stage.low >= stage.zero_point or not stage.ties_away.any():
            rounding = "MOTE_ROUND_DOUBLE_RIGHT_UP"
        elif stage.ties_away.all():
            rounding = "MOTE_ROUND_DOUBLE_RIGHT"
    return Struct(
        "output_stage",
        rounding=rounding,
        accumulator_bits=stage.accumulator_bits,
        per_channel=multipliers.size > 1,
        multipliers=multipliers,
        shifts=shifts,
        zero_point=stage.zero_point,
        act_min=stage.low,
        act_max=stage.high,
        upward_channels=stage.upward_channels,
        offset=float(stage.offset),
    )


def _only_shifts_right(stage: Requantization) -> bool:
    reals = np.ldexp(stage.multipliers, (stage.shifts - 31).astype(np.int32))
    return bool(((stage.multipliers >= 2**30) & (reals < 0.499)).all())


def dot_struct(
    types: tuple[str, str, str],
    bias: Array,
    output: OutputStage,
    input_zero_point: int = 0,
    weight_zero_point: int = 0,
) -> Struct:
    """`types` are those of the input, the weights and the output."""
    is_float = isinstance(output, Clamp)
    allowed = ("float32",) if is_float else ("int8", "uint8", "int16", "int32")
    clamp, stage = (output, NO_STAGE) if isinstance(output, Clamp) else (Clamp(), output)
    if not is_float and (stage.accumulator_bits == 32 or (bias.astype(np.int32) == bias).all()):
        bias = bias.astype(np.int32)
    return Struct(
        "dot_params",
        input_type=type_name(types[0], *allowed),
        weight_type=type_name(types[1], *allowed),
        bias_type=type_name(bias.dtype.name),
        output_type=type_name(types[2], *allowed),
        input_zero_point=input_zero_point,
        weight_zero_point=weight_zero_point,
        bias=bias if bias.any() else None,
        stage=stage_struct(stage),
        act_min=float(clamp.low),
        act_max=float(clamp.high),
    )
