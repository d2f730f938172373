"""SUM, MEAN, REDUCE_MAX, ARG_MAX and the other reductions. pool.py has faster forms of some."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import (
    Combine,
    count_zeros,
    movemask,
    overlapping_chunks,
    stored_type,
)
from motelite.backends.llvm.routines.strided_loop import (
    Cursor,
    LoopBody,
    LoopEpilogue,
    Operand,
    strided_loop,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.reduce import ReduceParams, Sum
from motelite.schema.tensor import Shape

# The keys are NumPy's names. On bools, a maximum is "any" and a minimum is "all".
_COMBINE: Mapping[str, Combine] = {
    **dict.fromkeys(("fmax", "logical_or"), Value.at_least),
    **dict.fromkeys(("fmin", "logical_and"), Value.at_most),
    "add": Value.__add__,
    "multiply": Value.__mul__,
}


@dataclass(frozen=True)
class ReduceRows(RowLoop):
    """Reduces each row, accumulating in the output's type."""

    combine: str
    identity: float | None  # for floats, where it also replaces NaNs
    of_bools: bool
    output_depth = 1

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        combine = _COMBINE[self.combine]

        def term(values: Value) -> Value:
            values = values.to(output.dtype)
            return values if self.identity is None else combine(values.like(self.identity), values)

        total = self.fold(x, combine, target, term)
        output.store(total.at_most(1) if self.of_bools else total)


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
        dtypes = (source_type, dtype)
        code = ReduceRows(depth, dtypes, combine, identity, x.type == "bool", inner=inner)
        calls.append(code.call(outer, source, result))
        source, source_type = result, dtype
    return calls


def _reduce_calls(fold: ReduceParams, site: Site) -> list[Call]:
    identity = fold.identity.item() if site.inputs[0].type == "float32" else None
    return _reduce_axes(
        site, fold.axes, fold.combine, stored_type(site.outputs[0]), OUTPUT, identity
    )


def _can_reduce(fold: ReduceParams, site: Site) -> bool:
    """A float REDUCE_PROD stays in NumPy, as whether it overflows depends on the order."""
    if site.inputs[0].dtype.kind in "iu":
        return fold.combine in _COMBINE
    picks = fold.combine in _COMBINE.keys() - {"add", "multiply"}
    return picks and site.inputs[0].type in ("float32", "bool")


@dataclass(frozen=True)
class RequantizeSum(LoopBody):
    start: int
    divisor: float
    stage: LoopEpilogue

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, output, table = operands
        total = sums.load() / self.divisor if self.divisor != 1 else sums.load() + self.start
        output.store(self.stage(total, table, target))


def _largest(total: Sum) -> int:
    if total.is_float:
        return 0
    return total.count * largest_magnitude(total.input_type, total.input_zero_point)


def _sum_calls(total: Sum, site: Site) -> list[Call]:
    shape, dtype = total.output_shape or (1,), "float32" if total.is_float else "int32"
    stage, table = LoopEpilogue.of(total.output, site.outputs[0].type, shape, _largest(total))
    last = RequantizeSum(-total.input_zero_point * total.count, total.divisor, stage)
    sums = Operand.broadcast(site.scratch(site.outputs[0].size, dtype), dtype, shape, shape)
    output = Operand.broadcast(OUTPUT, site.outputs[0].type, shape, shape)
    calls = _reduce_axes(site, total.axes, "add", dtype, sums.start, None)
    return [*calls, strided_loop(last, [sums, output, table], site.target)]


@dataclass(frozen=True)
class ArgMinMax(RowLoop):
    largest: bool
    of_bools: bool
    output_depth = 1

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output = operands
        position = self._across_rows(x) if self.inner > 1 else self._along_row(x, target)
        output.store(position.to(output.dtype))

    def _comparable(self, values: Value) -> Value:
        return values.at_most(1) if self.of_bools else values

    def _across_rows(self, x: Pointer) -> Value:
        """Each lane scans its own row. A NaN wins only if it comes first."""
        state = [
            self._comparable(x.load(self.parallel_rows)),
            x.function.constant(0, "int32", self.parallel_rows),
        ]
        for step in x.function.loop(1, self.depth, carrying=state):
            values, (best, position) = (x + step * self.inner).load(self.parallel_rows), state
            wins = self._comparable(values).compare(">" if self.largest else "<", best)
            state[0] = self._comparable(values).where(wins, best)
            state[1] = position.like(step.to("int32")).where(wins, position)
        return state[1]

    def _along_row(self, x: Pointer, target: Target) -> Value:
        """Find the extreme, and then the first value that equals it."""
        pick = Value.at_least if self.largest else Value.at_most

        def term(values: Value) -> Value:
            loser = -math.inf if self.largest else math.inf
            return pick(values.like(loser), values) if values.is_float else self._comparable(values)

        best = pick(self._comparable(x[0]), self.fold(x, pick, target, term))
        function, lanes = x.function, self.lanes(x, target, registers=1)
        found = [function.constant(self.depth, "int64")]
        for at in overlapping_chunks(function, self.depth, lanes, found):
            equal = movemask(self._comparable((x + at).load(lanes)).compare("==", best))
            first = (count_zeros(equal, leading=False) + at).where(equal.compare("!=", 0), found[0])
            found[0] = found[0].at_most(first)
        return found[0].where(best.compare("==", best), 0)


def _arg_min_max_calls(params: ArgMinMaxParams, site: Site) -> list[Call]:
    x, largest = site.inputs[0], params.largest
    dtypes = (stored_type(x), site.outputs[0].type)
    code = ArgMinMax(params.depth, dtypes, largest, x.type == "bool", inner=params.inner)
    return [code.call(params.outer, Slot("input"), OUTPUT)]


ROUTINES = (
    Routine("reduce", ReduceParams, _reduce_calls, _can_reduce),
    Routine("sum_mean", Sum, _sum_calls, lambda total, _: _largest(total) < 2**31),
    Routine("arg_min_max", ArgMinMaxParams, _arg_min_max_calls),
)
