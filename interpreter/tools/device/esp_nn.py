"""Where Espressif's TFLM with ESP-NN departs from the reference kernels.

Only the ESP32-S3's kernels ask for much scratch. They copy operands to pad and align them.
"""

import math

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device import buffers
from motelite.interpreter.tools.device.buffers import depth_of
from motelite.interpreter.tools.device.compression import unexpanded_by
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, MicroOp, window_of
from motelite.kernels.common.window import Window
from motelite.kernels.runtimes import known_bugs, rules
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import Rule, is_per_channel, zero_point_of

# Above these sizes, a depthwise kernel copies a few rows at a time.
_MAX_PADDED_BYTES, _MAX_WIDENED_BYTES = 40 * 1024, 48 * 1024
_AS_ROWS = "reshape its input to [rows, classes]"


def scratch(op: MicroOp, is_s3: bool) -> list[int]:
    reference = buffers.scratch(op, pointer_bytes=4)
    match op.name:
        case "SOFTMAX" if _is_int8_softmax(op):
            # ESP-NN sizes this by dimension 1, although the classes are on the last one.
            return [4 * extent for extent in op.input(0).shape[1:2]]
        case "CONV_2D" | "DEPTHWISE_CONV_2D" if is_s3 and op.output.type == "int8":
            size_of = _conv_scratch if op.name == "CONV_2D" else _depthwise_scratch
            if (window := window_of(op)) and (size := size_of(op, window)) > 0:
                return [*reference, size]
    return reference


def _is_int8_softmax(op: DeclaredOp) -> bool:
    return op.input(0).type == op.output.type == "int8"


def _overruns_scratch(op: DeclaredOp) -> bool:
    size = aligned(4 * sum(op.input(0).shape[1:2]), ALIGNMENT)
    return _is_int8_softmax(op) and size < 4 * depth_of(op.output)


def _mixes_groups(op: DeclaredOp) -> bool:
    window, is_int8 = window_of(op), op.output.type == op.input(1).type == "int8"
    return is_int8 and window is not None and window.dilation == (1, 1) and rules.is_grouped(op)


def _overhang(window: Window) -> list[int]:
    """How far the kernels may read past the input, down and across. It can be negative."""
    axes = zip(window.output, window.stride, window.filter, window.input, strict=True)
    return [outputs * stride + taps - 1 - extent for outputs, stride, taps, extent in axes]


def _padded_pixels(window: Window, *margins: list[int]) -> int:
    """The pixels of the input with these margins added."""
    return math.prod(map(sum, zip(window.input, *margins, strict=True)))


def _conv_scratch(op: DeclaredOp, window: Window) -> int:
    depth, outputs, pixels = depth_of(op.input(0)), depth_of(op.output), math.prod(window.input)
    rows, columns = window.filter
    if window.filter == window.stride == (1, 1):
        copied = outputs + (16 if pixels >= 8 else 0) + (pixels if depth % 8 else 0)
        return 64 + aligned(depth, 8) * copied
    if columns * depth < 16 <= window.taps * depth:
        return 96 + 4 * outputs + (outputs + 1) * aligned(window.taps * depth, 16)
    per_output = 4 + window.taps * aligned(depth, 16) + rows * aligned(columns * depth, 16)
    margins = [2 * pad for pad in window.before], [max(extra, 0) for extra in _overhang(window)]
    copies = sum(_padded_pixels(window, margin) for margin in margins if any(margin))
    return 64 + outputs * per_output + depth * copies


def _depthwise_scratch(op: DeclaredOp, window: Window) -> int:
    depth, pixels = depth_of(op.input(0)), math.prod(window.input)
    multiplier: int = op.op.options.get("depth_multiplier", 0)
    weights = window.taps * depth * multiplier
    widened = 2 * (weights + pixels * depth)  # Both are copied as int16.
    if multiplier != 1 or depth <= 3:
        return 32 + (0 if multiplier % 4 else widened)
    if depth % 8:
        lanes = aligned(depth, 8)
        copies = lanes * (2 * window.taps + 2 * pixels + math.prod(window.output))
        return 16 + aligned(copies, 16) + 12 * lanes
    if window.filter != (3, 3):
        strip = 2 * (weights + window.filter[0] * window.input[1] * depth)
        return 32 + (widened if widened <= _MAX_WIDENED_BYTES else strip)
    return 32 + widened if depth == 8 else _depthwise_3x3(window, depth)


def _depthwise_3x3(window: Window, depth: int) -> int:
    padding = [2 * pad for pad in window.before]
    if depth % 16:
        padded = _padded_pixels(window, padding, [max(extra, 0) for extra in _overhang(window)])
        return 64 + aligned(depth, 16) * (window.taps + padded + math.prod(window.output))
    margin = padding if any(padding) else _overhang(window)
    copy = _padded_pixels(window, margin) if any(margin) else 0
    if copy * depth > _MAX_PADDED_BYTES:
        copy = 3 * (window.input[1] + margin[1])
    return 16 + depth * (window.taps + copy)


ERRORS = (
    Rule(
        "CONV_2D DEPTHWISE_CONV_2D",
        lambda op: op.output.type == op.input(1).type == "int8" and op.input(2).is_absent,
        "follows a null pointer if an int8 layer has no bias",
        rules.GIVE_BIAS,
    ),
    Rule(
        "SOFTMAX",
        lambda op: _is_int8_softmax(op) and op.output.rank < 2,
        "sizes its scratch by a second dimension, which this int8 input lacks",
        _AS_ROWS,
    ),
)
BUGS = (
    Rule(
        "SOFTMAX",
        _overruns_scratch,
        "writes past its scratch, which it sizes by dimension 1 and not by the last",
        _AS_ROWS,
    ),
    Rule("CONV_2D", _mixes_groups, "mixes up the groups of an int8 layer", rules.SEPARATE_GROUPS),
    Rule(
        "FULLY_CONNECTED",
        lambda op: op.output.type == "int16" and is_per_channel(op.input(1)),
        "does not apply a scale for each channel in an int16 layer",
        rules.ONE_DENSE_SCALE,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda op: is_per_channel(op.input(1)) and zero_point_of(op.input(1)),
        "mishandles the zero point of its weights",
        rules.SYMMETRIC_WEIGHTS,
    ),
    *known_bugs.CMSIS_NN_AND_ESP_NN,
    unexpanded_by("ESP-NN", "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED"),
)
