"""SUM and MEAN over adjacent axes, and ARG_MAX and ARG_MIN along the last axis."""

import math
from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.epilogue import Epilogue, RequantizeSum
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import movemask, stored_type
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.copy import View
from motelite.kernels.reduce import Sum


class SumRows(RowLoop):
    """Sums each row, accumulating in the output's type."""

    reduces = True

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        output.store(self.fold(x, Value.__add__, target, lambda values: values.to(output.dtype)))


@frozen()
class SumColumns(LoopBody):
    """Each lane sums `depth` values that are `pitch` apart."""

    depth: int
    pitch: int
    registers = 4

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, output = operands
        function, dtype = x.pointer.function, output.pointer.dtype
        total = [x.load().to(dtype)]
        for at in function.loop(self.pitch, self.depth * self.pitch, self.pitch, total):
            total[0] += x.load(at).to(dtype)
        output.store(total[0])


def _around_summed_axes(total: Sum) -> tuple[int, int]:
    """How many values the axes before the summed ones hold, and those after them."""
    axes = [axis for axis in total.axes if total.shape[axis] > 1]
    first, end = (min(axes), max(axes) + 1) if axes else (0, 0)
    return math.prod(total.shape[:first]), math.prod(total.shape[end:])


def _can_sum(total: Sum, site: Site) -> bool:
    are_adjacent = math.prod(_around_summed_axes(total)) == site.outputs[0].size
    return are_adjacent and _largest(total) < 2**31


def _largest(total: Sum) -> int:
    if total.is_float:
        return 0
    return total.count * largest_magnitude(total.input_type, total.input_zero_point)


def _sum_calls(total: Sum, site: Site) -> list[Call]:
    shape, dtype = total.output_shape, "float32" if total.is_float else "int32"
    epilogue = Epilogue.of(total.output, site.outputs[0].type, _largest(total))
    bias = Operand.constant(np.array(-total.input_zero_point * total.count), dtype)
    outer, inner = _around_summed_axes(total)
    sums = site.scratch(outer * inner, dtype)
    if inner == 1:
        summing = SumRows(total.count, (total.input_type, dtype)).call(outer, Slot("input"), sums)
    else:
        tops = View((outer, inner), (total.count * inner, 1))
        x = Operand(Slot("input"), total.input_type, tops)
        columns = [x, Operand.of(sums, dtype, outer, inner)]
        summing = SumColumns(total.count, inner).call(columns, site.target)
        summing = summing._replace(cycles=site.inputs[0].size // 8)
    output = Operand.of(OUTPUT, site.outputs[0].type, *shape)
    operands = [Operand.of(sums, dtype, *shape), bias, output, *epilogue.operands(total.output)]
    return [summing, RequantizeSum(epilogue, total.divisor).call(operands, site.target)]


@frozen()
class ArgMinMax(RowLoop):
    """Finds the extreme, then the first value that equals it. A NaN wins only if it is first."""

    largest: bool
    reduces = True

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        pick = Value.at_least if self.largest else Value.at_most

        def term(values: Value) -> Value:
            loser = -math.inf if self.largest else math.inf
            return pick(values.like(loser), values) if values.is_float else values

        best = pick(x[0], self.fold(x, pick, target, term))
        function, lanes = x.function, self.lanes(x, target)
        found = [function.constant(self.depth, "int64")]
        for at in function.overlapping_chunks(self.depth, lanes, found):
            equal = movemask((x + at).load(lanes).compare("==", best))
            first = equal.intrinsic("cttz", function.constant(0, "bool")) + at
            found[0] = found[0].at_most(first.where(equal.compare("!=", 0), found[0]))
        output.store(found[0].where(best.compare("==", best), 0).to(output.dtype))


def _is_along_rows(params: ArgMinMaxParams, site: Site) -> bool:
    is_number = site.inputs[0].type == "float32" or site.inputs[0].dtype.kind in "iu"
    return params.inner == 1 and is_number


def _arg_min_max_calls(params: ArgMinMaxParams, site: Site) -> list[Call]:
    dtypes = (stored_type(site.inputs[0]), site.outputs[0].type)
    code = ArgMinMax(params.depth, dtypes, params.largest)
    return [code.call(params.outer, Slot("input"), OUTPUT)]


ROUTINES = (
    Routine("sum_mean", Sum, _sum_calls, _can_sum),
    Routine("arg_min_max", ArgMinMaxParams, _arg_min_max_calls, _is_along_rows),
)
