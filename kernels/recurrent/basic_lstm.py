"""LSTM's BASIC kernel: one step with a single matrix, in float32 or legacy uint8."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.kernels.common.checks import (
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import (
    INT16_MAX,
    INT16_MIN,
    rounding_divide_by_pot,
    saturating_left_shift,
    saturating_rounding_doubling_high_mul,
)
from motelite.kernels.recurrent.lstm_cell import (
    GATE_INPUT_SCALE,
    GATE_INTEGER_BITS,
    look_up,
    saturate,
    sigmoid_table,
)
from motelite.kernels.recurrent.products import (
    FloatProduct,
    IntegerProduct,
    Product,
    stacked,
    vector_of,
)
from motelite.kernels.recurrent.recurrence import ACTIVATIONS
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.schema.tensor import Array, TensorSpec

# The uint8 form has fixed formats: x and the hidden state are 128 + Q0.7, and the cell is Q4.11.
ZERO_POINT = 128
CELL_INTEGER_BITS = 4
_times = partial(saturating_rounding_doubling_high_mul, bits=16)


class BasicLstm(Primitive):
    """Inputs: x, hidden, weights, bias, cell. Outputs: hidden, cell, [x, hidden], the gates' sums.

    The product's rows are the input, candidate, forget and output gates.
    """

    product: Product
    batches: int
    written_back: tuple[tuple[int, int], ...]  # Each pairs a variable input with its output.

    @property
    def macs(self) -> int:
        return self.batches * self.product.weights.size

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, hidden, _, _, cell = inputs
        next_hidden, next_cell, joined, sums = outputs
        np.concatenate([x, hidden], axis=1, out=joined)
        sums[...] = self.product(joined)
        advance = _advance_float if x.dtype == np.float32 else _advance_uint8
        next_hidden[...], next_cell[...] = advance(np.split(sums, 4, axis=1), cell)
        for variable, output in self.written_back:
            inputs[variable][...] = outputs[output]


def _advance_float(gates: Arrays, cell: Array) -> tuple[Array, Array]:
    admit, candidate, forget, output = gates
    logistic = ACTIVATIONS["LOGISTIC"]
    cell = logistic(admit) * np.tanh(candidate) + logistic(forget) * cell
    return logistic(output) * np.tanh(cell), cell


def _advance_uint8(gates: Arrays, cell: Array) -> tuple[Array, Array]:
    admit, candidate, forget, output = gates
    logistic, tanh = (sigmoid_table(name, interpolated=False) for name in ("logistic", "tanh"))
    admitted = _times(look_up(logistic, admit), look_up(tanh, candidate))
    kept = _times(look_up(logistic, forget), cell)
    cell = saturate(rounding_divide_by_pot(admitted, CELL_INTEGER_BITS) + kept)
    narrowed = saturating_left_shift(cell, CELL_INTEGER_BITS - GATE_INTEGER_BITS, bits=16)
    hidden = _times(look_up(logistic, output), look_up(tanh, narrowed))
    return np.minimum(rounding_divide_by_pot(hidden, 8) + ZERO_POINT, 255), cell


def basic_lstm(node: Node) -> tuple[BasicLstm, Sequence[TensorSpec]]:
    """The params and the op's outputs."""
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
    product: Product
    if x.type == "float32":
        product = FloatProduct(matrix, vector_of(bias, rows, "float32"))
    else:
        cell_lsb = scale_and_zero_point(next_cell)[0] * 2 ** (15 - CELL_INTEGER_BITS)
        require(abs(np.log2(cell_lsb)) < 1e-3, f"{next_cell} must have scale 2**-11")
        product = _uint8_product(node, matrix, weights, bias)
    params = BasicLstm(product, batches, written_back)
    widths = zip(node.outputs, (cells, cells, columns, rows), strict=True)
    return params, [output.with_shape((batches, width)) for output, width in widths]


def _uint8_product(node: Node, matrix: Array, weights: TensorSpec, bias: TensorSpec) -> Product:
    centred = matrix.astype(np.int16) - scale_and_zero_point(weights)[1]
    offsets = ZERO_POINT * centred.sum(axis=1, dtype=np.int64)
    variant, scales = KernelVariant("LSTM", "uint8", "basic"), scale_and_zero_point(bias)[:1]
    output = node.arithmetic.requantization(variant, scales, None, divisors=[GATE_INPUT_SCALE])
    folded_bias = vector_of(bias, len(matrix), "int32") - offsets
    return IntegerProduct(centred, folded_bias, replace(output, low=INT16_MIN, high=INT16_MAX))
