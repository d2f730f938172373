"""Products of two stacks of matrices, both of which arrive during the run."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from motelite.kernels.common.accumulators import exact_sum_type, largest_magnitude
from motelite.kernels.common.params import Accumulation, Arrays, HasInputType
from motelite.schema.tensor import Array, Shape, TensorSpec


class MatMul(Accumulation, HasInputType):
    """accumulator = bias + (left - input_zero_point) @ (right - weight_zero_point).

    left is input 0, read as [*left_batches, rows, terms], and right is input 1, read as
    [*right_batches, terms, columns]. A transposed operand is stored with its last two axes
    swapped. The two batch shapes have one rank, and broadcast together.
    """

    left_batches: Shape
    right_batches: Shape
    rows: int
    terms: int
    columns: int
    left_transposed: bool
    right_transposed: bool
    bias: Array  # Each column has one, in int64 or float32. It is 0 if the op has none.
    input_type: str  # This is the type of left.
    weight_type: str  # This is the type of right.
    input_zero_point: int = 0
    weight_zero_point: int = 0

    source = 0  # This input is left.

    @property
    def output_shape(self) -> Shape:
        pairs = zip(self.left_batches, self.right_batches, strict=True)
        return (*(right if left == 1 else left for left, right in pairs), self.rows, self.columns)

    @property
    def macs(self) -> int:
        return math.prod(self.output_shape) * self.terms

    @cached_property
    def largest_sum(self) -> int:
        """A bound on every partial sum of integers, bias aside."""
        left = largest_magnitude(self.input_type, self.input_zero_point)
        return left * largest_magnitude(self.weight_type, self.weight_zero_point) * self.terms

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        sum_type = "float32" if self.is_float else exact_sum_type(self.largest_sum)
        left = (self.terms, self.rows) if self.left_transposed else (self.rows, self.terms)
        right = (self.columns, self.terms) if self.right_transposed else (self.terms, self.columns)
        return [
            TensorSpec(sum_type, (*self.left_batches, *left)),
            TensorSpec(sum_type, (*self.right_batches, *right)),
            TensorSpec(sum_type, self.output_shape),
            TensorSpec(self.bias.dtype.name, self.output_shape),
        ]

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        left, right, sums, accumulators = scratch
        np.subtract(inputs[0].reshape(left.shape), self.input_zero_point, left, dtype=sums.dtype)
        np.subtract(inputs[1].reshape(right.shape), self.weight_zero_point, right, dtype=sums.dtype)
        left = left.mT if self.left_transposed else left
        right = right.mT if self.right_transposed else right
        np.matmul(left, right, out=sums)
        accumulators[...] = sums
        accumulators += self.bias
        return accumulators
