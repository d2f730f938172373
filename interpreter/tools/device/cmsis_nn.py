"""Where TFLM with CMSIS-NN departs from the reference kernels, as GCC builds it for speed.

Cores with the DSP instructions and cores with Helium take different paths through the library.
"""

from functools import partial
from typing import NamedTuple

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.micro_model import arena_bytes
from motelite.interpreter.tools.device.rules import (
    GIVE_BIAS,
    LSTM,
    ONE_DENSE_SCALE,
    SEPARATE_GROUPS,
    SYMMETRIC,
    SYMMETRIC_WEIGHTS,
    Rule,
    clamps,
    has_int16_zero_point,
    is_grouped,
    is_per_channel,
    narrow_bias,
    needs_constant,
    rank_limit,
    values_of,
    zero_point_of,
)
from motelite.interpreter.tools.device.scratch import Requests, by_window, depth_of, transposed_sums
from motelite.interpreter.tools.device.sites import OpSite, window_of
from motelite.interpreter.tools.device.tables import channel_multipliers, dense_multipliers
from motelite.kernels.common.window import Window

_HELIUM_CHANNELS = 124  # a depthwise convolution takes this many at a time
_REFERENCE_KERNEL = "build this op's reference kernel in place of CMSIS-NN's"


def scratch(has_helium: bool) -> Requests:
    def average_pool(site: OpSite) -> list[int]:
        return [4 * depth_of(site.output)] if _is_integer(site) and not has_helium else []

    def matrix_product(site: OpSite) -> list[int]:
        return [4 * depth_of(site.output)] if site.output.type == "int8" and has_helium else []

    return {
        "CONV_2D": by_window(partial(_convolution, has_helium)),
        "DEPTHWISE_CONV_2D": by_window(partial(_depthwise, has_helium)),
        "TRANSPOSE_CONV": partial(_transposed, has_helium),
        "FULLY_CONNECTED": partial(_dense, has_helium),
        "AVERAGE_POOL_2D": average_pool,
        "BATCH_MATMUL": matrix_product,
        LSTM: lambda site: [arena_bytes(site.input(19))] * (3 if _is_integer(site) else 4),
    }


def tables(has_helium: bool) -> Requests:
    """Mostly the sums of each row of weights, which a kernel multiplies by a zero point."""

    def multipliers(site: OpSite) -> list[int]:
        return channel_multipliers(site) if _is_integer(site) else []

    def dense(site: OpSite) -> list[int]:
        keeps_sums = has_helium and _needs_row_sums(site) and _has_constant_weights(site)
        return dense_multipliers(site) + [4 * depth_of(site.output)] * keeps_sums

    def svdf(site: OpSite) -> list[int]:
        return [4 * sum(site.input(1).shape[:1])] if has_helium and _is_integer(site) else []

    return {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), multipliers),
        "FULLY_CONNECTED": dense,
        "SVDF": svdf,
        LSTM: lambda site: [arena_bytes(site.input(13))] * 8 if _is_integer(site) else [],
    }


def _is_integer(site: OpSite) -> bool:
    return site.output.type in ("int8", "int16")


def _patches(has_helium: bool, patch: int) -> int:
    """Room to gather the int8 inputs under a few positions of the filter."""
    return 4 * aligned(patch, 16 if has_helium else 4)


def _convolution(has_helium: bool, site: OpSite, window: Window) -> int:
    depth = depth_of(site.input(0))
    patch = window.taps * depth
    if site.output.type == "int16":
        return 8 * aligned(patch, 8) if has_helium else 4 * patch
    if site.output.type != "int8":
        return 0
    return (
        _patches(has_helium, patch) if is_grouped(site) else _ungrouped(has_helium, window, depth)
    )


def _ungrouped(has_helium: bool, window: Window, depth: int) -> int:
    if window.filter == window.dilation == (1, 1):
        return 0
    if has_helium and (row := _Row.of(window, depth)) and not row.ends_meet:
        taps = window.filter[1]
        return depth * max(taps + row.before, taps - 1 + row.padded_after)
    return _patches(has_helium, window.taps * depth)


class _Row(NamedTuple):
    """How Helium sees the padding of an image of one row. It copies the two ends to pad them."""

    before: int
    after: int  # negative if the filter stops short of the end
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
        """Those that it takes to reach into the padding at the end."""
        return -(-self.after // self.stride) if self.after > 0 else self.after % 2

    @property
    def ends_meet(self) -> bool:
        return -(-self.before // self.stride) + self.outputs_after > self.outputs

    @property
    def padded_after(self) -> int:
        return self.outputs_after if (self.before + self.after) % 2 else self.before

    @property
    def ends_well(self) -> bool:
        """It copies all but one tap's worth of input, which is right for only some strides."""
        copies_enough = (self.outputs_after - 1) * self.stride + 1 == self.after
        return self.after == 0 or (copies_enough and self.padded_after >= self.after)


def _depthwise(has_helium: bool, site: OpSite, window: Window) -> int:
    if site.output.type != "int8":
        return 0
    batch, *_, depth = site.input(0).shape
    outputs, is_packed = depth_of(site.output), site.input(1).type == "int4"
    if has_helium and not is_packed and depth == 1 < outputs:
        # It runs as a plain convolution, on a transposed copy of the weights.
        return _ungrouped(has_helium, window, depth) + window.taps * outputs
    if depth != outputs or batch != 1 or window.dilation != (1, 1):
        return 0
    if has_helium:
        return 4 * _HELIUM_CHANNELS * window.taps
    return 0 if window.filter == (3, 3) and not is_packed else 2 * window.taps * depth


def _is_reversed(site: OpSite, window: Window) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a plain convolution with mirrored weights."""
    return max(window.stride) <= 2 and depth_of(site.input(2)) > 16


def _transposed(has_helium: bool, site: OpSite) -> list[int]:
    if site.output.type != "int8" or not (window := window_of(site)):
        return transposed_sums(site)
    if _is_reversed(site, window):
        return [_patches(has_helium, window.taps * depth_of(site.input(2))), site.input(1).size]
    (down, across), (rows, columns) = window.stride, window.filter
    width = (site.input(2).shape[2] - 1) * across + max(columns, down)  # `down`, as the library has
    return [4 * depth_of(site.output) * max(rows, down) * width, 0]


def _has_int8_weights(site: OpSite) -> bool:
    return site.output.type == site.input(1).type == "int8"


def _is_pointwise(site: OpSite) -> bool:
    """Whether a FULLY_CONNECTED runs as a 1x1 convolution."""
    return _has_int8_weights(site) and site.output.rank > 2 and depth_of(site.input(1)) % 4 == 0


def _needs_row_sums(site: OpSite) -> bool:
    return _has_int8_weights(site) and not _is_pointwise(site)


def _has_constant_weights(site: OpSite) -> bool:
    return all(spec.is_absent or spec.value is not None for spec in site.inputs[1:])


def _dense(has_helium: bool, site: OpSite) -> list[int]:
    if _is_pointwise(site) and not is_per_channel(site.input(1)):
        return [8 * depth_of(site.output)]  # a multiplier and a shift for each channel
    if has_helium and _needs_row_sums(site) and not _has_constant_weights(site):
        return [4 * depth_of(site.output)]
    return []


def _misplaces_rows(site: OpSite) -> bool:
    window = window_of(site)
    if site.output.type != "int8" or not window or _is_reversed(site, window):
        return False
    # The kernel writes whole strides of rows, from a ring of rows as wide as the input reaches.
    (rows, columns), (down, across), (above, left) = window.filter, window.stride, window.before
    (height, width), (_, input_height, input_width, _) = window.input, site.input(2).shape
    written = input_height * down - above
    ring_width = (input_width - 1) * across + max(columns, across)
    return (
        above % down != 0
        or not written <= height <= written + max(rows - down, 0)
        or left + width > ring_width
        or across > max(columns, down)  # the ring is then larger than its scratch
    )


def _spoils_row(site: OpSite) -> bool:
    window, depth = window_of(site), depth_of(site.input(0))
    row = _Row.of(window, depth) if window else None
    if site.output.type != "int8" or is_grouped(site) or not row:
        return False
    if site.input(1).type == "int4":
        return row.after < -1 or (row.after >= 0 and row.ends_meet)
    return row.after < -1 or not (row.ends_meet or row.ends_well)


def _is_one_signal(site: OpSite) -> bool:
    """Whether a depthwise convolution spreads one row of one channel over several."""
    window, is_spread = window_of(site), depth_of(site.input(0)) == 1 < depth_of(site.output)
    return (
        _has_int8_weights(site)
        and is_spread
        and bool(window and window.input[0] == window.filter[0] == 1)
    )


def _loses_weight_zero_point(site: OpSite) -> bool:
    is_plain = site.output.type == "int8" and not is_per_channel(site.input(1))
    return zero_point_of(site.input(1)) != 0 and (_is_pointwise(site) or not is_plain)


def _keeps_order(site: OpSite, rank: int) -> bool:
    return site.output.type == "int8" and values_of(site.input(1)) == list(range(rank))


REFUSALS = (
    Rule(
        "FULLY_CONNECTED",
        lambda site: site.output.type == "int16" and is_per_channel(site.input(1)),
        "takes only one scale for the weights of an int16 layer",
        ONE_DENSE_SCALE,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda site: not 2 <= site.output.rank <= 4,
        "asserts that its output has 2 to 4 dimensions",
        "reshape around it",
    ),
    Rule(
        "TRANSPOSE_CONV",
        lambda site: site.output.type == "int16" and site.input(3).is_absent,
        "follows a null pointer if an int16 layer has no bias",
        GIVE_BIAS,
    ),
    Rule(
        "ADD CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED",
        has_int16_zero_point,
        "has an int16 tensor with a zero point",
        SYMMETRIC,
    ),
    rank_limit("BATCH_MATMUL", 4),
    rank_limit("MAXIMUM MINIMUM", 4),
    needs_constant(LSTM, "weights and biases", [*range(1, 9), *range(12, 16)], _REFERENCE_KERNEL),
)
HELIUM_REFUSALS = (
    Rule(
        "SVDF",
        lambda site: _is_integer(site) and site.input(1).value is None,
        "needs its feature weights to be constant",
        _REFERENCE_KERNEL,
    ),
)

MISTAKES = (
    Rule(
        LSTM,
        _is_integer,
        "loses its state: every Invoke starts from zeros",
        f"{_REFERENCE_KERNEL}, unless each Invoke is meant to take a whole sequence",
    ),
    Rule(
        "TRANSPOSE_CONV",
        _misplaces_rows,
        "misplaces or overruns rows of int8 for these sizes, strides and padding",
        f"use VALID padding and crop the output, or {_REFERENCE_KERNEL}",
    ),
    Rule(
        "TRANSPOSE_CONV",
        lambda site: _is_integer(site) and clamps(site),
        "ignores its fused activation",
        _REFERENCE_KERNEL,
    ),
    narrow_bias("FULLY_CONNECTED"),
    Rule(
        "FULLY_CONNECTED",
        _loses_weight_zero_point,
        "mishandles the zero point of its weights",
        SYMMETRIC_WEIGHTS,
    ),
    Rule(
        "CONV_2D",
        lambda site: site.output.type == "int16" and is_grouped(site),
        "mixes up the groups of an int16 layer",
        SEPARATE_GROUPS,
    ),
    Rule(
        "DEPTHWISE_CONV_2D",
        lambda site: site.input(1).type == "int4",
        "gets some values wrong with int4 weights",
        "use int8 weights",
    ),
    Rule(
        "SVDF",
        lambda site: zero_point_of(site.input(4)),
        "ignores the zero point of its state",
        "quantize the state with a zero point of 0",
    ),
    Rule(
        "SOFTMAX",
        lambda site: site.input(0).type == "int16" and depth_of(site.output) == 1,
        "gives -32768 for a single int16 class",
        "use LOGISTIC for one class",
    ),
    Rule(
        "TRANSPOSE",
        lambda site: _keeps_order(site, 2),
        "swaps two axes of int8 that should stay",
        "leave it out",
    ),
    rank_limit("PAD PADV2 TRANSPOSE", 4, "int8"),
)
HELIUM_MISTAKES = (
    Rule(
        "CONV_2D",
        _spoils_row,
        "gets the end of a one-row image wrong for this width, stride and padding",
        "pad or crop the row first, so that a VALID filter ends on its last column",
    ),
    Rule(
        "DEPTHWISE_CONV_2D",
        _is_one_signal,
        "sizes its scratch by strides that it has not set, for one row of one channel",
        "make it a CONV_2D",
    ),
    Rule(
        "TRANSPOSE",
        lambda site: _keeps_order(site, 4),
        "swaps two axes of int8 that should stay",
        "leave it out",
    ),
)
NOTES = (
    Rule(
        "FULLY_CONNECTED",
        lambda site: _is_pointwise(site) and not is_per_channel(site.input(1)),
        "has one scale and over 2 dimensions, which can stop a TFLM that is built without NDEBUG",
        "build with NDEBUG, or give each channel a scale",
    ),
    Rule(
        "SVDF",
        lambda site: site.input(4).type == "int8",
        "lets an int8 state wrap where the reference kernel saturates it",
        "evaluate the model with this target, or quantize the state to int16",
    ),
)
