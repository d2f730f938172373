"""A constant matrix times vectors, in each number format. Recurrent layers are built of these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.kernels.common.params import Record
from motelite.kernels.quantization.dynamic import quantize_rows
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.tensor import Array


@dataclass(frozen=True, eq=False)
class Product(Record, ABC):
    """`weights` is [rows, columns], and `bias` has a value for each row."""

    weights: Array
    bias: Array

    @property
    def rows(self) -> int:
        return len(self.bias)

    @abstractmethod
    def __call__(self, vectors: Array, out: Array | None = None) -> Array:
        """From [..., columns] to [..., rows], in the type of `bias`."""


@dataclass(frozen=True, eq=False)
class FloatProduct(Product):
    """weights @ x + bias, in float32."""

    def __call__(self, vectors: Array, out: Array | None = None) -> Array:
        sums: Array = np.matmul(vectors, self.weights.T, out=out)
        sums += self.bias
        return sums


@dataclass(frozen=True, eq=False)
class DiagonalProduct(Product):
    """Stacked diagonal float32 matrices. `weights` has only their diagonals, one to a row."""

    def __call__(self, vectors: Array, out: Array | None = None) -> Array:
        repeated = np.tile(vectors, len(self.weights))
        return np.asarray(np.add(repeated * self.weights.ravel(), self.bias, out=out))


@dataclass(frozen=True, eq=False)
class EightBitProduct(Product):
    """The weights fit in 8 bits once centred, and the vectors are integers."""

    @cached_property
    def _matrix(self) -> Array:
        return self.weights.T.astype(np.float64)

    def _exact_sums(self, vectors: Array) -> Array:
        # NumPy multiplies floats far faster than integers, and these sums stay below 2**53.
        return np.asarray(vectors.astype(np.float64) @ self._matrix)


@dataclass(frozen=True, eq=False)
class HybridProduct(EightBitProduct):
    """Each float vector is quantized to int8 by its own range, multiplied, and scaled back."""

    scales: Array  # float32, one for each row
    asymmetric: bool

    def __call__(self, vectors: Array, out: Array | None = None) -> Array:
        quantized = quantize_rows(vectors, self.asymmetric)
        sums = self._exact_sums(quantized.centred).astype(np.float32)
        return np.asarray(np.add(sums * (quantized.scales * self.scales), self.bias, out=out))


@dataclass(frozen=True, eq=False)
class IntegerProduct(EightBitProduct):
    """output(weights @ x + bias). The zero point of x is folded into the int64 bias."""

    output: Requantization

    def __call__(self, vectors: Array, out: Array | None = None) -> Array:
        accumulators = self._exact_sums(vectors).astype(np.int64)
        accumulators += self.bias
        result = np.empty_like(accumulators) if out is None else out
        self.output.apply(accumulators, result)
        return result
