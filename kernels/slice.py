"""SLICE and STRIDED_SLICE. A slice is a Copy, or a DynamicSlice if its start is computed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from motelite._frozen import frozen
from motelite.kernels.common.checks import integers_of, require, require_rank
from motelite.kernels.common.copy import Copy, Move, View
from motelite.kernels.common.data_movement import DataMovement, require_vector
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.schema.tensor import TensorSpec


@frozen()
class Slide:
    """An axis along which a slice of fixed length starts at `begin[entry]`, given at run time."""

    entry: int
    stride: int
    extent: int
    span: int  # It runs from the first index that is read to just after the last.
    counts_from_end: bool  # A negative start is allowed, as in Python.

    def offset(self, begin: Sequence[int]) -> int:
        start = begin[self.entry]
        if start < 0 and self.counts_from_end:
            start = max(start + self.extent, 0)
        _require_within(start, self.span, self.extent)
        return start * self.stride


class DynamicSlice(Primitive):
    """Copy a view of input 0, offset by the starts in input 1."""

    read: View
    slides: tuple[Slide, ...]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        begin = inputs[1].tolist()
        offset = self.read.offset + sum(axis.offset(begin) for axis in self.slides)
        Copy((Move.gather(replace(self.read, offset=offset)),)).execute(inputs, outputs)


def _require_within(start: int, span: int, extent: int) -> None:
    require(
        0 <= start <= start + span <= extent,
        f"a slice of length {span} from index {start} is outside an axis of length {extent}",
    )


class Slice(DataMovement):
    """Inputs: x, the start along each axis, and the length, where -1 means to the end."""

    def configure(self, node: Node) -> list[TensorSpec]:
        x, begin, size = node.operands(3)
        require_vector(begin, x.rank)
        require_vector(size, x.rank)
        read, dynamic_axes = View.of(x.shape), []
        for axis, (extent, length) in enumerate(zip(x.shape, integers_of(size), strict=True)):
            if begin.value is None and length != -1:
                start = 0
                dynamic_axes.append(Slide(axis, read.strides[axis], extent, length, False))
            else:
                start = integers_of(begin)[axis]
            span = extent - start if length == -1 else length
            _require_within(start, span, extent)
            read = read.take(axis, range(start, start + span))
        outputs = self.lower_view(node, read.shape, read)
        if dynamic_axes:
            self.params = DynamicSlice(read, tuple(dynamic_axes))
        return outputs


class StridedSlice(DataMovement):
    """NumPy's x[...]. Bit i of each mask applies to entry i of begin, end and strides."""

    begin_mask: int = 0  # The entry's begin is left out.
    end_mask: int = 0  # The entry's end is left out.
    ellipsis_mask: int = 0  # The entry is `...`.
    new_axis_mask: int = 0  # The entry is `None`.
    shrink_axis_mask: int = 0  # The entry is the single index begin.
    offset: bool = False  # Each end counts from its begin.

    def configure(self, node: Node) -> list[TensorSpec]:
        x, begin, end, strides = node.operands(4)
        require_rank(begin, 1)
        require(begin.size <= 32, f"{begin} has more entries than a mask has bits")
        for operand in (begin, end, strides):
            require_vector(operand, begin.size)
        read = View.of(x.shape)
        shape, dynamic_axes = [], []
        for axis, entry in self._axes(x, begin.size):
            if axis is None or entry is None:
                shape.append(1 if axis is None else x.shape[axis])
                continue
            extent, step = x.shape[axis], integers_of(strides)[entry]
            require(step, f"{strides} must not hold 0")
            is_dynamic = begin.value is None and self._has_fixed_length(entry, step)
            start = 0 if is_dynamic else self._start(entry, extent, begin, step)
            indices = self._indices(entry, extent, start, end, step)
            if is_dynamic:
                span = indices[-1] + 1 if indices else 0
                dynamic_axes.append(Slide(entry, read.strides[axis], extent, span, True))
            read = read.take(axis, indices)
            if not _has_bit(self.shrink_axis_mask, entry):
                shape.append(len(indices))
        outputs = self.lower_view(node, shape, read)
        if dynamic_axes:
            self.params = DynamicSlice(read, tuple(dynamic_axes))
        return outputs

    def _axes(self, x: TensorSpec, entries: int) -> Iterator[tuple[int | None, int | None]]:
        """Pair axes of x with entries. A new axis is None, and so is the entry of a whole axis."""
        ellipses = sum(_has_bit(self.ellipsis_mask, entry) for entry in range(entries))
        require(ellipses <= 1, "has more than one ellipsis")
        not_slicing = self.ellipsis_mask | self.new_axis_mask
        slicing = sum(not _has_bit(not_slicing, entry) for entry in range(entries))
        axes = list(range(x.rank))
        for entry in range(entries):
            if _has_bit(self.ellipsis_mask, entry):
                yield from ((axes.pop(0), None) for _ in range(x.rank - slicing))
            elif _has_bit(self.new_axis_mask, entry):
                yield None, entry
            elif axes:  # The runtimes ignore entries beyond the last axis.
                yield axes.pop(0), entry
        yield from ((axis, None) for axis in axes)

    def _has_fixed_length(self, entry: int, step: int) -> bool:
        """Whether begin moves this entry's indices without changing their number."""
        if _has_bit(self.begin_mask, entry):
            return False
        counted = self.offset and step > 0 and not _has_bit(self.end_mask, entry)
        return counted or _has_bit(self.shrink_axis_mask, entry)

    def _start(self, entry: int, extent: int, begin: TensorSpec, step: int) -> int:
        start = None if _has_bit(self.begin_mask, entry) else integers_of(begin)[entry]
        return slice(start, None, step).indices(extent)[0]

    def _indices(self, entry: int, extent: int, start: int, end: TensorSpec, step: int) -> range:
        if _has_bit(self.shrink_axis_mask, entry):
            _require_within(start, 1, extent)
            return range(start, start + 1)
        stop = None if _has_bit(self.end_mask, entry) else integers_of(end)[entry]
        if self.offset and stop is not None:
            return range(start, min(max(start + stop, -1), extent), step)
        return range(start, slice(None, stop, step).indices(extent)[1], step)


def _has_bit(mask: int, entry: int) -> bool:
    return bool(mask >> entry & 1)


KERNELS = {"SLICE": Slice(), "STRIDED_SLICE": StridedSlice()}
