"""Copies that read along one axis and write along another, a square of registers at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Value, concatenate
from motelite.backends.llvm.routine import ALIGNMENT, Call
from motelite.backends.llvm.routines.lanes import overlapping
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, merge_axes, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View

_PIECE = 16  # bytes: every target shuffles quickly within so many
_MOST_WOVEN = 4  # lines, beyond which one shuffle of them all is no longer quick


@dataclass(frozen=True)
class Crossing(Formula):
    """Each lane of the source starts a run of `count` values, which go to as many lines."""

    width: int  # of an element, in bytes
    count: int
    pitch: int  # from one line that is written to the next

    def lanes(self, target: Target) -> int:
        return 4 * target.lanes // self.width

    def scattered_lanes(self, target: Target) -> int:
        return self.lanes(target)


class Squares(Crossing):
    def lanes(self, target: Target) -> int:
        """Lines that are far apart push each other out of the cache, so they are written whole."""
        return max(min(ALIGNMENT // self.width, 32), super().lanes(target))

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (source, destination), side = operands, _PIECE // self.width
        run, register = min(side, self.count), 4 * target.lanes // self.width
        for at in overlapping(source.pointer.function, self.count, run):
            for first in range(0, source.length, register):
                length = min(register, source.length - first)
                runs = [(source.element(first + lane) + at).load(run) for lane in range(length)]
                pieces = [runs[lane % length].resize(side) for lane in range(register)]
                start = destination.element(first) + at * self.pitch
                for number, line in enumerate(_transposed(pieces, target)[:run]):
                    (start + number * self.pitch).store(line.resize(length))


def _transposed(pieces: Sequence[Value], target: Target) -> list[Value]:
    """Register n holds lane n of every piece."""
    side = pieces[0].lanes
    lines = [concatenate(pieces[first::side]) for first in range(side)]
    # Interleaving the two halves of a list, once for each bit of its length, transposes it.
    for _ in range(side.bit_length() - 1):
        pairs = zip(lines, lines[side // 2 :], strict=False)
        lines = [line for pair in pairs for line in target.interleave(*pair)]
    return lines


class Unweave(Crossing):
    """The runs are short and lie end to end, as the colours of pixels do."""

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, destination = operands
        woven = source.pointer.load(source.length * self.count)
        for line in range(self.count):
            values = woven.shuffle(range(line, woven.lanes, self.count))
            destination.store(values, line * self.pitch)


class Weave(Crossing):
    """The reverse of Unweave, so `pitch` is between the lines that are read."""

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, destination = operands
        lines = concatenate([source.load(line * self.pitch) for line in range(self.count)])
        order = np.arange(lines.lanes).reshape(self.count, -1)[:, : source.length].T
        destination.pointer.store(lines.shuffle(order.reshape(-1).tolist()))


def transposing(read: Operand, write: Operand, target: Target) -> Call | None:
    """The copy, if it is of this kind. The axes are in the order in which they are written."""
    shape, (read_steps, write_steps) = merge_axes([read.view, write.view])
    last = len(shape) - 1
    if write_steps[last] != 1 or read_steps[last] in (0, 1) or 1 not in read_steps:
        return None
    along, width = read_steps.index(1), np.dtype(read.kind).itemsize
    formula: Formula
    if write_steps[along] == shape[last] <= _MOST_WOVEN:
        formula, inside, vector = Weave(width, shape[last], read_steps[last]), last, along
    else:
        is_woven = read_steps[last] == shape[along] <= _MOST_WOVEN
        formula = (Unweave if is_woven else Squares)(width, shape[along], write_steps[along])
        inside, vector = along, last
    # The formula covers one axis by itself, and the walk does the others.
    axes = [*(axis for axis in range(len(shape)) if axis not in (inside, vector)), vector]
    operands = [
        operand._replace(view=View(shape, steps, operand.view.offset).transpose(axes))
        for operand, steps in ((read, read_steps), (write, write_steps))
    ]
    return walk(formula, operands, target)._replace(cycles=read.view.size * width // 16)
