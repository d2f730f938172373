"""MAX_POOL_2D, AVERAGE_POOL_2D, and MEAN and SUM over adjacent axes."""

import math
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Function, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.rounding import round_half_away
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.pool import PoolParams
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.reduce import Sum
from motelite.schema.tensor import Array

_WINDOW_FIELDS = 3  # A window has an offset, rows and columns.


@dataclass(frozen=True)
class Pool(Code):
    """Arguments: the image, a window for each output pixel, the epilogue's table, the output."""

    mode: str  # It is a pool's kind, or "sum".
    input_type: str
    channels: int
    row_pitch: int
    epilogue: Epilogue
    initial_sum: int = 0
    divisor: float = 1.0  # Only float sums have one.

    def emit(self, function: Function, target: Target) -> None:
        epilogue = self.epilogue
        image, windows, table, output = function.arguments(
            self.input_type, "int32", epilogue.table_type, epilogue.output_type
        )
        length = min(self.channels, 4 * target.lanes)
        lanes = max(1 << (length - 1).bit_length(), target.lanes)
        combine = Value.at_least if self.mode == "max" else Value.__add__
        for pixel in function.loop(function.start, function.stop):
            entry = windows + pixel * _WINDOW_FIELDS
            first, rows, columns = (entry[field].to("int64") for field in range(_WINDOW_FIELDS))
            for channel in function.overlapping_chunks(self.channels, length):
                total = [self._initial(function, lanes)]
                for row in function.loop(0, rows, carrying=total):
                    line = image + first + channel + row * self.row_pitch
                    for column in function.loop(0, columns, carrying=total):
                        values = (line + column * self.channels).load(length).resize(lanes)
                        total[0] = combine(total[0], values.to(total[0].dtype))
                pooled = self._divide(total[0], rows * columns)
                result = epilogue(pooled, lambda field: table[field].splat(lanes), target)
                (output + pixel * self.channels + channel).store(result.resize(length))

    def _initial(self, function: Function, lanes: int) -> Value:
        """The identity of the reduction."""
        dtype = self.input_type
        if self.mode == "max":
            lowest = np.finfo(np.float32).min if dtype == "float32" else np.iinfo(dtype).min
            return function.constant(float(lowest), dtype, lanes)
        return function.constant(self.initial_sum, dtype if dtype == "float32" else "int32", lanes)

    def _divide(self, total: Value, count: Value) -> Value:
        if self.mode in ("max", "sum"):
            return total if self.divisor == 1 else total / self.divisor
        if not total.is_float:  # A float64 quotient of int32 values is never rounded onto a tie.
            return round_half_away(total.to("float64") / count.to("float64"))
        return total / count.to("float32")


def _call(code: Pool, windows: Array, table: Array) -> list[Call]:
    tables = (packed(windows, "int32"), table)
    visits = int((windows[..., 1] * windows[..., 2]).sum())
    pixels, cycles = windows.size // _WINDOW_FIELDS, visits * (code.channels + 8) // 8
    return [Call(code, (Slot("input"), *tables, OUTPUT), pixels, cycles)]


def _sum_fits(input_type: str, count: int, zero_point: int = 0) -> bool:
    if input_type not in ("int8", "uint8", "int16"):
        return input_type == "float32"
    return count * largest_magnitude(input_type, zero_point) < 2**31


def _can_pool(pool: PoolParams, site: Site) -> bool:
    terms = 1 if pool.kind == "max" else pool.window.taps
    return pool.kind != "l2" and _sum_fits(pool.input_type, terms)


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
    windows = np.stack(np.broadcast_arrays(first, rows[:, np.newaxis], columns), axis=-1)
    epilogue = Epilogue(pool.input_type, pool.low, pool.high)
    code = Pool(pool.kind, pool.input_type, pool.channels, width * pool.channels, epilogue)
    return _call(code, windows, epilogue.table(Clamp()))


def _reduced_axes(total: Sum) -> list[int]:
    return [axis for axis in total.axes if total.shape[axis] > 1]


def _can_sum(total: Sum, site: Site) -> bool:
    """The summed axes must be adjacent, ignoring those of size 1, and must not be the last."""
    axes = _reduced_axes(total)
    between = total.shape[axes[0] : axes[-1] + 1] if axes else ()
    fits = _sum_fits(total.input_type, total.count, total.input_zero_point)
    one_stage = isinstance(total.output, Clamp) or total.output.real.size == 1
    return fits and one_stage and _channels(total) > 1 and math.prod(between) == total.count


def _channels(total: Sum) -> int:
    """The stride between consecutive terms of a sum."""
    axes = _reduced_axes(total)
    return math.prod(total.shape[axes[-1] + 1 :] if axes else total.shape)


def _sum_calls(total: Sum, site: Site) -> list[Call]:
    zero_point = total.input_zero_point
    largest = 0 if total.is_float else total.count * largest_magnitude(total.input_type, zero_point)
    epilogue = Epilogue.of(total.output, site.outputs[0].type, largest)
    start = -zero_point * total.count
    code = Pool("sum", total.input_type, _channels(total), 0, epilogue, start, total.divisor)
    first = np.arange(site.outputs[0].size // code.channels) * total.count * code.channels
    windows = np.stack(np.broadcast_arrays(first, 1, total.count), axis=-1)
    return _call(code, windows, code.epilogue.table(total.output))


ROUTINES = (
    Routine("pool", PoolParams, _pool_calls, _can_pool),
    Routine("sum_mean_as_pool", Sum, _sum_calls, _can_sum),
)
