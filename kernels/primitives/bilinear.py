"""Resizing an image by blending the four pixels around each new position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.schema.tensor import Array, Shape, TensorSpec

FRACTION_BITS = 10  # of a weight, where the sum is an integer
ONE = 1 << FRACTION_BITS
SUM_TYPES = {"float32": "float32", "int8": "int32", "uint8": "float32", "int16": "int64"}


class Taps(NamedTuple):
    """Both are [2, new extent]: for the pixel before each new position, and the one after."""

    indices: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Bilinear(Primitive):
    """total = sum(pixel * row weight * column weight), over two columns and, within them, two rows.

    uint8 is exact only in that order, and stores total + 0.5, truncated. int8 and int16 store
    total / ONE**2, ties away from zero.
    """

    shape: Shape  # of the input: [batches, height, width, channels]
    input_type: str
    rows: Taps
    columns: Taps

    fraction_bits = FRACTION_BITS
    ties_away = True

    @property
    def sum_type(self) -> str:
        return SUM_TYPES[self.input_type]

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        batches, height, _, channels = self.shape
        new_height, new_width = self.rows.indices.shape[1], self.columns.indices.shape[1]
        total = TensorSpec(self.sum_type, (batches, new_height, new_width, channels))
        return [TensorSpec(self.input_type, (batches, height, new_width, channels)), total, total]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, widened, term, total = outputs
        total[...] = 0
        for columns, column_weights in zip(*self.columns, strict=True):
            inputs[0].take(columns, axis=2, out=widened, mode="clip")
            for rows, row_weights in zip(*self.rows, strict=True):
                corner = widened.take(rows, axis=1, out=result, mode="clip")
                np.multiply(corner, row_weights.astype(term.dtype).reshape(-1, 1, 1), out=term)
                term *= column_weights.astype(term.dtype).reshape(-1, 1)
                total += term
        if self.sum_type != "float32":
            total -= (total < 0) & self.ties_away
            total += 1 << 2 * self.fraction_bits - 1
            total >>= 2 * self.fraction_bits
        elif self.input_type == "uint8":
            total += 0.5
        result[...] = total


class FineBilinear(Bilinear):
    """Of int8 or uint8, in integers, with one more bit in each weight and with ties upward."""

    fraction_bits = FRACTION_BITS + 1
    ties_away = False
    sum_type = "int32"
