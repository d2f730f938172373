"""Strided views and copies, which implement every pad, slice, concatenation and transpose.

An op that is a `Copy` has no loop of its own, and passes can merge it into its neighbours.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.common.cost import OPERAND_COST
from motelite.kernels.common.params import Arrays, Primitive
from motelite.schema.tensor import Array, Shape


@frozen()
class View:
    """A strided selection from a contiguous tensor. Strides and offset count elements."""

    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def of(cls, shape: Sequence[int]) -> "View":
        """A whole tensor, read in any shape of its size."""
        return cls(tuple(shape), tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def transpose(self, order: Sequence[int]) -> "View":
        shape, strides = (
            tuple(values[axis] for axis in order) for values in (self.shape, self.strides)
        )
        return View(shape, strides, self.offset)

    def take(self, axis: int, indices: range) -> "View":
        """Only `indices` along `axis`. They must lie inside it, and may run backwards."""
        shape, strides = list(self.shape), list(self.strides)
        shape[axis] = len(indices)
        strides[axis] *= indices.step if len(indices) > 1 else 1
        offset = self.offset + indices.start * self.strides[axis]
        return View(tuple(shape), tuple(strides), offset)

    def part(self, starts: Iterable[int], extents: Iterable[int]) -> "View":
        """The part that has these extents, from these starts."""
        offset = sum(start * stride for start, stride in zip(starts, self.strides, strict=True))
        return View(tuple(extents), self.strides, self.offset + offset)

    def broadcast_to(self, shape: Shape) -> "View":
        kept = (step * (extent != 1) for extent, step in zip(self.shape, self.strides, strict=True))
        return View(shape, (*[0] * (len(shape) - len(self.shape)), *kept), self.offset)

    def lies_within(self, size: int) -> bool:
        steps = zip(self.shape, self.strides, strict=True)
        reaches = [(extent - 1) * stride for extent, stride in steps]
        first = self.offset + sum(reach for reach in reaches if reach < 0)
        last = self.offset + sum(reach for reach in reaches if reach > 0)
        return 0 in self.shape or (first >= 0 and last < size)

    def on(self, array: Array) -> Array:
        size = array.itemsize
        strides = tuple(stride * size for stride in self.strides)
        return np.ndarray(self.shape, array.dtype, array, self.offset * size, strides)


@frozen()
class Move:
    """Copy `read` of operand `source` to `write` of output `target`. The views have one shape.

    `source` counts through the inputs and on through the outputs, so a move may read state, or
    what an earlier move wrote. It never reads what it writes itself.
    """

    read: View
    write: View
    source: int = 0
    target: int = 0

    @classmethod
    def whole(cls, size: int, source: int = 0, target: int = 0) -> "Move":
        return cls(View.of([size]), View.of([size]), source, target)

    @classmethod
    def gather(cls, read: View, source: int = 0, target: int = 0) -> "Move":
        """A move that fills its whole target, in order."""
        return cls(read, View.of(read.shape), source, target)


class Copy(Primitive):
    """Fill output 0 with `fill`, if there is one, then make the moves in order."""

    moves: tuple[Move, ...]
    fill: Array | None = None  # It is one element of the output's type.

    @property
    def work(self) -> int:
        return OPERAND_COST * len(self.moves)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if self.fill is not None:
            outputs[0][...] = self.fill
        sources = [*inputs, *outputs]
        for move in self.moves:
            if 0 not in move.read.shape:
                move.write.on(outputs[move.target])[...] = move.read.on(sources[move.source])
