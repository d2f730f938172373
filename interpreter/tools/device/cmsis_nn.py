"""Where TFLM with CMSIS-NN departs from the reference kernels, as GCC builds it for speed.

Cores with the DSP instructions and cores with Helium take different paths through the library.
"""

from typing import NamedTuple

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device import buffers
from motelite.interpreter.tools.device.buffers import depth_of
from motelite.interpreter.tools.device.compression import unexpanded_by
from motelite.interpreter.tools.device.micro_model import MicroOp, arena_bytes, window_of
from motelite.kernels.common.window import Window
from motelite.kernels.runtimes import known_bugs, rules
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import LSTM, Rule, is_per_channel, zero_point_of

_HELIUM_CHANNELS = 124  # A depthwise convolution takes this many at a time.
_REFERENCE_KERNEL = "build this op's reference kernel in place of CMSIS-NN's"


def scratch(op: MicroOp, has_helium: bool) -> list[int]:
    int32_per_channel = 4 * depth_of(op.output)
    match op.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D":
            size_of = _conv_scratch if op.name == "CONV_2D" else _depthwise_scratch
            size = size_of(op, window, has_helium) if (window := window_of(op)) else 0
            return [size] if size > 0 else []
        case "TRANSPOSE_CONV" if op.output.type == "int8" and (window := window_of(op)):
            return _transpose_conv_scratch(op, window, has_helium)
        case "FULLY_CONNECTED" if _is_pointwise(op):
            # A per-tensor multiplier and shift are repeated for each channel.
            return [] if is_per_channel(op.input(1)) else [2 * int32_per_channel]
        case "FULLY_CONNECTED":
            needs_kernel_sums = _has_int8_weights(op) and not _has_constant_weights(op)
            return [int32_per_channel] if has_helium and needs_kernel_sums else []
        case "AVERAGE_POOL_2D" if _is_integer(op) and not has_helium:
            return [int32_per_channel]
        case "BATCH_MATMUL" if op.output.type == "int8" and has_helium:
            return [int32_per_channel]
        case rules.LSTM if _is_integer(op):
            return [arena_bytes(op.input(19))] * 3
    return buffers.scratch(op, pointer_bytes=4)


def persistent(op: MicroOp, has_helium: bool) -> list[int]:
    """These are mostly kernel sums: the sum of each row of weights, to multiply by a zero point."""
    reference = buffers.persistent(op, pointer_bytes=4)
    match op.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" if not _is_integer(op):
            return []
        case "FULLY_CONNECTED" if has_helium and _has_int8_weights(op) and not _is_pointwise(op):
            return [*reference, 4 * depth_of(op.output)] if _has_constant_weights(op) else reference
        case "SVDF" if has_helium and _is_integer(op):
            return [4 * sum(op.input(1).shape[:1])]
        case rules.LSTM if _is_integer(op):
            return [arena_bytes(op.input(13))] * 8
    return reference


def _is_integer(op: DeclaredOp) -> bool:
    return op.output.type in ("int8", "int16")


def _im2col_bytes(patch: int, has_helium: bool) -> int:
    """The im2col buffer, which holds the int8 inputs under a few positions of the filter."""
    return 4 * aligned(patch, 16 if has_helium else 4)


def _conv_scratch(op: DeclaredOp, window: Window, has_helium: bool) -> int:
    depth = depth_of(op.input(0))
    patch = window.taps * depth
    if op.output.type == "int16":
        return 8 * aligned(patch, 8) if has_helium else 4 * patch
    if op.output.type != "int8":
        return 0
    if rules.is_grouped(op):
        return _im2col_bytes(patch, has_helium)
    return _ungrouped_scratch(window, depth, has_helium)


def _ungrouped_scratch(window: Window, depth: int, has_helium: bool) -> int:
    if window.filter == window.dilation == (1, 1):
        return 0
    if has_helium and (row := _Row.of(window, depth)) and not row.pads_overlap:
        taps = window.filter[1]
        return depth * max(taps + row.before, taps - 1 + row.padded_after)
    return _im2col_bytes(window.taps * depth, has_helium)


class _Row(NamedTuple):
    """The padding as arm_convolve_1_x_n sees it. That copies both ends of a row to pad them."""

    before: int
    after: int  # This is negative if the filter stops short of the end.
    stride: int
    outputs: int

    @classmethod
    def of(cls, window: Window, depth: int) -> "_Row | None":
        (height, width), (rows, taps), stride = window.input, window.filter, window.stride[1]
        is_pointwise = window.filter == window.dilation == (1, 1)
        if is_pointwise or not height == rows == window.dilation[1] == 1 or stride * depth % 4:
            return None
        before, outputs = window.before[1], window.output[1]
        return cls(before, (outputs - 1) * stride + taps - width - before, stride, outputs)

    @property
    def outputs_after(self) -> int:
        """The number of outputs whose window reaches into the right padding."""
        return -(-self.after // self.stride) if self.after > 0 else self.after % 2

    @property
    def pads_overlap(self) -> bool:
        return -(-self.before // self.stride) + self.outputs_after > self.outputs

    @property
    def padded_after(self) -> int:
        return self.outputs_after if (self.before + self.after) % 2 else self.before

    @property
    def pads_correctly(self) -> bool:
        """The kernel copies filter width - 1 columns of input, which suits only some strides."""
        copies_enough = (self.outputs_after - 1) * self.stride + 1 == self.after
        return self.after == 0 or (copies_enough and self.padded_after >= self.after)


def _depthwise_scratch(op: DeclaredOp, window: Window, has_helium: bool) -> int:
    if op.output.type != "int8":
        return 0
    batch, *_, depth = op.input(0).shape
    outputs, is_packed = depth_of(op.output), op.input(1).type == "int4"
    if has_helium and not is_packed and depth == 1 < outputs:
        # It runs as a regular convolution, on a transposed copy of the weights.
        return _ungrouped_scratch(window, depth, has_helium) + window.taps * outputs
    if depth != outputs or batch != 1 or window.dilation != (1, 1):
        return 0
    if has_helium:
        return 4 * _HELIUM_CHANNELS * window.taps
    return 0 if window.filter == (3, 3) and not is_packed else 2 * window.taps * depth


def _is_reversed(op: DeclaredOp, window: Window) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a regular convolution with mirrored weights."""
    return max(window.stride) <= 2 and depth_of(op.input(2)) > 16


def _transpose_conv_scratch(op: DeclaredOp, window: Window, has_helium: bool) -> list[int]:
    if _is_reversed(op, window):
        return [_im2col_bytes(window.taps * depth_of(op.input(2)), has_helium), op.input(1).size]
    (down, across), (rows, columns) = window.stride, window.filter
    # The library takes the vertical stride for the width too.
    width = (op.input(2).shape[2] - 1) * across + max(columns, down)
    return [4 * depth_of(op.output) * max(rows, down) * width, 0]


def _has_int8_weights(op: DeclaredOp) -> bool:
    return op.output.type == op.input(1).type == "int8"


def _is_pointwise(op: DeclaredOp) -> bool:
    """Whether a FULLY_CONNECTED runs as a 1x1 convolution."""
    return _has_int8_weights(op) and op.output.rank > 2 and depth_of(op.input(1)) % 4 == 0


def _has_constant_weights(op: DeclaredOp) -> bool:
    return all(spec.value is not None for spec in op.inputs[1:])


def _misplaces_rows(op: DeclaredOp) -> bool:
    window = window_of(op)
    if op.output.type != "int8" or not window or _is_reversed(op, window):
        return False
    # The kernel writes whole strides of rows, from a ring of rows as wide as the input reaches.
    (rows, columns), (down, across), (above, left) = window.filter, window.stride, window.before
    (height, width), (_, input_height, input_width, _) = window.input, op.input(2).shape
    written = input_height * down - above
    ring_width = (input_width - 1) * across + max(columns, across)
    return (
        above % down != 0
        or not written <= height <= written + max(rows - down, 0)
        or left + width > ring_width
        or across > max(columns, down)  # The ring then overruns its scratch.
    )


def _corrupts_row(op: DeclaredOp) -> bool:
    window, depth = window_of(op), depth_of(op.input(0))
    row = _Row.of(window, depth) if window else None
    if op.output.type != "int8" or rules.is_grouped(op) or not row:
        return False
    if op.input(1).type == "int4":
        return row.after < -1 or (row.after >= 0 and row.pads_overlap)
    return row.after < -1 or not (row.pads_overlap or row.pads_correctly)


def _is_one_row_of_one_channel(op: DeclaredOp) -> bool:
    """Whether a depthwise convolution spreads one row of one channel over several."""
    window, is_spread = window_of(op), depth_of(op.input(0)) == 1 < depth_of(op.output)
    is_one_row = window is not None and window.input[0] == window.filter[0] == 1
    return _has_int8_weights(op) and is_spread and is_one_row


def _loses_weight_zero_point(op: DeclaredOp) -> bool:
    is_per_tensor_int8 = op.output.type == "int8" and not is_per_channel(op.input(1))
    return zero_point_of(op.input(1)) != 0 and (_is_pointwise(op) or not is_per_tensor_int8)


def _identity_transpose(rank: int) -> Rule:
    def keeps_order(op: DeclaredOp) -> bool:
        return op.output.type == "int8" and rules.values_of(op.input(1)) == list(range(rank))

    return Rule("TRANSPOSE", keeps_order, "swaps two axes of int8 that should stay", "leave it out")


ERRORS = (
    Rule(
        "FULLY_CONNECTED",
        lambda op: op.output.type == "int16" and is_per_channel(op.input(1)),
        "takes only one scale for the weights of an int16 layer",
        rules.ONE_DENSE_SCALE,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda op: not 2 <= op.output.rank <= 4,
        "asserts that its output has 2 to 4 dimensions",
        "reshape around it",
    ),
    Rule(
        "TRANSPOSE_CONV",
        lambda op: op.output.type == "int16" and op.input(3).is_absent,
        "follows a null pointer if an int16 layer has no bias",
        rules.GIVE_BIAS,
    ),
    Rule(
        "ADD CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED",
        rules.has_int16_zero_point,
        "has an int16 tensor with a zero point",
        rules.SYMMETRIC,
    ),
    rules.rank_limit("BATCH_MATMUL MAXIMUM MINIMUM", 4),
    rules.needs_constant(
        LSTM, "weights and biases", [*range(1, 9), *range(12, 16)], _REFERENCE_KERNEL
    ),
)
HELIUM_ERRORS = (
    Rule(
        "SVDF",
        lambda op: _is_integer(op) and op.input(1).value is None,
        "needs its feature weights to be constant",
        _REFERENCE_KERNEL,
    ),
)

BUGS = (
    Rule(
        "TRANSPOSE_CONV",
        _misplaces_rows,
        "misplaces or overruns rows of int8 for these sizes, strides and padding",
        f"use VALID padding and crop the output, or {_REFERENCE_KERNEL}",
    ),
    Rule(
        "FULLY_CONNECTED",
        _loses_weight_zero_point,
        "mishandles the zero point of its weights",
        rules.SYMMETRIC_WEIGHTS,
    ),
    Rule(
        "CONV_2D",
        lambda op: op.output.type == "int16" and rules.is_grouped(op),
        "mixes up the groups of an int16 layer",
        rules.SEPARATE_GROUPS,
    ),
    Rule(
        "DEPTHWISE_CONV_2D",
        lambda op: op.input(1).type == "int4",
        "gets some values wrong with int4 weights",
        "use int8 weights",
    ),
    rules.rank_limit("PAD PADV2 TRANSPOSE", 4, "int8"),
    *known_bugs.CMSIS_NN_AND_ESP_NN,
    unexpanded_by("CMSIS-NN", "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV"),
)
COPIED_BUGS = (
    Rule(
        LSTM,
        _is_integer,
        "loses its state: every Invoke starts from zeros",
        f"{_REFERENCE_KERNEL}, unless each Invoke is meant to take a whole sequence",
    ),
    Rule(
        "TRANSPOSE_CONV",
        lambda op: _is_integer(op) and rules.clamps(op),
        "ignores its fused activation",
        _REFERENCE_KERNEL,
    ),
    Rule(
        "SVDF",
        lambda op: zero_point_of(op.input(4)),
        "ignores the zero point of its state",
        "quantize the state with a zero point of 0",
    ),
    Rule(
        "SOFTMAX",
        lambda op: op.input(0).type == "int16" and depth_of(op.output) == 1,
        "gives -32768 for a single int16 class",
        "use LOGISTIC for one class",
    ),
    _identity_transpose(rank=2),
)
HELIUM_BUGS = (
    Rule(
        "CONV_2D",
        _corrupts_row,
        "gets the end of a one-row image wrong for this width, stride and padding",
        "pad or crop the row first, so that a VALID filter ends on its last column",
    ),
    Rule(
        "DEPTHWISE_CONV_2D",
        _is_one_row_of_one_channel,
        "sizes its scratch by strides that it has not set, for one row of one channel",
        "make it a CONV_2D",
    ),
    _identity_transpose(rank=4),
)
NOTES = (
    Rule(
        "FULLY_CONNECTED",
        lambda op: _is_pointwise(op) and not is_per_channel(op.input(1)),
        "has one scale and over 2 dimensions, which can stop a TFLM that is built without NDEBUG",
        "build with NDEBUG, or give each channel a scale",
    ),
    Rule(
        "SVDF",
        lambda op: op.input(4).type == "int8",
        "lets an int8 state wrap where the reference kernel saturates it",
        "evaluate the model with this target, or quantize the state to int16",
    ),
)
