"""A loop for routines that must see a whole row before they write any of it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Argument, Call, Code
from motelite.backends.llvm.routines.lanes import Combine, overlapping, power_of_two_within
from motelite.backends.llvm.targets import Target

_MOST_ABREAST = 32


@dataclass(frozen=True)
class Row:
    """`depth` values, `inner` apart. If that is above 1, each lane follows a row of its own."""

    depth: int
    inner: int = field(default=1, kw_only=True)

    @property
    def abreast(self) -> int:
        """How many neighbouring rows are worked on at once."""
        return power_of_two_within(min(self.inner, _MOST_ABREAST))

    def fold(
        self,
        x: Pointer,
        combine: Combine,
        target: Target,
        term: Callable[[Value], Value] = lambda values: values,
    ) -> Value:
        """Combine the terms of a row, into a scalar or into a lane for each row abreast."""
        if self.inner > 1:
            lanes, step, end = self.abreast, self.inner, self.depth * self.inner
        else:
            lanes = step = self.lanes(x, target, registers=4 if self.depth > 128 else 1)
            end = self.depth - self.depth % lanes
        total = [term(x.load(lanes))]
        for at in x.function.loop(step, end, step, carrying=total):
            total[0] = combine(total[0], term((x + at).load(lanes)))
        if self.inner > 1:
            return total[0]
        # The vector is halved down to one lane, and takes in what is left of the row on the way.
        result = total[0]
        while lanes := lanes // 2:
            result = combine(*result.split(lanes))
            if self.depth & lanes:
                result = combine(result, term((x + end).load(lanes)))
                end += lanes
        return result.lane(0)

    def lanes(self, x: Pointer, target: Target, registers: int = 1) -> int:
        """The most that fit both the row and so many registers."""
        room = registers * 4 * target.lanes // np.dtype(x.kind).itemsize
        return power_of_two_within(min(room, self.depth))

    def vectors(self, x: Pointer, target: Target) -> Iterator[tuple[Value | int, Value]]:
        """Each place in the row, and the values there. The last two may overlap."""
        if self.inner > 1:
            for step in x.function.loop(0, self.depth * self.inner, self.inner):
                yield step, (x + step).load(self.abreast)
            return
        lanes = power_of_two_within(min(target.lanes, self.depth))
        for at in overlapping(x.function, self.depth, lanes):
            yield at, (x + at).load(lanes)


@dataclass(frozen=True)
class RowPasses(Row, Code):
    """Arguments, of the types in `kinds`: the input, the output, then others.

    The input is [outer, depth, inner]. A tile is a row, or rows abreast; two tiles may share some.
    """

    kinds: tuple[str, ...]

    @property
    def tiles_across(self) -> int:
        return -(-self.inner // self.abreast)

    def call(self, outer: int, *arguments: Argument) -> Call:
        tiles = outer * self.tiles_across
        return Call(self, arguments, tiles, tiles * (100 + 2 * self.depth))

    @property
    def output_depth(self) -> int:
        return self.depth

    def emit(self, function: Function, target: Target) -> None:
        x, output, *others = function.arguments(*self.kinds)
        for tile in function.loop(function.start, function.stop):
            outer = tile // self.tiles_across * self.inner
            first = self.first_lane(tile)
            row, results = x + (outer * self.depth + first), outer * self.output_depth + first
            self.emit_row(row, output + results, others, tile, target)

    def first_lane(self, tile: Value) -> Value:
        """Where along `inner` a tile starts."""
        return (tile % self.tiles_across * self.abreast).at_most(self.inner - self.abreast)

    @abstractmethod
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None: ...
