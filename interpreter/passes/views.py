"""The algebra of strided views that the passes over copies share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from motelite.kernels.common.copy import Copy, Move, View

_Axis = tuple[int, int, int]  # An axis has an extent, a read stride and a write stride.


def simplified(move: Move) -> Move:
    """The same move with contiguous axes merged, and sorted by their write strides."""
    axes: list[_Axis] = []
    for extent, read, write in sorted(_axes(move), key=lambda axis: -abs(axis[2])):
        if axes and axes[-1][1:] == (read * extent, write * extent):
            extent *= axes.pop()[0]
        if extent != 1:
            axes.append((extent, read, write))
    return _with_axes(move, axes, move.read.offset)


def gathered(params: object, size: int) -> Move | None:
    """The move of a Copy that has only one, if it fills all `size` output values in order."""
    if type(params) is not Copy or params.fill is not None or len(params.moves) != 1:
        return None
    move = simplified(params.moves[0])
    return move if move.write == View.of(move.write.shape) and move.write.size == size else None


def read_through(move: Move, gather: View) -> Move | None:
    """Compose two copies: `move` reads a tensor that was filled from the view `gather`.

    Think of an index into that tensor as a mixed-radix number, with a digit for each axis of
    `gather`. If no axis of the move carries into the next digit, each is a stride in the source.
    """
    units = View.of(gather.shape).strides
    places = zip(units, gather.shape, strict=True)
    digits = [move.read.offset // unit % base for unit, base in places]
    offset = gather.offset + sum(map(int.__mul__, digits, gather.strides))
    lowest, highest = digits.copy(), digits.copy()
    axes = []
    for extent, read, write in _split_at_digits(simplified(move), gather):
        digit = next((number for number, unit in enumerate(units) if unit <= abs(read)), None)
        if digit is not None:
            steps, rest = divmod(read, units[digit])
            (highest if steps > 0 else lowest)[digit] += steps * (extent - 1)
            if rest or lowest[digit] < 0 or highest[digit] >= gather.shape[digit]:
                return None
            read = steps * gather.strides[digit]
        axes.append((extent, read, write))
    return simplified(_with_axes(move, axes, offset))


def _split_at_digits(move: Move, gather: View) -> Iterator[_Axis]:
    """The move's axes, each split in two wherever it would carry into the next digit."""
    for extent, read, write in _axes(move):
        for unit in reversed(View.of(gather.shape).strides):
            inner = unit // abs(read) if read and unit % read == 0 else 1
            if 1 < inner < extent and extent % inner == 0:
                yield inner, read, write
                extent, read, write = extent // inner, read * inner, write * inner
        yield extent, read, write


def _axes(move: Move) -> Iterator[_Axis]:
    return zip(move.write.shape, move.read.strides, move.write.strides, strict=True)


def _with_axes(move: Move, axes: Sequence[_Axis], read_offset: int) -> Move:
    shape, reads, writes = zip(*axes, strict=True) if axes else ((), (), ())
    read, write = View(shape, reads, read_offset), View(shape, writes, move.write.offset)
    return replace(move, read=read, write=write)
