"""MAX_POOL_2D and AVERAGE_POOL_2D, a vector of channels at a time."""

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.rounding import round_half_away
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.pool import PoolParams

_WINDOW_FIELDS = 3  # A window has an offset, rows and columns.


@frozen()
class Pool(Code):
    """Arguments: the image, a window for each output pixel, and the output."""

    kind: str
    dtype: str
    channels: int
    row_pitch: int
    low: float
    high: float

    def emit(self, function: Function, target: Target) -> None:
        image, windows, output = function.arguments(self.dtype, "int32", self.dtype)
        length = min(self.channels, 4 * target.lanes)
        lanes = max(1 << (length - 1).bit_length(), target.lanes)
        combine = Value.at_least if self.kind == "max" else Value.__add__
        is_float = self.dtype == "float32"
        if self.kind == "max":
            lowest = np.finfo(np.float32).min if is_float else np.iinfo(self.dtype).min
            initial = function.constant(float(lowest), self.dtype, lanes)
        else:
            initial = function.constant(0, self.dtype if is_float else "int32", lanes)
        for pixel in function.loop(function.start, function.stop):
            entry = windows + pixel * _WINDOW_FIELDS
            first, rows, columns = (entry[field].to("int64") for field in range(_WINDOW_FIELDS))
            for channel in function.overlapping_chunks(self.channels, length):
                total = [initial]
                for row in function.loop(0, rows, carrying=total):
                    line = image + first + channel + row * self.row_pitch
                    for column in function.loop(0, columns, carrying=total):
                        values = (line + column * self.channels).load(length).resize(lanes)
                        total[0] = combine(total[0], values.to(total[0].dtype))
                pooled = total[0] if self.kind == "max" else _average(total[0], rows * columns)
                result = pooled.clamp(self.low, self.high).to(self.dtype)
                (output + pixel * self.channels + channel).store(result.resize(length))


def _average(total: Value, count: Value) -> Value:
    if total.is_float:
        return total / count.to("float32")
    # A float64 quotient of int32 values is never rounded onto a tie.
    return round_half_away(total.to("float64") / count.to("float64"))


def _can_pool(pool: PoolParams, site: Site) -> bool:
    terms = 1 if pool.kind == "max" else pool.window.taps
    fits = pool.is_float or terms * largest_magnitude(pool.input_type, 0) < 2**31
    return pool.kind != "l2" and fits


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
    row_pitch = width * pool.channels
    code = Pool(pool.kind, pool.input_type, pool.channels, row_pitch, pool.low, pool.high)
    cycles = pool.batches * int(rows.sum() * columns.sum()) * (pool.channels + 8) // 8
    return [Call(code, (Slot("input"), packed(windows, "int32"), OUTPUT), first.size, cycles)]


ROUTINES = (Routine("pool", PoolParams, _pool_calls, _can_pool),)
