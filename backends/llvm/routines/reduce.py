"""SUM, MEAN, REDUCE_MAX and the other reductions over any axes, and CUMSUM. See also pool.py."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import Combine, stored_type
from motelite.backends.llvm.routines.strided_loop import (
    Cursor,
    LoopBody,
    LoopEpilogue,
    Operand,
    strided_loop,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.rare.cumsum import CumSumParams
from motelite.kernels.reduce import IntegerSum, ReduceParams, Sum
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

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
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
    if _of_integers(fold, site):
        return fold.combine in _COMBINE
    picks = fold.combine in _COMBINE.keys() - {"add", "multiply"}
    return picks and site.inputs[0].type in ("float32", "bool")


def _of_integers(params: ReduceParams | IntegerSum, site: Site) -> bool:
    return site.inputs[0].dtype.kind in "iu"


@dataclass(frozen=True)
class RequantizeSum(LoopBody):
    start: int
    divisor: float
    stage: LoopEpilogue

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, output, table = operands
        total = sums.load() / self.divisor if self.divisor != 1 else sums.load() + self.start
        output.store(self.stage(total, table, target))


@dataclass(frozen=True)
class DivideSum(LoopBody):
    divisor: int

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        total = operands[0].load()
        size = total.at_least(-total) // self.divisor
        operands[1].store((-size).where(total.compare("<", 0), size).to(operands[1].pointer.dtype))


def _sum_then(
    site: Site, axes: Sequence[int], dtype: str, shape: Shape, last: LoopBody, *tables: Operand
) -> list[Call]:
    output = site.outputs[0]
    sums = site.scratch(output.size, dtype)
    operands = [
        Operand.broadcast(*side, shape, shape) for side in ((sums, dtype), (OUTPUT, output.type))
    ]
    calls = _reduce_axes(site, axes, "add", dtype, sums, None)
    return [*calls, strided_loop(last, [*operands, *tables], site.target)]


def _largest(total: Sum) -> int:
    if total.is_float:
        return 0
    return total.count * largest_magnitude(total.input_type, total.input_zero_point)


def _sum_calls(total: Sum, site: Site) -> list[Call]:
    shape, dtype = total.output_shape or (1,), "float32" if total.is_float else "int32"
    stage, table = LoopEpilogue.of(total.output, site.outputs[0].type, shape, _largest(total))
    last = RequantizeSum(-total.input_zero_point * total.count, total.divisor, stage)
    return _sum_then(site, total.axes, dtype, shape, last, table)


def _integer_sum_calls(total: IntegerSum, site: Site) -> list[Call]:
    return _sum_then(site, total.axes, "int64", (site.outputs[0].size,), DivideSum(total.divisor))


@dataclass(frozen=True)
class CumSum(RowLoop):
    exclusive: bool
    reverse: bool

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        total = [x.function.constant(0, x.dtype, self.parallel_rows)]
        for step in x.function.loop(0, self.depth, carrying=total):
            at = (-step + (self.depth - 1) if self.reverse else step) * self.inner
            before, total[0] = total[0], total[0] + (x + at).load(self.parallel_rows)
            (output + at).store(before if self.exclusive else total[0])


def _cumsum_calls(params: CumSumParams, site: Site) -> list[Call]:
    assert params.axis is not None
    shape, axis, dtypes = params.shape, params.axis, (site.outputs[0].type,) * 2
    inner = math.prod(shape[axis + 1 :])
    code = CumSum(shape[axis], dtypes, params.exclusive, params.reverse, inner=inner)
    return [code.call(math.prod(shape[:axis]), Slot("input"), OUTPUT)]


ROUTINES = (
    Routine("reduce", ReduceParams, _reduce_calls, _can_reduce),
    Routine("sum_mean", Sum, _sum_calls, lambda total, _: _largest(total) < 2**31),
    Routine("sum_mean_unquantized", IntegerSum, _integer_sum_calls, _of_integers),
    Routine("cumsum", CumSumParams, _cumsum_calls, lambda params, _: params.axis is not None),
)
