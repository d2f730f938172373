"""Reading and writing at positions that come from data. Every index is checked first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.copy import View
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array, Shape, TensorSpec


def row_numbers(tuples: Array, extents: Shape) -> Array:
    """Where each tuple of indices, along the last axis, points among prod(extents) rows."""
    for axis, extent in enumerate(extents if tuples.size else ()):
        for index in (int(tuples[..., axis].min()), int(tuples[..., axis].max())):
            if not 0 <= index < extent:
                raise OpError(f"index {index} is outside an axis of length {extent}")
    return tuples @ np.array(View.of(extents).strides, np.int64)


@dataclass(frozen=True, eq=False)
class PickedRows(Primitive):
    """output[batch, outer, i] = table[batch, outer, *indices[batch, i]], a row of `row` values.

    The table is read as [batches, outer, *extents, row], and the indices, which are the other of
    inputs 0 and 1, as [batches, count, len(extents)]. An index outside its extent is an error.
    """

    extents: Shape
    count: int
    row: int
    batches: int = 1
    outer: int = 1
    table: int = 0  # which input it is

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("int64", (self.batches, self.outer, self.count))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, numbers = outputs
        tuples = inputs[1 - self.table].reshape(self.batches, 1, self.count, len(self.extents))
        tables, rows = self.batches * self.outer, math.prod(self.extents)
        first_rows = np.arange(tables).reshape(self.batches, self.outer, 1) * rows
        np.add(first_rows, row_numbers(tuples, self.extents), out=numbers)
        picked = result.reshape(*numbers.shape, self.row)
        inputs[self.table].reshape(tables * rows, self.row).take(numbers, 0, picked, mode="clip")


@dataclass(frozen=True, eq=False)
class ScaledRows(Primitive):
    """The rows that `rows` picks with single indices, read as int8, times their scales."""

    rows: PickedRows
    scales: Array  # [rows of the table, equal blocks in a row, 1]
    table_type: str

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec(self.table_type, (self.rows.count, self.rows.row)), *self.rows.scratch]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, picked, numbers = outputs
        self.rows.execute(inputs, [picked, numbers])
        if picked.size:
            scales = self.scales[numbers.reshape(-1)]
            blocks = (*scales.shape[:2], -1)
            # Old converters labelled signed weights as uint8.
            np.multiply(picked.view(np.int8).reshape(blocks), scales, result.reshape(blocks))


@dataclass(frozen=True, eq=False)
class SlidingUpdate(Primitive):
    """Input 0, with input 1 written at the starts in input 2, each clamped so that it fits."""

    shape: Shape
    update_shape: Shape

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, update, starts = inputs
        window = []
        for start, whole, part in zip(starts.tolist(), self.shape, self.update_shape, strict=True):
            at = min(max(start, 0), whole - part)
            window.append(slice(at, at + part))
        outputs[0][...] = x
        outputs[0][tuple(window)] = update


@dataclass(frozen=True, eq=False)
class MarkedLines(Primitive):
    """output[o, d, i] = input 2 where d is input 0[o, i], and input 3 elsewhere."""

    outer: int
    depth: int
    inner: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        indices = inputs[0].reshape(self.outer, self.inner)
        lines = outputs[0].reshape(self.outer, self.depth, self.inner)
        on, off = (value.reshape(()) for value in inputs[2:])
        before, after = np.nonzero((indices >= 0) & (indices < self.depth))
        lines[...] = off
        lines[before, indices[before, after], after] = on
