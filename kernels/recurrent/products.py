"""A constant matrix times vectors, in each number format, and the checks on its weights."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from motelite.kernels.common.checks import (
    quantization_of,
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
    value_of,
)
from motelite.kernels.common.params import Record
from motelite.kernels.quantization.affine import quantize_rows
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.tensor import Array, TensorSpec


class Product(Record, ABC):
    """`weights` is [rows, columns], and `bias` has a value for each row."""

    weights: Array
    bias: Array

    @property
    def rows(self) -> int:
        return len(self.bias)

    @abstractmethod
    def __call__(self, vectors: Array) -> Array:
        """From [..., columns] to [..., rows], in the type of `bias`."""

    @cached_property
    def _matrix(self) -> Array:
        return self.weights.T.astype(np.float64)

    def _exact_sums(self, vectors: Array) -> Array:
        # NumPy multiplies floats far faster than integers. 8-bit weights keep the sums below 2**53.
        return np.asarray(vectors.astype(np.float64) @ self._matrix)


class FloatProduct(Product):
    """weights @ x + bias, in float32."""

    def __call__(self, vectors: Array) -> Array:
        return np.asarray(vectors @ self.weights.T + self.bias)


class DiagonalProduct(Product):
    """Stacked diagonal float32 matrices. `weights` has only their diagonals, one to a row."""

    def __call__(self, vectors: Array) -> Array:
        return np.asarray(np.tile(vectors, len(self.weights)) * self.weights.ravel() + self.bias)


class HybridProduct(Product):
    """Each float vector is quantized to int8 by its own range, multiplied, and scaled back."""

    scales: Array  # Each row has a float32 scale.
    asymmetric: bool

    def __call__(self, vectors: Array) -> Array:
        quantized = quantize_rows(vectors, self.asymmetric)
        sums = self._exact_sums(quantized.centred).astype(np.float32)
        return np.asarray(sums * (quantized.scales * self.scales) + self.bias)


class IntegerProduct(Product):
    """output(weights @ x + bias). The zero point of x is folded into the int64 bias."""

    output: Requantization

    def __call__(self, vectors: Array) -> Array:
        return self.output(self._exact_sums(vectors).astype(np.int64) + self.bias)


def matrix_shape(weights: TensorSpec) -> tuple[int, int]:
    require_rank(weights, 2)
    rows, columns = weights.shape
    require(rows > 0, f"{weights} must have at least one row")
    return rows, columns


def vector_of(spec: TensorSpec, length: int, *types: str) -> Array:
    """The value of a bias or the like, as float32 or int64. One that is left out is all zeros."""
    dtype = np.float32 if "float32" in types else np.int64
    if spec.is_absent:
        return np.zeros(length, dtype)
    require_type(spec, *types)
    require_shape(spec, length)
    return value_of(spec).astype(dtype)


def real_weights(weights: TensorSpec) -> Array:
    """The weights as float32, dequantized if need be."""
    require_type(weights, "float32", "int8", "uint8")
    if weights.type == "float32":
        return value_of(weights)
    # Old converters labelled the signed weights of hybrid ops uint8.
    return np.asarray((value_of(weights).view(np.int8).T * row_scales([weights])).T)


def row_scales(matrices: Sequence[TensorSpec]) -> Array:
    """A float32 scale for each row of the stacked matrices."""
    scales = []
    for weights in matrices:
        quantization = quantization_of(weights)
        by_row = quantization.axis == 0 and not quantization.block_size
        require(by_row or not quantization.per_channel, f"{weights} must be scaled by whole rows")
        scales.append(np.broadcast_to(quantization.scales.ravel(), weights.shape[:1]))
    return np.concatenate(scales)


def stacked(matrices: Sequence[TensorSpec], rows: int, columns: int, *types: str) -> Array:
    """The matrices, each [rows, columns], one below the other."""
    require_type(matrices[0], *types)
    require_same_type(*matrices)
    for weights in matrices:
        require_shape(weights, rows, columns)
    return np.concatenate([value_of(weights) for weights in matrices])


def integer_product(
    matrices: Sequence[TensorSpec],
    bias: Array,
    columns: int,
    zero_point: int,
    output: Requantization,
) -> IntegerProduct:
    """The product of integer vectors, which have `zero_point`, with stacked matrices."""
    weights = stacked(matrices, len(bias) // len(matrices), columns, "int8")
    for matrix in matrices:
        require(not quantization_of(matrix).zero_points.any(), f"{matrix} must have zero point 0")
    return IntegerProduct(weights, bias - zero_point * weights.sum(axis=1, dtype=np.int64), output)
