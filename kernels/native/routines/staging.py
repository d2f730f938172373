"""Copying an image into the form that the multiplier wants: wider values, inside a border.

After it, padding costs nothing and one row of a filter reads one run of memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from motelite.kernels.native.ir import Function, Pointer, Value
from motelite.kernels.native.routine import Call, Code, Slot
from motelite.kernels.native.targets import Target


@dataclass(frozen=True)
class Staging(Code):
    """Arguments: the image, and the staged image. A tile is one staged row."""

    input_type: str
    staged_type: str
    offset: int  # added to every value
    border: int  # the value of the padding
    repeat: int  # each value is written this many times
    rows: int
    row_length: int  # values in a row of the input
    above: int
    below: int
    left: int  # staged values in front of each row
    right: int

    @property
    def pitch(self) -> int:
        return self.left + self.row_length * self.repeat + self.right

    @property
    def height(self) -> int:
        return self.above + self.rows + self.below

    def call(self, image: Slot, staged: Slot, batches: int) -> Call:
        tiles = batches * self.height
        return Call(self, [image, staged], tiles, tiles * self.pitch // 8)

    def emit(self, function: Function, target: Target) -> None:
        image, staged = function.arguments(self.input_type, self.staged_type)
        lanes = 4 * target.lanes
        for tile in function.loop(function.start, function.stop):
            destination = staged + tile * self.pitch
            batch = tile // self.height
            row = tile - batch * self.height - self.above
            inside = row.to("uint64").compare("<", self.rows)
            for _ in function.when(inside):
                source = image + (batch * self.rows + row) * self.row_length
                self._fill(destination, self.left, lanes)
                self._convert(source, destination + self.left, max(lanes // self.repeat, 1))
                self._fill(destination + (self.pitch - self.right), self.right, lanes)
            if self.above or self.below:
                for _ in function.when(inside.compare("==", 0)):
                    self._fill(destination, self.pitch, lanes)

    def _convert(self, source: Pointer, destination: Pointer, lanes: int) -> None:
        lanes = min(lanes, self.row_length)
        for at in overlapping(source.function, self.row_length, lanes):
            values = (source + at).load(lanes).to(self.staged_type)
            if self.offset:
                values += self.offset
            if self.repeat > 1:
                values = values.shuffle(lane // self.repeat for lane in range(lanes * self.repeat))
            (destination + at * self.repeat).store(values)

    def _fill(self, destination: Pointer, length: int, lanes: int) -> None:
        lanes, function = min(lanes, length), destination.function
        for at in overlapping(function, length, lanes):
            (destination + at).store(function.constant(self.border, self.staged_type, lanes))


def overlapping(function: Function, length: int, lanes: int) -> Iterator[Value | int]:
    """Where each vector of a run starts. The last steps back, for work that may be done twice."""
    if length:
        yield from function.loop(0, length - length % lanes, lanes)
        if length % lanes:
            yield length - lanes
