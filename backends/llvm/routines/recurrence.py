"""What LSTM and SVDF share: their matmuls, and the activation of a sum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.routine import Call, Site, Slot
from motelite.backends.llvm.routines import hybrid
from motelite.backends.llvm.routines.copy import convert
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import ACTIVATIONS
from motelite.backends.llvm.routines.gemm import Gemm, Tiling, largest_sum
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import FLOATS, Target
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.quantization.requantization import Clamp, OutputStage
from motelite.kernels.recurrent.products import (
    DiagonalProduct,
    HybridProduct,
    IntegerProduct,
    Product,
)
from motelite.schema.tensor import Array


@dataclass(frozen=True)
class ActivatedSum(LoopBody):
    """Adds the first `terms` operands, and stores the activated sum in all the others."""

    terms: int
    activation: str = "NONE"
    clip: float = float("inf")

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        first, *others = (term.load() for term in operands[: self.terms])
        result = ACTIVATIONS[self.activation](sum(others, first))
        clipped = result.at_least(-self.clip).at_most(self.clip)
        for destination in operands[self.terms :]:
            destination.store(clipped)


def can_multiply(product: Product | None) -> bool:
    if isinstance(product, HybridProduct):
        return int(product.weights.shape[1]) <= hybrid.MAX_TERMS
    return not isinstance(product, DiagonalProduct)


def product_calls(product: Product, x: Operand, site: Site) -> tuple[Operand, list[Call]]:
    """Multiply each row of `x`. Returns the result's operand, and the calls that fill it."""
    count, target = x.view.shape[0], site.target
    dtype = "int32" if isinstance(product, IntegerProduct) else "float32"
    result = Operand.of(site.scratch(count * product.rows, dtype), dtype, count, product.rows)
    if isinstance(product, HybridProduct):
        return result, _hybrid_calls(product, x, result, site)
    if isinstance(product, IntegerProduct):
        tiling, widened = _integer_tiling(product.weights, product.bias, product.output, x, site)
        widening = convert(x, Operand(widened, "int16", x.view), target)
        return result, [widening, tiling.call(widened, product.weights, result.start)]
    tiling = Tiling(Gemm.of_matrix(FLOATS, x.view.shape, product.bias, Clamp(), dtype, 0), target)
    return result, [tiling.call(x.start, product.weights, result.start)]


def _integer_tiling(
    weights: Array, bias: Array, stage: OutputStage, x: Operand, site: Site
) -> tuple[Tiling, Slot]:
    """The tiles, and scratch for the int16 vectors that they read."""
    # Minus its zero point, a float that is quantized at run time has the magnitude of a uint8.
    largest = largest_sum(weights, largest_magnitude(x.dtype.replace("float32", "uint8"), 0))
    sums = Gemm.of_matrix(site.target.word_dot, x.view.shape, bias, stage, "int32", largest)
    tiling = Tiling(sums, site.target)
    return tiling, site.scratch(x.view.size + tiling.overrun, "int16")


def _hybrid_calls(product: HybridProduct, x: Operand, result: Operand, site: Site) -> list[Call]:
    (count, columns), shape = x.view.shape, result.view.shape
    no_bias = np.zeros(product.rows, np.int64)
    tiling, quantized = _integer_tiling(product.weights, no_bias, Clamp(), x, site)
    scales, sums = site.scratch(count, "float32"), site.scratch(result.view.size, "int32")
    rows = hybrid.QuantizeAsymmetric if product.asymmetric else hybrid.QuantizeSymmetric
    operands = [
        Operand.of(sums, "int32", *shape),
        Operand.broadcast(scales, "float32", (count, 1), shape),
        *(Operand.constant(values, "float32", shape) for values in (product.scales, product.bias)),
        result,
    ]
    dequantize = hybrid.DequantizeSums(False, Epilogue.of(Clamp(), "float32"))
    return [
        rows(columns, ("float32", "int16", "float32")).call(count, x.start, quantized, scales),
        tiling.call(quantized, product.weights, sums),
        dequantize.call(operands, site.target),
    ]
