"""Pools, and sums along neighbouring axes: both fold a rectangle of pixels, channel by channel."""

import math
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Function, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.finish import Finish
from motelite.backends.llvm.routines.lanes import overlapping
from motelite.backends.llvm.routines.rounding import round_half_away
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.pool import PoolParams
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.reduce import Sum
from motelite.schema.tensor import Array

_RECTANGLE_FIELDS = 3  # its first value, its rows and its columns


@dataclass(frozen=True)
class FoldWindows(Code):
    """Arguments: the image, a rectangle for each output pixel, the stage's table, the output."""

    kind: str  # that of a Pool, or "sum"
    input_type: str
    channels: int
    row_pitch: int
    finish: Finish
    start: int = 0  # of an integer sum
    divisor: float = 1.0  # of a float sum

    def emit(self, function: Function, target: Target) -> None:
        finish = self.finish
        image, rectangles, table, output = function.arguments(
            self.input_type, "int32", finish.table_type, finish.output_type
        )
        length = min(self.channels, 4 * target.lanes)
        lanes = max(1 << (length - 1).bit_length(), target.lanes)
        for pixel in function.loop(function.start, function.stop):
            rectangle = rectangles + pixel * _RECTANGLE_FIELDS
            first, rows, columns = (
                rectangle[field].to("int64") for field in range(_RECTANGLE_FIELDS)
            )
            for channel in overlapping(function, self.channels, length):
                total = [self._initial(function, lanes)]
                for row in function.loop(0, rows, carrying=total):
                    line = image + first + channel + row * self.row_pitch
                    for column in function.loop(0, columns, carrying=total):
                        values = (line + column * self.channels).load(length).resize(lanes)
                        total[0] = self._combine(total[0], values.to(total[0].kind))
                pooled = self._divide(total[0], rows * columns)
                stored = finish(pooled, lambda field: table[field].spread(lanes), target)
                (output + pixel * self.channels + channel).store(stored.resize(length))

    def _initial(self, function: Function, lanes: int) -> Value:
        """The total of no pixels."""
        kind = self.input_type
        if self.kind == "max":
            lowest = np.finfo(np.float32).min if kind == "float32" else np.iinfo(kind).min
            return function.constant(float(lowest), kind, lanes)
        return function.constant(self.start, kind if kind == "float32" else "int32", lanes)

    def _combine(self, total: Value, values: Value) -> Value:
        if self.kind == "max":
            return total.at_least(values)
        return total + (values * values if self.kind == "l2" else values)

    def _divide(self, total: Value, count: Value) -> Value:
        if self.kind in ("max", "sum"):
            return total if self.divisor == 1 else total / self.divisor
        if not total.is_float:  # a float64 quotient of int32 values is never rounded onto a tie
            return round_half_away(total.to("float64") / count.to("float64"))
        mean = total / count.to("float32")
        return mean.intrinsic("sqrt") if self.kind == "l2" else mean


def _call(code: FoldWindows, rectangles: Array, table: Array) -> list[Call]:
    tables = (packed(rectangles, "int32"), packed(table, code.finish.table_type))
    visits = int((rectangles[..., 1] * rectangles[..., 2]).sum())
    pixels, cycles = rectangles.size // _RECTANGLE_FIELDS, visits * (code.channels + 8) // 8
    return [Call(code, (Slot("input"), *tables, OUTPUT), pixels, cycles)]


def _sum_fits(input_type: str, count: int, zero_point: int = 0) -> bool:
    if input_type not in ("int8", "uint8", "int16"):
        return input_type == "float32"
    return count * largest_magnitude(input_type, zero_point) < 2**31


def _can_pool(pool: PoolParams, site: Site) -> bool:
    return _sum_fits(pool.input_type, 1 if pool.kind == "max" else pool.window.taps)


def _pool_calls(pool: PoolParams, site: Site) -> list[Call]:
    window, spans = pool.window, []
    for axis, outputs in enumerate(window.output):
        starts = np.arange(outputs) * window.stride[axis] - window.before[axis]
        first = np.maximum(starts, 0)
        spans.append((first, np.minimum(starts + window.filter[axis], window.input[axis]) - first))
    (top, rows), (left, columns) = spans
    height, width = window.input
    batch = np.arange(pool.batches).reshape(-1, 1, 1)
    first = ((batch * height + top[:, np.newaxis]) * width + left) * pool.channels
    rectangles = np.stack(np.broadcast_arrays(first, rows[:, np.newaxis], columns), axis=-1)
    finish = Finish(pool.input_type, pool.low, pool.high)
    code = FoldWindows(pool.kind, pool.input_type, pool.channels, width * pool.channels, finish)
    return _call(code, rectangles, np.zeros(0))


def _spread_axes(total: Sum) -> list[int]:
    return [axis for axis in total.axes if total.shape[axis] > 1]


def _can_sum(total: Sum, site: Site) -> bool:
    """The summed axes must be adjacent, ignoring those of size 1, and must not be the last."""
    axes = _spread_axes(total)
    between = total.shape[axes[0] : axes[-1] + 1] if axes else ()
    fits = _sum_fits(total.input_type, total.count, total.input_zero_point)
    one_stage = isinstance(total.output, Clamp) or total.output.real.size == 1
    return fits and one_stage and _channels(total) > 1 and math.prod(between) == total.count


def _channels(total: Sum) -> int:
    """The values that lie between one term and the next."""
    axes = _spread_axes(total)
    return math.prod(total.shape[axes[-1] + 1 :] if axes else total.shape)


def _sum_calls(total: Sum, site: Site) -> list[Call]:
    zero_point = total.input_zero_point
    largest = 0 if total.is_float else total.count * largest_magnitude(total.input_type, zero_point)
    finish = Finish.of(total.output, site.outputs[0].type, largest)
    start = -zero_point * total.count
    code = FoldWindows("sum", total.input_type, _channels(total), 0, finish, start, total.divisor)
    first = np.arange(site.outputs[0].size // code.channels) * total.count * code.channels
    rectangles = np.stack(np.broadcast_arrays(first, 1, total.count), axis=-1)
    return _call(code, rectangles, code.finish.table(total.output))


ROUTINES = (
    Routine("pool", PoolParams, _pool_calls, _can_pool),
    Routine("sum_neighbouring_axes", Sum, _sum_calls, _can_sum),
)
