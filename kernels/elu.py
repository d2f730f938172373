"""ELU: y = x where x >= 0, and exp(x) - 1 elsewhere. The int8 form is a table of the float one."""

import numpy as np

from motelite.kernels.common.functions import elu
from motelite.kernels.common.lookup import Lookup, TableBuilder
from motelite.kernels.elementwise import Elementwise
from motelite.kernels.quantization.function_tables import correctly_rounded


def _table(table: TableBuilder) -> Lookup:
    if table.node.arithmetic.elu_subtracts_one:
        return table.of_function(lambda x: np.where(x < 0, correctly_rounded(np.exp)(x) - 1, x))
    return table.of_libm_function(elu, inexact=table.x < 0)


KERNELS = {"ELU": Elementwise("elu", ("float32", "int8"), quantized=_table)}
