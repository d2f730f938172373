"""ELU."""

import numpy as np

from motelite.kernels.common import functions
from motelite.kernels.common.lookup import LookupSource
from motelite.kernels.common.unary import Unary, UnaryOperands, through_float, through_library
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.schema.tensor import Array


def quantized_elu(op: UnaryOperands, x: Array) -> Array | LookupSource:
    if op.arithmetic.elu_subtracts_one:
        exponential = correctly_rounded(np.exp)
        return through_float(op, x, lambda real: np.where(real < 0, exponential(real) - 1, real))
    return through_library(op, x, functions.elu, where=x < 0)


KERNELS = {"ELU": Unary("elu", quantized_elu, ("float32", "int8"))}
