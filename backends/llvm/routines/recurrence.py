"""What LSTM and SVDF share: their matmuls and activations."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import Call, Site, Slot
from motelite.backends.llvm.routines import hybrid
from motelite.backends.llvm.routines.copy import convert
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import logistic, tanh
from motelite.backends.llvm.routines.gemm import Gemm, Tiling, largest_sum
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand, strided_loop
from motelite.backends.llvm.targets import FLOATS, Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.copy import View
from motelite.kernels.quantization.requantization import Clamp, OutputStage
from motelite.kernels.recurrent.products import (
    DiagonalProduct,
    HybridProduct,
    IntegerProduct,
    Product,
)
from motelite.schema.tensor import Array

# SIGN_BIT is left to NumPy, because the last bits of a float sum could flip its result.
ACTIVATIONS: Mapping[str, Callable[[Value], Value]] = {
    "NONE": lambda x: x,
    "RELU": lambda x: x.at_least(0),
    "RELU6": lambda x: x.at_least(0).at_most(6),
    "RELU_N1_TO_1": lambda x: x.at_least(-1).at_most(1),
    "TANH": tanh,
    "LOGISTIC": logistic,
}


@dataclass(frozen=True)
class ActivatedSum(LoopBody):
    """Adds the first `terms` operands, and stores the activated sum in all the others."""

    terms: int
    activation: str = "NONE"
    clip: float = float("inf")

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        total = functools.reduce(Value.__add__, (term.load() for term in operands[: self.terms]))
        result = ACTIVATIONS[self.activation](total).at_least(-self.clip).at_most(self.clip)
        for destination in operands[self.terms :]:
            destination.store(result)


def matrix(address: Slot, dtype: str, rows: int, columns: int) -> Operand:
    return Operand(address, dtype, View.of((rows, columns)))


def input_vectors(site: Site, position: int, count: int) -> Operand:
    spec = site.inputs[position]
    return matrix(Slot("input", position), spec.type, count, spec.size // count)


def can_multiply(product: Product | None) -> bool:
    if isinstance(product, HybridProduct):
        return int(product.weights.shape[1]) <= hybrid.MAX_TERMS
    return not isinstance(product, DiagonalProduct)


def product_calls(product: Product, x: Operand, site: Site) -> tuple[Operand, list[Call]]:
    """Multiply each row of `x`. Returns the result's operand, and the calls that fill it."""
    is_integer, target = isinstance(product, IntegerProduct), site.target
    count, dtype = x.view.shape[0], "int32" if is_integer else "float32"
    result = matrix(site.scratch(count * product.rows, dtype), dtype, count, product.rows)
    if isinstance(product, HybridProduct):
        return result, _hybrid_calls(product, x, result, site)
    stage = product.output if isinstance(product, IntegerProduct) else Clamp()
    if is_integer:
        tiling, widened = _integer_tiling(
            product.weights, product.bias, stage, x.dtype, count, site
        )
        calls = [convert(x, Operand(widened, "int16", x.view), target)]
    else:
        tiling = Tiling(Gemm.of_matrix(FLOATS, x.view.shape, product.bias, stage, dtype, 0), target)
        widened, calls = x.start, []
    return result, [*calls, tiling.call(widened, product.weights, result.start)]


def _integer_tiling(
    weights: Array, bias: Array, stage: OutputStage, input_type: str, count: int, site: Site
) -> tuple[Tiling, Slot]:
    """The tiles, and scratch for the int16 vectors that they read."""
    shape = (count, weights.shape[1])
    largest = largest_sum(weights, largest_magnitude(input_type, 0))
    sums = Gemm.of_matrix(site.target.word_dot, shape, bias, stage, "int32", largest)
    tiling = Tiling(sums, site.target)
    return tiling, site.scratch(count * shape[1] + tiling.overrun, "int16")


def _hybrid_calls(product: HybridProduct, x: Operand, result: Operand, site: Site) -> list[Call]:
    (count, columns), shape = x.view.shape, result.view.shape
    # Minus its zero point, a quantized value has no larger magnitude than a uint8.
    no_bias = np.zeros(product.rows, np.int64)
    tiling, steps = _integer_tiling(product.weights, no_bias, Clamp(), "uint8", count, site)
    scales, sums = site.scratch(count, "float32"), site.scratch(result.view.size, "int32")
    rows = hybrid.QuantizeAsymmetric if product.asymmetric else hybrid.QuantizeSymmetric
    operands = [
        matrix(sums, "int32", *shape),
        Operand.broadcast(scales, "float32", (count, 1), shape),
        *(Operand.constant(values, "float32", shape) for values in (product.scales, product.bias)),
        result,
    ]
    return [
        rows(columns, ("float32", "int16", "float32")).call(count, x.start, steps, scales),
        tiling.call(steps, product.weights, sums),
        strided_loop(
            hybrid.DequantizeSums(False, Epilogue.of(Clamp(), "float32")), operands, site.target
        ),
    ]
