"""A loop over rows, for ops such as softmax that read a whole row before they write it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Argument, Call, Code
from motelite.backends.llvm.routines.simd import floor_power_of_two
from motelite.backends.llvm.targets import Target


@frozen()
class RowLoop(Code):
    """Arguments, of the types in `dtypes`: the input, the output, then others. A tile is a row."""

    depth: int
    dtypes: tuple[str, ...]
    reduces = False  # If set, the output has one value for each row.

    def call(self, rows: int, *arguments: Argument) -> Call:
        return Call(self, arguments, rows, rows * (100 + 2 * self.depth))

    def emit(self, function: Function, target: Target) -> None:
        x, output, *others = function.arguments(*self.dtypes)
        for row in function.loop(function.start, function.stop):
            results = output + row * (1 if self.reduces else self.depth)
            self.emit_row([x + row * self.depth, results, *others], row, target)

    @abstractmethod
    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        """The first two operands point at this row in the input and in the output."""

    def fold(
        self,
        x: Pointer,
        combine: Callable[[Value, Value], Value],
        target: Target,
        term: Callable[[Value], Value] = lambda values: values,
    ) -> Value:
        """Reduce a row's terms to a scalar."""
        lanes = self.lanes(x, target)
        end = self.depth - self.depth % lanes
        total = [term(x.load(lanes))]
        for at in x.function.loop(lanes, end, lanes, carrying=total):
            total[0] = combine(total[0], term((x + at).load(lanes)))
        # Halve the vector down to one lane, taking in the row's remainder on the way.
        result = total[0]
        while lanes := lanes // 2:
            result = combine(*result.split(lanes))
            if self.depth & lanes:
                result = combine(result, term((x + end).load(lanes)))
                end += lanes
        return result.lane(0)

    def lanes(self, x: Pointer, target: Target) -> int:
        """The most lanes that fit in both the row and a register."""
        room = 4 * target.lanes // np.dtype(x.dtype).itemsize
        return floor_power_of_two(min(room, self.depth))

    def vectors(self, x: Pointer, target: Target) -> Iterator[tuple[Value | int, Value]]:
        """A loop that yields each offset in the row and its vector. The last two may overlap."""
        lanes = floor_power_of_two(min(target.lanes, self.depth))
        for at in x.function.overlapping_chunks(self.depth, lanes):
            yield at, (x + at).load(lanes)
