"""A loop over strided operands, a vector at a time, for copies and elementwise ops."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value, build_vector
from motelite.backends.llvm.routine import Argument, Call, Code, Site, Slot, packed
from motelite.backends.llvm.routines.simd import stored_type
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.schema.tensor import Array, Shape


class Cursor(NamedTuple):
    """The address of `length` values of one operand. Lanes beyond `length` are unused."""

    pointer: Pointer
    stride: int
    length: int
    lanes: int

    def element(self, lane: int) -> Pointer:
        return self.pointer + lane * self.stride

    def load(self, offset: Value | int = 0) -> Value:
        pointer = self.pointer + offset
        if self.stride == 0:
            return pointer.load().splat(self.lanes)
        if self.stride == 1:
            return pointer.load(self.length).resize(self.lanes)
        gathered = [pointer[lane * self.stride] for lane in range(self.length)]
        return build_vector(gathered).resize(self.lanes)

    def store(self, values: Value, offset: int = 0) -> None:
        if self.stride == 1:
            (self.pointer + offset).store(values.resize(self.length))
            return
        for lane in range(self.length):
            (self.element(lane) + offset).store(values.lane(lane))


class Operand(NamedTuple):
    address: Argument
    dtype: str
    view: View

    @classmethod
    def of(cls, address: Argument, dtype: str, *shape: int) -> "Operand":
        """A contiguous tensor. With no shape, the loop stays at its start, as a table needs."""
        return cls(address, dtype, View.of(shape))

    @classmethod
    def input_rows(cls, site: Site, position: int, rows: int) -> "Operand":
        spec = site.inputs[position]
        return cls.of(Slot("input", position), spec.type, rows, spec.size // rows)

    @classmethod
    def scratch(cls, site: Site, dtype: str, *shape: int) -> "Operand":
        return cls.of(site.scratch(math.prod(shape), dtype), dtype, *shape)

    @classmethod
    def constant(cls, values: Array, dtype: str) -> "Operand":
        return cls.of(packed(values, dtype), dtype, *values.shape)

    @property
    def start(self) -> Slot:
        """The address of its first value. It must not be a constant."""
        assert isinstance(self.address, Slot)
        return self.address.at(self.view.offset, self.dtype)

    def take(self, axis: int, indices: range) -> "Operand":
        return self._replace(view=self.view.take(axis, indices))


class LoopBody(ABC):
    """Emits the work on one vector of each operand. Subclasses are frozen dataclasses."""

    cycles = 0.25  # This is the rough cost of each value.
    registers = 2  # A vector has as many values as fill this many registers with int32.

    def lanes(self, target: Target) -> int:
        return self.registers * target.lanes

    @abstractmethod
    def emit(self, operands: Sequence[Cursor], target: Target) -> None: ...

    def call(self, operands: Sequence[Operand], target: Target) -> Call:
        """The call that applies it to all the operands, which broadcast to the largest."""
        views = [operand.view for operand in operands]
        full = max(views, key=lambda view: (len(view.shape), view.size)).shape
        pairs = (zip(view.shape[::-1], full[::-1], strict=False) for view in views)
        assert all(own in (1, wanted) for own, wanted in chain(*pairs)), "it would leave its buffer"
        shape, strides = merge_axes([view.broadcast_to(full) for view in views])
        dtypes = tuple(operand.dtype for operand in operands)
        code = StridedLoop(self, shape, dtypes, strides)
        addresses = [each.start if each.view.offset else each.address for each in operands]
        tiles = shape[0] if len(shape) > 1 else -(-shape[0] // self.lanes(target))
        size = math.prod(shape)
        return Call(code, addresses, tiles if size else 0, int(size * self.cycles))

    def elementwise_calls(self, site: Site, *extra: Operand) -> list[Call]:
        """The operands are the op's inputs, then its outputs, then `extra`."""
        slots = site.input_slots + site.output_slots
        places = zip(slots, (*site.inputs, *site.outputs), strict=True)
        operands = [Operand.of(slot, stored_type(spec), *spec.shape) for slot, spec in places]
        return [self.call([*operands, *extra], site.target)]


def merge_axes(views: Sequence[View]) -> tuple[Shape, tuple[Shape, ...]]:
    """Drop axes of size 1, and merge adjacent axes that are contiguous in every view."""
    axes: list[tuple[int, Shape]] = []
    for axis, extent in enumerate(views[0].shape):
        steps = tuple(view.strides[axis] for view in views)
        if extent == 1:
            continue
        if axes and axes[-1][1] == tuple(step * extent for step in steps):
            extent *= axes.pop()[0]
        axes.append((extent, steps))
    shape, steps_by_axis = zip(*(axes or [(1, (1,) * len(views))]), strict=True)
    return shape, tuple(zip(*steps_by_axis, strict=True))


@frozen()
class StridedLoop(Code):
    """A tile is a step along the first axis, or a vector if that is the only axis."""

    body: LoopBody
    shape: Shape
    dtypes: tuple[str, ...]
    strides: tuple[Shape, ...]  # Each operand has its own.

    def emit(self, function: Function, target: Target) -> None:
        pointers = function.arguments(*self.dtypes)
        if len(self.shape) > 1:
            for index in function.loop(function.start, function.stop):
                self._emit_axis(1, self._advance(pointers, 0, index), target)
            return
        lanes = self.body.lanes(target)
        vectors, rest = divmod(self.shape[0], lanes)
        if vectors:
            for vector in function.loop(function.start, function.stop.at_most(vectors)):
                self._emit_vector(pointers, vector * lanes, lanes, target)
        if rest:
            for _ in function.when(function.stop.compare(">", vectors)):
                self._emit_vector(pointers, vectors * lanes, rest, target)

    def _emit_axis(self, axis: int, pointers: Sequence[Pointer], target: Target) -> None:
        function, extent = pointers[0].function, self.shape[axis]
        if axis < len(self.shape) - 1:
            for index in function.loop(0, extent):
                self._emit_axis(axis + 1, self._advance(pointers, axis, index), target)
            return
        for at, length in function.pieces(extent, self.body.lanes(target)):
            self._emit_vector(pointers, at, length, target)

    def _emit_vector(
        self, pointers: Sequence[Pointer], index: Value | int, length: int, target: Target
    ) -> None:
        lanes = max(1 << (length - 1).bit_length(), target.lanes)
        moved = zip(self._advance(pointers, -1, index), self.strides, strict=True)
        self.body.emit([Cursor(at, steps[-1], length, lanes) for at, steps in moved], target)

    def _advance(self, pointers: Sequence[Pointer], axis: int, index: Value | int) -> list[Pointer]:
        pairs = zip(pointers, self.strides, strict=True)
        return [at + index * steps[axis] if steps[axis] else at for at, steps in pairs]
