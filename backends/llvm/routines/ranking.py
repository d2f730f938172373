"""ARG_MAX, ARG_MIN and the top k."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.heap import position_of, rank_row
from motelite.backends.llvm.routines.lanes import count_zeros, lane_bits, overlapping, stored_type
from motelite.backends.llvm.routines.rows import RowPasses
from motelite.backends.llvm.targets import Target
from motelite.kernels.arg_min_max import ArgMinMaxParams
from motelite.kernels.rare.top_k import TopKParams


@dataclass(frozen=True)
class FindExtreme(RowPasses):
    largest: bool
    of_bools: bool
    output_depth = 1

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        position = self._abreast(x) if self.inner > 1 else self._along(x, target)
        output.store(position.to(output.kind))

    def _rivals(self, values: Value) -> Value:
        return values.at_most(1) if self.of_bools else values

    def _abreast(self, x: Pointer) -> Value:
        """Nothing beats a NaN that comes first, and a later one beats nothing."""
        state = [self._rivals(x.load(self.abreast)), x.function.constant(0, "int32", self.abreast)]
        for step in x.function.loop(1, self.depth, carrying=state):
            values, (best, position) = (x + step * self.inner).load(self.abreast), state
            wins = self._rivals(values).compare(">" if self.largest else "<", best)
            state[0] = self._rivals(values).where(wins, best)
            state[1] = position.like(step.to("int32")).where(wins, position)
        return state[1]

    def _along(self, x: Pointer, target: Target) -> Value:
        """Find the extreme, and then the first value that equals it."""
        pick = Value.at_least if self.largest else Value.at_most

        def term(values: Value) -> Value:
            loser = -math.inf if self.largest else math.inf
            return pick(values.like(loser), values) if values.is_float else self._rivals(values)

        best = pick(self._rivals(x[0]), self.fold(x, pick, target, term))
        function, lanes = x.function, self.lanes(x, target, registers=1)
        found = [function.constant(self.depth, "int64")]
        for at in overlapping(function, self.depth, lanes, found):
            equal = lane_bits(self._rivals((x + at).load(lanes)).compare("==", best))
            first = (count_zeros(equal, leading=False) + at).where(equal.compare("!=", 0), found[0])
            found[0] = found[0].at_most(first)
        return found[0].where(best.compare("==", best), 0)


def _extreme_calls(extreme: ArgMinMaxParams, site: Site) -> list[Call]:
    x, largest = site.inputs[0], extreme.largest
    kinds = (stored_type(x), site.outputs[0].type)
    code = FindExtreme(extreme.depth, kinds, largest, x.type == "bool", inner=extreme.inner)
    return [code.call(extreme.outer, Slot("input"), OUTPUT)]


@dataclass(frozen=True)
class TopRows(RowPasses):
    """The other arguments are the positions, and room for as many keys."""

    count: int

    @property
    def output_depth(self) -> int:
        return self.count

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        positions, keys = (pointer + row * self.count for pointer in others)
        rank_row(x, self.depth, keys, self.count, target)
        for at in x.function.loop(0, self.count):
            position = position_of(keys[at])
            (output + at).store(x[position])
            (positions + at).store(position.to(positions.kind))


def _top_calls(top: TopKParams, site: Site) -> list[Call]:
    kinds = (site.inputs[0].type, *(spec.type for spec in site.outputs), "int64")
    keys = site.scratch(top.rows * top.count, "int64")
    code = TopRows(top.depth, kinds, top.count)
    return [code.call(top.rows, Slot("input"), OUTPUT, Slot("output", 1), keys)]


ROUTINES = (
    Routine("extreme_position", ArgMinMaxParams, _extreme_calls),
    Routine("top_k", TopKParams, _top_calls, lambda _, site: site.inputs[0].type != "int64"),
)
