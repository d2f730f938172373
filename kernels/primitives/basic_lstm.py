"""One step of an LSTM with a single matrix, in float32 or legacy uint8."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from motelite.kernels.fixed_point import (
    rounding_high_multiply,
    rounding_shift_right,
    saturating_shift_left,
)
from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.lstm import look_up, saturate
from motelite.kernels.primitives.lstm_tables import GATE_INTEGER_BITS, logistic_table, tanh_table
from motelite.kernels.primitives.products import Product
from motelite.kernels.primitives.recurrence import ACTIVATIONS
from motelite.schema.tensor import Array

# The uint8 form has fixed formats: x and the hidden state are 128 + Q0.7, and the cell is Q4.11.
ZERO_POINT = 128
CELL_INTEGER_BITS = 4


@dataclass(frozen=True, eq=False)
class BasicLstm(Primitive):
    """Inputs: x, hidden, weights, bias, cell. Outputs: hidden, cell, [x, hidden], the gates' sums.

    The product's rows are the input, candidate, forget and output gates.
    """

    product: Product
    batches: int
    written_back: tuple[tuple[int, int], ...]  # (variable input, the output that it takes on)

    stage_fields = ("product",)

    @property
    def macs(self) -> int:
        return self.batches * self.product.weights.size

    @abstractmethod
    def advance(self, gates: Arrays, cell: Array) -> tuple[Array, Array]:
        """The next hidden state and cell."""

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, hidden, _, _, cell = inputs
        next_hidden, next_cell, joined, sums = outputs
        np.concatenate([x, hidden], axis=1, out=joined)
        sums[...] = self.product(joined)
        next_hidden[...], next_cell[...] = self.advance(np.split(sums, 4, axis=1), cell)
        for variable, output in self.written_back:
            inputs[variable][...] = outputs[output]


class FloatBasicLstm(BasicLstm):
    def advance(self, gates: Arrays, cell: Array) -> tuple[Array, Array]:
        admit, candidate, forget, output = gates
        logistic = ACTIVATIONS["LOGISTIC"]
        cell = logistic(admit) * np.tanh(candidate) + logistic(forget) * cell
        return logistic(output) * np.tanh(cell), cell


class Uint8BasicLstm(BasicLstm):
    def advance(self, gates: Arrays, cell: Array) -> tuple[Array, Array]:
        admit, candidate, forget, output = gates
        logistic, tanh = logistic_table(False), tanh_table(False, GATE_INTEGER_BITS)
        admitted = _times(look_up(logistic, admit), look_up(tanh, candidate))
        kept = _times(look_up(logistic, forget), cell)
        cell = saturate(rounding_shift_right(admitted, CELL_INTEGER_BITS) + kept)
        narrowed = saturating_shift_left(cell, CELL_INTEGER_BITS - GATE_INTEGER_BITS, bits=16)
        hidden = _times(look_up(logistic, output), look_up(tanh, narrowed))
        return np.minimum(rounding_shift_right(hidden, 8) + ZERO_POINT, 255), cell


def _times(fraction: Array, values: Array) -> Array:
    return rounding_high_multiply(fraction, values, bits=16)
