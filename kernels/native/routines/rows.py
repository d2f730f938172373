"""A loop for routines that must see a whole row before they write any of it."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from motelite.kernels.native.ir import Function, Pointer, Value
from motelite.kernels.native.routine import Argument, Call, Code
from motelite.kernels.native.routines.staging import overlapping
from motelite.kernels.native.targets import Target


@dataclass(frozen=True)
class RowPasses(Code):
    """Arguments, of the types in `kinds`: the input, the output, then others. A tile is a row."""

    depth: int
    kinds: tuple[str, ...]

    def call(self, rows: int, *arguments: Argument) -> Call:
        return Call(self, arguments, rows, rows * (100 + 2 * self.depth))

    @property
    def output_depth(self) -> int:
        return self.depth

    def emit(self, function: Function, target: Target) -> None:
        x, output, *others = function.arguments(*self.kinds)
        for row in function.loop(function.start, function.stop):
            self.emit_row(
                x + row * self.depth, output + row * self.output_depth, others, row, target
            )

    @abstractmethod
    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None: ...

    def fold(
        self,
        x: Pointer,
        combine: Callable[[Value, Value], Value],
        target: Target,
        term: Callable[[Value], Value] = lambda values: values,
    ) -> Value:
        """Combine the terms of a row, a vector at a time, and then the lanes and what is left."""
        lanes = min(target.lanes, self.depth)
        in_vectors = self.depth - self.depth % lanes
        total = [term(x.load(lanes))]
        for at in x.function.loop(lanes, in_vectors, lanes, carrying=total):
            total[0] = combine(total[0], term((x + at).load(lanes)))
        parts = list(map(total[0].lane, range(lanes)))
        if rest := self.depth - in_vectors:
            parts += map(term((x + in_vectors).load(rest)).lane, range(rest))
        return functools.reduce(combine, parts)

    def vectors(self, x: Pointer, target: Target) -> Iterator[tuple[Value | int, Value]]:
        """Each place in the row, and the values there. The last two may overlap."""
        lanes = min(target.lanes, self.depth)
        for at in overlapping(x.function, self.depth, lanes):
            yield at, (x + at).load(lanes)
