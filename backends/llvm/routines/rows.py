"""A loop over rows, for ops such as softmax that read a whole row before they write it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Argument, Call, Code
from motelite.backends.llvm.routines.simd import floor_power_of_two
from motelite.backends.llvm.targets import Target

_MAX_PARALLEL_ROWS = 32


@dataclass(frozen=True)
class Row:
    """`depth` values at a stride of `inner`. If that is above 1, each lane has its own row."""

    depth: int
    inner: int = field(default=1, kw_only=True)

    @property
    def parallel_rows(self) -> int:
        """How many adjacent rows are processed at once, one in each lane."""
        return floor_power_of_two(min(self.inner, _MAX_PARALLEL_ROWS))

    def fold(
        self,
        x: Pointer,
        combine: Callable[[Value, Value], Value],
        target: Target,
        term: Callable[[Value], Value] = lambda values: values,
    ) -> Value:
        """Reduce a row's terms to a scalar, or those of parallel rows to a lane each."""
        if self.inner > 1:
            lanes, step, end = self.parallel_rows, self.inner, self.depth * self.inner
        else:
            lanes = step = self.lanes(x, target, registers=4 if self.depth > 128 else 1)
            end = self.depth - self.depth % lanes
        total = [term(x.load(lanes))]
        for at in x.function.loop(step, end, step, carrying=total):
            total[0] = combine(total[0], term((x + at).load(lanes)))
        if self.inner > 1:
            return total[0]
        # Halve the vector down to one lane, taking in the row's remainder on the way.
        result = total[0]
        while lanes := lanes // 2:
            result = combine(*result.split(lanes))
            if self.depth & lanes:
                result = combine(result, term((x + end).load(lanes)))
                end += lanes
        return result.lane(0)

    def lanes(self, x: Pointer, target: Target, registers: int = 1) -> int:
        """The most lanes that fit in both the row and this many registers."""
        room = registers * 4 * target.lanes // np.dtype(x.dtype).itemsize
        return floor_power_of_two(min(room, self.depth))

    def vectors(self, x: Pointer, target: Target) -> Iterator[tuple[Value | int, Value]]:
        """A loop that yields each offset in the row and its vector. The last two may overlap."""
        lanes = floor_power_of_two(min(target.lanes, self.depth))
        for at in x.function.overlapping_chunks(self.depth, lanes):
            yield at, (x + at).load(lanes)


@dataclass(frozen=True)
class RowLoop(Row, Code):
    """Arguments, of the types in `dtypes`: the input, the output, then others.

    The input is [outer, depth, inner]. A tile is one row or some parallel rows. Tiles may overlap.
    """

    dtypes: tuple[str, ...]
    reduces = False  # If set, the output has one value for each row.

    @property
    def tiles_across(self) -> int:
        return -(-self.inner // self.parallel_rows)

    def call(self, outer: int, *arguments: Argument) -> Call:
        tiles = outer * self.tiles_across
        return Call(self, arguments, tiles, tiles * (100 + 2 * self.depth))

    def emit(self, function: Function, target: Target) -> None:
        x, output, *others = function.arguments(*self.dtypes)
        for tile in function.loop(function.start, function.stop):
            outer = tile // self.tiles_across * self.inner
            first = tile % self.tiles_across * self.parallel_rows
            first = first.at_most(self.inner - self.parallel_rows)
            row = x + (outer * self.depth + first)
            results = outer * (1 if self.reduces else self.depth) + first
            self.emit_row([row, output + results, *others], tile, target)

    @abstractmethod
    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        """The first two operands point at this row in the input and in the output."""
