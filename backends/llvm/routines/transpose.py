"""TRANSPOSE in registers, for copies whose input and output are contiguous on different axes."""

from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value, concatenate
from motelite.backends.llvm.routine import Call
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand, merge_axes
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.kernels.common.params import ALIGNMENT

_PIECE_BYTES = 16  # Shuffles within 128 bits are fast on every target.


@frozen()
class Transpose(LoopBody):
    """Each lane of the source starts `count` contiguous values, which go to `count` output rows."""

    element_bytes: int
    count: int
    row_pitch: int

    def lanes(self, target: Target) -> int:
        """Write whole cache lines, as rows that are far apart evict each other."""
        return max(min(ALIGNMENT // self.element_bytes, 32), 4 * target.lanes // self.element_bytes)

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (source, destination), side = operands, _PIECE_BYTES // self.element_bytes
        run, register = min(side, self.count), 4 * target.lanes // self.element_bytes
        for at in source.pointer.function.overlapping_chunks(self.count, run):
            for first in range(0, source.length, register):
                length = min(register, source.length - first)
                runs = [(source.element(first + lane) + at).load(run) for lane in range(length)]
                pieces = [runs[lane % length].resize(side) for lane in range(register)]
                start = destination.element(first) + at * self.row_pitch
                for number, line in enumerate(_transposed(pieces, target)[:run]):
                    (start + number * self.row_pitch).store(line.resize(length))


def _transposed(pieces: Sequence[Value], target: Target) -> list[Value]:
    """Register n holds lane n of every piece."""
    side = pieces[0].lanes
    lines = [concatenate(pieces[first::side]) for first in range(side)]
    # Interleaving the two halves of a list, once for each bit of its length, transposes it.
    for _ in range(side.bit_length() - 1):
        pairs = zip(lines, lines[side // 2 :], strict=False)
        lines = [line for pair in pairs for line in target.interleave(*pair)]
    return lines


def transpose_call(read: Operand, write: Operand, target: Target) -> Call | None:
    """The call for this copy if it is a transpose. Its axes must be in the output's order."""
    shape, (read_steps, write_steps) = merge_axes([read.view, write.view])
    last = len(shape) - 1
    if write_steps[last] != 1 or read_steps[last] in (0, 1) or 1 not in read_steps:
        return None
    along, width = read_steps.index(1), np.dtype(read.dtype).itemsize
    body = Transpose(width, shape[along], write_steps[along])
    # The body covers one axis itself, and the loop covers the others.
    axes = [axis for axis in range(len(shape)) if axis != along]
    operands = [
        operand._replace(view=View(shape, steps, operand.view.offset).transpose(axes))
        for operand, steps in ((read, read_steps), (write, write_steps))
    ]
    return body.call(operands, target)._replace(cycles=read.view.size * width // 16)
