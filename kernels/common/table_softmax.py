"""LiteRT's optimized 8-bit softmax, which tabulates exponentials and computes in float32."""

import numpy as np

from motelite.kernels.common.checks import scale_and_zero_point
from motelite.kernels.common.rows import RowParams, rows_and_depth
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import (
    multiply_by_quantized_multiplier,
    quantize_multiplier,
    round_half_away,
)
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.schema.tensor import Array


class ExponentialRows(RowParams):
    """e = exponentials[max - x], and `total` adds up a row's e from first to last."""

    exponentials: Array
    output_scale: float
    output_zero_point: int

    def terms(self, x: Array) -> Array:
        distances = np.subtract(x.max(axis=1, keepdims=True), x, dtype=np.intp)
        return np.asarray(self.exponentials[distances])

    def store(self, y: Array, out: Array) -> None:
        limits = np.iinfo(out.dtype)
        out[...] = np.clip(y + self.output_zero_point, limits.min, limits.max)


class TableSoftmax(ExponentialRows):
    """y = e * (1 / (total * output_scale)), rounded with ties away from zero.

    uint8 instead adds a half and truncates, and has no zero point.
    """

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        terms = self.terms(x)
        y = terms * (1 / (_total(terms) * self.output_scale))
        if out.dtype == np.uint8:
            out[...] = np.fmin(y + 0.5, 255)
        else:
            self.store(round_half_away(np.fmin(y, 2**17)), out)


class Table16Softmax(ExponentialRows):
    """On Arm, e is rounded to 16 bits, and 1 / (total * output_scale) is a quantized multiplier."""

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        terms = (self.terms(x) * 65535 + 0.5).astype(np.int64)
        total = terms.sum(axis=1, keepdims=True).astype(np.float32)
        multiplier, shift = quantize_multiplier(1 / (total * self.output_scale))
        self.store(multiply_by_quantized_multiplier(terms, multiplier, shift), out)


class TableLogSoftmax(ExponentialRows):
    """(input_scale / output_scale) * x - (input_scale * max + log(total)) / output_scale.

    Ties go to even.
    """

    input_scale: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        real = x.astype(np.float32)
        ratio = np.float32(self.input_scale) / np.float32(self.output_scale)
        largest = real.max(axis=1, keepdims=True) * self.input_scale
        offset = (largest + correctly_rounded(np.log)(_total(self.terms(x)))) / self.output_scale
        self.store(np.fmax(np.rint(real * ratio - offset), -(2**17)), out)


def table_fields(node: Node, scale: float) -> tuple[int, int, Array, float, int]:
    """The fields of ExponentialRows. `scale` is the input's, times beta."""
    table = correctly_rounded(np.exp)(np.float32(-scale) * np.arange(256, dtype=np.float32))
    return (*rows_and_depth(node.inputs[0]), table, *scale_and_zero_point(node.output))


def _total(terms: Array) -> Array:
    """Unlike `sum`, `cumsum` adds in order."""
    return np.cumsum(terms, axis=1)[:, -1:]
