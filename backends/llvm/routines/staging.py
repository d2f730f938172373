"""Copying an image into the form that the multiplier wants: wider values, inside a border.

After it, padding costs nothing and one row of a filter reads one run of memory.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Call, Code, Slot
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.layout import Layout

_FLAT_ROW = 2048  # values in a staged row, when the image has no border to give it rows


@dataclass(frozen=True)
class Staging(Code):
    """Arguments: the staged image, and the image. A tile is one staged row."""

    input_type: str  # empty if only the border is written
    staged_type: str
    offset: int  # added to every value
    pad_value: int  # the value of the padding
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

    @classmethod
    def call(cls, image: Slot | None, layout: Layout, staged: Slot, repeat: int = 1) -> Call:
        """With no image, it writes the border round one that a layer puts there."""
        batches, rows, columns, channels = layout.shape
        if not layout.has_padding:  # any cut will do, and layers that cut alike share their code
            pixels = batches * rows * columns
            most = min(max(_FLAT_ROW * repeat // channels, 1), pixels)
            columns = next(count for count in range(most, 0, -1) if pixels % count == 0)
            batches, rows = pixels // columns, 1
        (above, left), (below, right) = layout.before, layout.after
        code = cls(
            input_type=layout.value_type if image else "",
            staged_type=layout.stored_type,
            offset=layout.offset,
            pad_value=layout.pad_value + layout.offset,
            repeat=repeat,
            rows=rows,
            row_length=columns * channels // repeat,
            above=above,
            below=below,
            left=left * channels,
            right=right * channels,
        )
        tiles = batches * code.height
        written = layout.size if image else layout.size - math.prod(layout.shape)
        return Call(code, [staged, image] if image else [staged], tiles, written // 8)

    def emit(self, function: Function, target: Target) -> None:
        staged, *images = function.arguments(*filter(None, (self.staged_type, self.input_type)))
        lanes = 4 * target.lanes
        for tile in function.loop(function.start, function.stop):
            destination = staged + tile * self.pitch
            batch = tile // self.height
            row = tile - batch * self.height - self.above
            inside = row.to("uint64").compare("<", self.rows)
            for _ in function.when(inside):
                self._fill(destination, self.left, lanes)
                for image in images:
                    source = image + (batch * self.rows + row) * self.row_length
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
            (destination + at).store(function.constant(self.pad_value, self.staged_type, lanes))


def overlapping(
    function: Function, length: int, lanes: int, carrying: list[Value] | None = None
) -> Iterator[Value | int]:
    """Where each vector of a run starts. The last steps back, for work that may be done twice."""
    if length:
        yield from function.loop(0, length - length % lanes, lanes, carrying)
        if length % lanes:
            yield length - lanes
