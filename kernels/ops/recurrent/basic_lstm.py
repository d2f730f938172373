"""LSTM's BASIC kernel: one step with a single matrix, in float32 or legacy uint8."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.fixed_point import INT16_MAX, INT16_MIN
from motelite.kernels.node import Node
from motelite.kernels.ops.recurrent.operands import require_shape, stacked, vector_of
from motelite.kernels.primitives.basic_lstm import (
    CELL_INTEGER_BITS,
    ZERO_POINT,
    BasicLstm,
    FloatBasicLstm,
    Uint8BasicLstm,
)
from motelite.kernels.primitives.lstm_tables import GATE_INPUT_SCALE
from motelite.kernels.primitives.products import FloatProduct, IntegerProduct, Product
from motelite.schema.tensor import Array, TensorSpec


def basic_lstm(node: Node) -> tuple[BasicLstm, Sequence[TensorSpec]]:
    """The primitive and the op's outputs."""
    x, hidden, weights, bias, cell = node.operands(5)
    next_hidden, next_cell, joined, sums = node.results(4)
    require_type(x, "float32", "uint8")
    require_type(cell, "float32" if x.type == "float32" else "int16")
    require_same_type(x, hidden, next_hidden, joined)
    require_same_type(cell, next_cell, sums)
    require_rank(x, 2)
    require_rank(cell, 2)
    batches, cells = x.shape[0], cell.shape[1]
    rows, columns = 4 * cells, x.shape[1] + cells
    require_shape(hidden, batches, cells)
    require_shape(cell, batches, cells)
    matrix = stacked([weights], rows, columns, x.type)
    written_back = tuple(pair for pair in ((1, 0), (4, 1)) if node.inputs[pair[0]].is_variable)
    primitive: BasicLstm
    if x.type == "float32":
        product = FloatProduct(matrix, vector_of(bias, rows, "float32"))
        primitive = FloatBasicLstm(product, batches, written_back)
    else:
        cell_steps = scale_and_zero_point(next_cell)[0] * 2 ** (15 - CELL_INTEGER_BITS)
        require(abs(np.log2(cell_steps)) < 1e-3, f"{next_cell} must have scale 2**-11")
        primitive = Uint8BasicLstm(
            _uint8_product(node, matrix, weights, bias), batches, written_back
        )
    widths = zip(node.outputs, (cells, cells, columns, rows), strict=True)
    return primitive, [output.with_shape((batches, width)) for output, width in widths]


def _uint8_product(node: Node, matrix: Array, weights: TensorSpec, bias: TensorSpec) -> Product:
    centred = matrix.astype(np.int16) - scale_and_zero_point(weights)[1]
    offsets = ZERO_POINT * centred.sum(axis=1, dtype=np.int64)
    family, scales = Family("LSTM", "uint8", "basic"), scale_and_zero_point(bias)[:1]
    output = node.arithmetic.requantization(family, scales, None, over=[GATE_INPUT_SCALE])
    folded_bias = vector_of(bias, len(matrix), "int32") - offsets
    return IntegerProduct(centred, folded_bias, replace(output, low=INT16_MIN, high=INT16_MAX))
