"""Where TFLM with CMSIS-NN departs from the reference kernels, as GCC builds it for speed.

Cores with the DSP instructions and cores with Helium take different paths through the library.
"""

from functools import partial
from typing import NamedTuple

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.buffers import (
    Requests,
    by_window,
    channel_multipliers,
    depth_of,
    fully_connected_multipliers,
    transpose_conv_accumulators,
)
from motelite.interpreter.tools.device.micro_model import arena_bytes, window_of
from motelite.kernels.common.window import Window
from motelite.kernels.runtimes import rules
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import LSTM, Rule, is_per_channel, zero_point_of

_HELIUM_CHANNELS = 124  # A depthwise convolution takes this many at a time.
_REFERENCE_KERNEL = "build this op's reference kernel in place of CMSIS-NN's"


def scratch(has_helium: bool) -> Requests:
    def average_pool(op: DeclaredOp) -> list[int]:
        return [4 * depth_of(op.output)] if _is_integer(op) and not has_helium else []

    def batch_matmul(op: DeclaredOp) -> list[int]:
        return [4 * depth_of(op.output)] if op.output.type == "int8" and has_helium else []

    return {
        "CONV_2D": by_window(partial(_convolution, has_helium)),
        "DEPTHWISE_CONV_2D": by_window(partial(_depthwise, has_helium)),
        "TRANSPOSE_CONV": partial(_transpose_conv, has_helium),
        "FULLY_CONNECTED": partial(_fully_connected, has_helium),
        "AVERAGE_POOL_2D": average_pool,
        "BATCH_MATMUL": batch_matmul,
        LSTM: lambda op: [arena_bytes(op.input(19))] * (3 if _is_integer(op) else 4),
    }


def persistent(has_helium: bool) -> Requests:
    """These are mostly kernel sums: the sum of each row of weights, to multiply by a zero point."""

    def multipliers(op: DeclaredOp) -> list[int]:
        return channel_multipliers(op) if _is_integer(op) else []

    def fully_connected(op: DeclaredOp) -> list[int]:
        keeps_sums = has_helium and _needs_kernel_sums(op) and _has_constant_weights(op)
        return fully_connected_multipliers(op) + ([4 * depth_of(op.output)] if keeps_sums else [])

    def svdf(op: DeclaredOp) -> list[int]:
        return [4 * sum(op.input(1).shape[:1])] if has_helium and _is_integer(op) else []

    return {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), multipliers),
        "FULLY_CONNECTED": fully_connected,
        "SVDF": svdf,
        LSTM: lambda op: [arena_bytes(op.input(13))] * 8 if _is_integer(op) else [],
    }


def _is_integer(op: DeclaredOp) -> bool:
    return op.output.type in ("int8", "int16")


def _im2col_bytes(has_helium: bool, patch: int) -> int:
    """The im2col buffer, which holds the int8 inputs under a few positions of the filter."""
    return 4 * aligned(patch, 16 if has_helium else 4)


def _convolution(has_helium: bool, op: DeclaredOp, window: Window) -> int:
    depth = depth_of(op.input(0))
    patch = window.taps * depth
    if op.output.type == "int16":
        return 8 * aligned(patch, 8) if has_helium else 4 * patch
    if op.output.type != "int8":
        return 0
    if rules.is_grouped(op):
        return _im2col_bytes(has_helium, patch)
    return _ungrouped(has_helium, window, depth)


def _ungrouped(has_helium: bool, window: Window, depth: int) -> int:
    if window.filter == window.dilation == (1, 1):
        return 0
    if has_helium and (row := _Row.of(window, depth)) and not row.pads_overlap:
        taps = window.filter[1]
        return depth * max(taps + row.before, taps - 1 + row.padded_after)
    return _im2col_bytes(has_helium, window.taps * depth)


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


def _depthwise(has_helium: bool, op: DeclaredOp, window: Window) -> int:
    if op.output.type != "int8":
        return 0
    batch, *_, depth = op.input(0).shape
    outputs, is_packed = depth_of(op.output), op.input(1).type == "int4"
    if has_helium and not is_packed and depth == 1 < outputs:
        # It runs as a regular convolution, on a transposed copy of the weights.
        return _ungrouped(has_helium, window, depth) + window.taps * outputs
    if depth != outputs or batch != 1 or window.dilation != (1, 1):
        return 0
    if has_helium:
        return 4 * _HELIUM_CHANNELS * window.taps
    return 0 if window.filter == (3, 3) and not is_packed else 2 * window.taps * depth


def _is_reversed(op: DeclaredOp, window: Window) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a regular convolution with mirrored weights."""
    return max(window.stride) <= 2 and depth_of(op.input(2)) > 16


def _transpose_conv(has_helium: bool, op: DeclaredOp) -> list[int]:
    if op.output.type != "int8" or not (window := window_of(op)):
        return transpose_conv_accumulators(op)
    if _is_reversed(op, window):
        return [_im2col_bytes(has_helium, window.taps * depth_of(op.input(2))), op.input(1).size]
    (down, across), (rows, columns) = window.stride, window.filter
    # The library takes the vertical stride for the width too.
    width = (op.input(2).shape[2] - 1) * across + max(columns, down)
    return [4 * depth_of(op.output) * max(rows, down) * width, 0]


def _has_int8_weights(op: DeclaredOp) -> bool:
    return op.output.type == op.input(1).type == "int8"


def _is_pointwise(op: DeclaredOp) -> bool:
    """Whether a FULLY_CONNECTED runs as a 1x1 convolution."""
    return _has_int8_weights(op) and op.output.rank > 2 and depth_of(op.input(1)) % 4 == 0


def _needs_kernel_sums(op: DeclaredOp) -> bool:
    return _has_int8_weights(op) and not _is_pointwise(op)


def _has_constant_weights(op: DeclaredOp) -> bool:
    return all(spec.value is not None for spec in op.inputs[1:])


def _fully_connected(has_helium: bool, op: DeclaredOp) -> list[int]:
    if _is_pointwise(op) and not is_per_channel(op.input(1)):
        return [8 * depth_of(op.output)]  # a multiplier and a shift for each channel
    if has_helium and _needs_kernel_sums(op) and not _has_constant_weights(op):
        return [4 * depth_of(op.output)]
    return []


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
    return (
        _has_int8_weights(op)
        and is_spread
        and bool(window and window.input[0] == window.filter[0] == 1)
    )


def _loses_weight_zero_point(op: DeclaredOp) -> bool:
    is_per_tensor_int8 = op.output.type == "int8" and not is_per_channel(op.input(1))
    return zero_point_of(op.input(1)) != 0 and (_is_pointwise(op) or not is_per_tensor_int8)


def _keeps_order(op: DeclaredOp, rank: int) -> bool:
    return op.output.type == "int8" and rules.values_of(op.input(1)) == list(range(rank))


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
    rules.rank_limit("BATCH_MATMUL", 4),
    rules.rank_limit("MAXIMUM MINIMUM", 4),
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
    Rule(
        "TRANSPOSE",
        lambda op: _keeps_order(op, 2),
        "swaps two axes of int8 that should stay",
        "leave it out",
    ),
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
    Rule(
        "TRANSPOSE",
        lambda op: _keeps_order(op, 4),
        "swaps two axes of int8 that should stay",
        "leave it out",
    ),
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
