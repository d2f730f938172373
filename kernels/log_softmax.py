"""LOG_SOFTMAX: y = (x - max) - log(sum(exp(x - max))), along the last axis."""

import numpy as np

from motelite.kernels.common.checks import require, scale_and_zero_point, type_range
from motelite.kernels.common.rows import RowParams, quantization_mismatch, rows_and_depth
from motelite.kernels.common.table_softmax import TableLogSoftmax, table_fields
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import rounding_divide_by_pot
from motelite.kernels.quantization.transcendental import logarithm
from motelite.kernels.softmax import EXPONENT_INTEGER_BITS, SUM_INTEGER_BITS, exponent_tables
from motelite.schema.tensor import Array, TensorSpec


class FloatLogSoftmax(RowParams):
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        largest = x.max(axis=1, keepdims=True)
        total = np.exp(np.subtract(x, largest, out=out), out=out).sum(axis=1, keepdims=True)
        np.subtract(x, largest, out=out)
        out -= np.log(total)


class LogSoftmax8(RowParams):
    """The output has scale 1/16, and its zero point is the type's highest value."""

    exponents: Array  # They are x - max in Q5.26, indexed by max - x.
    terms: Array  # These are their exponentials, in Q12.19.

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        distances = np.subtract(x.max(axis=1, keepdims=True), x, dtype=np.intp)
        total = self.terms[distances].sum(axis=1, keepdims=True)
        logs = self.exponents[distances] - logarithm(total, SUM_INTEGER_BITS, EXPONENT_INTEGER_BITS)
        y = rounding_divide_by_pot(logs, 31 - EXPONENT_INTEGER_BITS - 4)
        limits = np.iinfo(out.dtype)
        out[...] = np.clip(y + limits.max, limits.min, limits.max)


class LogSoftmax(Kernel):
    types = ("float32", "int8", "uint8")

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        if x.type == "float32":
            self.params = FloatLogSoftmax(*rows_and_depth(x))
            return [node.output.with_shape(x.shape)]

        mismatch = quantization_mismatch(node, 1 / 16, type_range(x)[1])
        require(not mismatch, mismatch)
        scale, _ = scale_and_zero_point(x)
        if node.arithmetic.exponentials == "fixed point":
            exponents, exponentials = exponent_tables(node, scale, sum_limit=2**12)
            terms = rounding_divide_by_pot(exponentials, SUM_INTEGER_BITS)
            self.params = LogSoftmax8(*rows_and_depth(x), exponents, terms)
        else:
            self.params = TableLogSoftmax(*table_fields(node, scale), scale)
        return [node.output.with_shape(x.shape)]


KERNELS = {"LOG_SOFTMAX": LogSoftmax()}
