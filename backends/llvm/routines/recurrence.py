"""The matmuls of LSTM and SVDF."""

from motelite.backends.llvm.routine import Call, Site
from motelite.backends.llvm.routines.copy import convert
from motelite.backends.llvm.routines.gemm import Gemm, Tiling, largest_sum
from motelite.backends.llvm.routines.strided_loop import Operand
from motelite.backends.llvm.targets import FLOATS
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.recurrent.products import IntegerProduct, Product


def product_calls(product: Product, x: Operand, site: Site) -> tuple[Operand, list[Call]]:
    """Multiply each row of `x`. Returns the result's operand, and the calls that fill it."""
    shape, weights, target = x.view.shape, product.weights, site.target
    dtype = "int32" if isinstance(product, IntegerProduct) else "float32"
    result = Operand.scratch(site, dtype, shape[0], product.rows)
    if not isinstance(product, IntegerProduct):
        tiling = Tiling(Gemm.of_matrix(FLOATS, shape, product.bias, Clamp(), dtype, 0), target)
        return result, [tiling.call(x.start, weights, result.start)]
    largest = largest_sum(weights, largest_magnitude(x.dtype, 0))
    gemm = Gemm.of_matrix(target.word_dot, shape, product.bias, product.output, dtype, largest)
    tiling = Tiling(gemm, target)
    widened = site.scratch(x.view.size + tiling.overrun, "int16")
    widening = convert(x, Operand(widened, "int16", x.view), target)
    return result, [widening, tiling.call(widened, weights, result.start)]
