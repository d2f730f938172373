"""SUM, MEAN, REDUCE_MAX, REDUCE_MIN, ARG_MAX and ARG_MIN. pool.py has faster forms of some."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.epilogue import LoopEpilogue, RequantizeSum
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import count_zeros, movemask, stored_type
from motelite.backends.llvm.routines.strided_loop import Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.reduce import ReduceParams, Sum
from motelite.schema.tensor import Shape

# The keys are NumPy's names.
_COMBINE = {"fmax": Value.at_least, "fmin": Value.at_most, "add": Value.__add__}


@dataclass(frozen=True)
class ReduceRows(RowLoop):
    """Reduces each row, accumulating in the output's type."""

    combine: str
    identity: float | None  # Only floats have one, which also replaces NaNs.
    reduces = True

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        combine = _COMBINE[self.combine]

        def term(values: Value) -> Value:
            values = values.to(output.dtype)
            return values if self.identity is None else combine(values.like(self.identity), values)

        output.store(self.fold(x, combine, target, term))


def _runs(shape: Shape, axes: Sequence[int]) -> list[tuple[int, int, int]]:
    """(outer, depth, inner) for each group of adjacent axes, once earlier groups are reduced."""
    runs: list[tuple[int, int, int]] = []
    outer = 1
    for axis, extent in enumerate(shape):
        if axis not in axes:
            outer *= extent
        elif extent > 1:
            depth = runs.pop()[1] if runs and runs[-1][0] == outer else 1
            runs.append((outer, depth * extent, math.prod(shape[axis + 1 :])))
    return runs or [(1, 1, outer)]


def _reduce_axes(
    site: Site, axes: Sequence[int], combine: str, dtype: str, into: Slot, identity: float | None
) -> list[Call]:
    """The calls that reduce input 0 over `axes`, into values of `dtype`."""
    x, calls = site.inputs[0], []
    source, source_type, runs = Slot("input"), stored_type(x), _runs(x.shape, axes)
    for number, (outer, depth, inner) in enumerate(runs, 1):
        result = into if number == len(runs) else site.scratch(outer * inner, dtype)
        code = ReduceRows(depth, (source_type, dtype), combine, identity, inner=inner)
        calls.append(code.call(outer, source, result))
        source, source_type = result, dtype
    return calls


def _reduce_calls(fold: ReduceParams, site: Site) -> list[Call]:
    identity = fold.identity.item() if site.inputs[0].type == "float32" else None
    dtype = stored_type(site.outputs[0])
    return _reduce_axes(site, fold.axes, fold.combine, dtype, OUTPUT, identity)


def _reads_numbers(params: ReduceParams | ArgMinMaxParams, site: Site) -> bool:
    return site.inputs[0].type == "float32" or site.inputs[0].dtype.kind in "iu"


def _is_min_or_max(fold: ReduceParams, site: Site) -> bool:
    return fold.combine in ("fmax", "fmin") and _reads_numbers(fold, site)


def _largest(total: Sum) -> int:
    if total.is_float:
        return 0
    return total.count * largest_magnitude(total.input_type, total.input_zero_point)


def _sum_calls(total: Sum, site: Site) -> list[Call]:
    shape, dtype = total.output_shape or (1,), "float32" if total.is_float else "int32"
    stage, table = LoopEpilogue.of(total.output, site.outputs[0].type, shape, _largest(total))
    bias = Operand.constant(np.array([-total.input_zero_point * total.count]), dtype, shape)
    sums = Operand.of(site.scratch(site.outputs[0].size, dtype), dtype, *shape)
    operands = [sums, bias, Operand.of(OUTPUT, site.outputs[0].type, *shape), table]
    calls = _reduce_axes(site, total.axes, "add", dtype, sums.start, None)
    return [*calls, RequantizeSum(stage, total.divisor).call(operands, site.target)]


@dataclass(frozen=True)
class ArgMinMax(RowLoop):
    largest: bool
    reduces = True

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        position = self._across_rows(x) if self.inner > 1 else self._along_row(x, target)
        output.store(position.to(output.dtype))

    def _across_rows(self, x: Pointer) -> Value:
        """Each lane scans its own row. A NaN wins only if it comes first."""
        lanes = self.parallel_rows
        state = [x.load(lanes), x.function.constant(0, "int32", lanes)]
        for step in x.function.loop(1, self.depth, carrying=state):
            values, (best, position) = (x + step * self.inner).load(lanes), state
            wins = values.compare(">" if self.largest else "<", best)
            state[0] = values.where(wins, best)
            state[1] = position.like(step.to("int32")).where(wins, position)
        return state[1]

    def _along_row(self, x: Pointer, target: Target) -> Value:
        """Find the extreme, and then the first value that equals it."""
        pick = Value.at_least if self.largest else Value.at_most

        def term(values: Value) -> Value:
            loser = -math.inf if self.largest else math.inf
            return pick(values.like(loser), values) if values.is_float else values

        best = pick(x[0], self.fold(x, pick, target, term))
        function, lanes = x.function, self.lanes(x, target, registers=1)
        found = [function.constant(self.depth, "int64")]
        for at in function.overlapping_chunks(self.depth, lanes, found):
            equal = movemask((x + at).load(lanes).compare("==", best))
            first = (count_zeros(equal, leading=False) + at).where(equal.compare("!=", 0), found[0])
            found[0] = found[0].at_most(first)
        return found[0].where(best.compare("==", best), 0)


def _arg_min_max_calls(params: ArgMinMaxParams, site: Site) -> list[Call]:
    dtypes = (stored_type(site.inputs[0]), site.outputs[0].type)
    code = ArgMinMax(params.depth, dtypes, params.largest, inner=params.inner)
    return [code.call(params.outer, Slot("input"), OUTPUT)]


ROUTINES = (
    Routine("reduce", ReduceParams, _reduce_calls, _is_min_or_max),
    Routine("sum_mean", Sum, _sum_calls, lambda total, _: _largest(total) < 2**31),
    Routine("arg_min_max", ArgMinMaxParams, _arg_min_max_calls, _reads_numbers),
)
