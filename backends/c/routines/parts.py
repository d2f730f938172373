"""The structs that many kernels share: types, views, windows and output stages."""

import math
from dataclasses import fields, replace

import numpy as np

from motelite.backends.c.routine import CCall, CSlot, Struct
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
_ROUNDINGS = {
    Rounding.DOUBLE: "MOTE_TWICE",
    Rounding.DOUBLE_UP: "MOTE_TWICE_UP",
    Rounding.SINGLE: "MOTE_ONCE",
    Rounding.WIDE: "MOTE_ONCE_SHORT",
    Rounding.FLOAT64: "MOTE_IN_DOUBLE",
    Rounding.FLOAT32: "MOTE_IN_FLOAT",
    Rounding.FLOAT32_AWAY: "MOTE_IN_FLOAT_AWAY",
}
# A stage with any other field may compute something that the kernels do not.
_STAGE_FIELDS = {
    *("real", "multipliers", "shifts", "rounding", "zero_point", "low", "high"),
    *("accumulator_bits", "offset", "upward_channels"),
}
NO_STAGE = Requantization.of(1.0, Rounding.DOUBLE)  # for a member that the kernel does not read


def type_name(element_type: str, *allowed: str) -> str:
    require(element_type in (allowed or _TYPES), f"has no C kernel for {element_type}")
    return f"MOTE_{element_type.upper()}"


def fill_call(target: CSlot, spec: TensorSpec, value: Array | int) -> CCall:
    content = np.frombuffer(np.asarray(value, spec.dtype).tobytes(), np.uint8)
    return CCall("fill", value=content, width=len(content), target=target, count=spec.size)


def merged_axes(*views: View) -> list[tuple[int, ...]]:
    """(extent, each view's stride) for the fewest axes that views of one shape can be walked by.

    The innermost comes first.
    """
    axes: list[tuple[int, ...]] = []
    for extent, *strides in reversed(
        [*zip(views[0].shape, *(v.strides for v in views), strict=True)]
    ):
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


def window_struct(window: Window, batches: int, channels: int) -> Struct:
    require(len(window.input) == 2, "has no C kernel for three spatial axes")
    require(batches * math.prod(window.padded) * channels < 2**31, "has too large a window")
    down, across = (
        Struct(
            "axis",
            input=window.input[axis],
            filter=window.filter[axis],
            # A step that is never taken may be absurd.
            stride=window.stride[axis] if window.output[axis] > 1 else 1,
            dilation=window.dilation[axis] if window.filter[axis] > 1 else 1,
            before=window.before[axis],
            output=window.output[axis],
        )
        for axis in range(2)
    )
    return Struct("window", batches=batches, channels=channels, down=down, across=across)


def window_lead(window: Window, batches: int, read: int, written: int, ahead: int = 0) -> int:
    """How far below its input an output must start, for a kernel that goes pixel by pixel.

    A pixel of each has `read` and `written` bytes. The kernel may still read a window when it has
    written that pixel, and so many `ahead` of it.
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
    assert isinstance(stage, Requantization)
    known = stage.rounding in _ROUNDINGS and {each.name for each in fields(stage)} <= _STAGE_FIELDS
    require(known, f"has no C kernel for its output stage ({stage.rounding.value})")
    rounding, multipliers = _ROUNDINGS[stage.rounding], stage.multipliers.astype(np.int32)
    shifts: Array | None = stage.shifts.astype(np.int8)
    if stage.rounding is Rounding.WIDE:
        multipliers = stage.short_multipliers.astype(np.int32)
    elif stage.rounding.is_float:
        real_type = np.float64 if stage.rounding is Rounding.FLOAT64 else np.float32
        multipliers, shifts = stage.real.astype(real_type), None
    elif stage.rounding is not Rounding.SINGLE and _only_shifts_right(stage):
        # Where the clamp starts at the zero point, it is all one which way a negative tie goes.
        if stage.low >= stage.zero_point or not stage.ties_away.any():
            rounding = "MOTE_TWICE_RIGHT_UP"
        elif stage.ties_away.all():
            rounding = "MOTE_TWICE_RIGHT"
    return Struct(
        "stage",
        rounding=rounding,
        sum_bits=stage.accumulator_bits,
        per_channel=multipliers.size > 1,
        multipliers=multipliers,
        shifts=shifts,
        zero_point=stage.zero_point,
        low=stage.low,
        high=stage.high,
        upward_channels=stage.upward_channels,
        offset=float(stage.offset),
    )


def _only_shifts_right(stage: Requantization) -> bool:
    reals = np.ldexp(stage.multipliers, (stage.shifts - 31).astype(np.int32))
    return bool(((stage.multipliers >= 2**30) & (reals < 0.499)).all())


def weighting_struct(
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
        "weighting",
        input_type=type_name(types[0], *allowed),
        weight_type=type_name(types[1], *allowed),
        bias_type=type_name(bias.dtype.name),
        output_type=type_name(types[2], *allowed),
        input_zero_point=input_zero_point,
        weight_zero_point=weight_zero_point,
        bias=bias if bias.any() else None,
        stage=stage_struct(stage),
        low=float(clamp.low),
        high=float(clamp.high),
    )


def without_zero_multipliers(stage: Requantization) -> tuple[Requantization, Array]:
    """The stage with quick forms open to it, and which channels must then have sums of 0."""
    dead = (stage.multipliers == 0) & (stage.rounding in (Rounding.DOUBLE, Rounding.DOUBLE_UP))
    multipliers, shifts = (
        np.where(dead, 2**30, stage.multipliers),
        np.where(dead, -31, stage.shifts),
    )
    return replace(stage, multipliers=multipliers, shifts=shifts), dead
