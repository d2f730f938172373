"""ARG_MAX, ARG_MIN and TOPK_V2."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.heap import position_of, top_k_keys
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import (
    count_zeros,
    movemask,
    overlapping_chunks,
    stored_type,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.rare.top_k import TopKParams


@dataclass(frozen=True)
class ArgMinMax(RowLoop):
    largest: bool
    of_bools: bool
    output_depth = 1

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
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


@dataclass(frozen=True)
class TopK(RowLoop):
    """The other arguments are the output indices, and scratch for the heap's keys."""

    count: int

    @property
    def output_depth(self) -> int:
        return self.count

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        positions, keys = (pointer + row * self.count for pointer in others)
        top_k_keys(x, self.depth, keys, self.count, target)
        for at in x.function.loop(0, self.count):
            position = position_of(keys[at])
            (output + at).store(x[position])
            (positions + at).store(position.to(positions.dtype))


def _top_k_calls(top: TopKParams, site: Site) -> list[Call]:
    dtypes = (site.inputs[0].type, *(spec.type for spec in site.outputs), "int64")
    keys = site.scratch(top.rows * top.count, "int64")
    code = TopK(top.depth, dtypes, top.count)
    return [code.call(top.rows, Slot("input"), OUTPUT, Slot("output", 1), keys)]


ROUTINES = (
    Routine("arg_min_max", ArgMinMaxParams, _arg_min_max_calls),
    Routine("top_k", TopKParams, _top_k_calls, lambda _, site: site.inputs[0].type != "int64"),
)
