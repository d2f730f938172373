"""A long short-term memory layer over a whole sequence.

The gates' matrices are stacked, so one product gives the sums of all gates, `cells` for each, in
the order input, forget, candidate, output. Then, at each step:

    cell   = clip(forget * cell + input * candidate)
    hidden = output * squash(cell), where squash is usually tanh

Most models have no more than that. The rest is None unless it is used: peepholes and layer
normalization in the gates, and a projection of the hidden state. A layer whose `input_gate` is
None (CIFG) has no rows for it, and uses 1 - forget.
"""

from functools import cache

import numpy as np

from motelite.kernels.common.lookup import Sigmoid16, every_value
from motelite.kernels.common.params import Arrays, Record
from motelite.kernels.quantization.fixed_point import (
    INT16_MAX,
    INT16_MIN,
    multiply_by_quantized_multiplier,
    wrap_int32,
)
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.quantization.transcendental import inverse_sqrt_multiplier, logistic, tanh
from motelite.kernels.recurrent.products import IntegerProduct, Product
from motelite.kernels.recurrent.recurrence import ACTIVATIONS, Recurrence
from motelite.schema.tensor import Array

GATE_INTEGER_BITS = 3  # A gate's input is Q3.12.
GATE_INPUT_SCALE, GATE_OUTPUT_SCALE = 2.0**-12, 2.0**-15
MIN_VARIANCE = 1e-8


class FloatLayerNorm(Record):
    """(x - mean) / deviation * weights + bias, over one batch's cells."""

    weights: Array
    bias: Array

    def __call__(self, sums: Array) -> Array:
        centred = sums - sums.mean(axis=1, keepdims=True)
        variance = np.square(centred).mean(axis=1, keepdims=True)
        return np.asarray(centred / np.sqrt(variance + MIN_VARIANCE) * self.weights + self.bias)


class IntegerLayerNorm(Record):
    """The same on int16. The mean and the normalized values carry 10 extra bits."""

    weights: Array
    bias: Array
    output: Requantization
    fallback_variance: int  # It takes the place of a variance below 1.

    def __call__(self, sums: Array) -> Array:
        cells = sums.shape[1]
        mean = _divide_toward_zero(sums.sum(axis=1, keepdims=True) << 10, cells)
        # The runtime's 2**20 // cells is exact only for a power of two.
        mean_square = np.square(sums).sum(axis=1, keepdims=True) * (2**20 // cells)
        variance = (mean_square - np.square(mean)) >> 20
        variance = np.where(variance < 1, self.fallback_variance, variance)
        normalized = multiply_by_quantized_multiplier(
            (sums << 10) - mean, *inverse_sqrt_multiplier(variance)
        )
        weighted = wrap_int32(normalized * self.weights + self.bias)
        return self.output(_divide_toward_zero(weighted + 512 * np.sign(weighted), 1024))


class FloatGate(Record):
    """activation(layer_norm(its rows of the sums + peephole * cell))."""

    rows: slice
    activation: str  # It is a key of ACTIVATIONS.
    peephole: Array | None = None
    layer_norm: FloatLayerNorm | None = None

    def __call__(self, sums: Array, cell: Array) -> Array:
        values = sums[:, self.rows]
        if self.peephole is not None:
            values = values + self.peephole * cell
        if self.layer_norm:
            values = self.layer_norm(values)
        return ACTIVATIONS[self.activation](values)


class IntegerGate(Record):
    """table[layer_norm(its rows of the sums + peephole_output(peephole * cell))].

    Each addition saturates at int16.
    """

    rows: slice
    table: Array  # It holds logistic or tanh, from Q3.12 to Q0.15, for `look_up`.
    peephole: Array | None = None  # It is [cells], or [batches, cells].
    peephole_output: Requantization | None = None
    layer_norm: IntegerLayerNorm | None = None

    def __call__(self, sums: Array, cell: Array) -> Array:
        values = sums[:, self.rows]
        if self.peephole_output:
            values = saturate(values + self.peephole_output(self.peephole * cell))
        if self.layer_norm:
            values = self.layer_norm(values)
        return look_up(self.table, values)


class Lstm(Recurrence, kw_only=True):
    """What both number formats share."""

    cell_at: int
    input_gate: FloatGate | IntegerGate | None
    forget_gate: FloatGate | IntegerGate
    candidate_gate: FloatGate | IntegerGate
    output_gate: FloatGate | IntegerGate
    projection: Product | None

    @property
    def is_plain(self) -> bool:
        """True if it runs forward on one sequence, with four gates and nothing optional."""
        gates = (self.input_gate, self.forget_gate, self.candidate_gate, self.output_gate)
        return not (self.projection or self.from_auxiliary or self.timeline.backward) and all(
            gate and gate.peephole is None and gate.layer_norm is None for gate in gates
        )

    def _cell(self, inputs: Arrays) -> Array:
        return inputs[self.cell_at].reshape(self.timeline.batches, self.cells)


class FloatLstm(Lstm, kw_only=True):
    """Everything is float32, except inside its products if they are HybridProducts."""

    input_gate: FloatGate | None
    forget_gate: FloatGate
    candidate_gate: FloatGate
    output_gate: FloatGate
    squash: str  # It is a key of ACTIVATIONS.
    cell_clip: float  # Each clip is a bound on the magnitude, or infinity.
    projection_clip: float

    def advance(self, sums: Array, inputs: Arrays) -> Array:
        cell = self._cell(inputs)
        forget = self.forget_gate(sums, cell)
        admit = self.input_gate(sums, cell) if self.input_gate else 1 - forget
        updated = forget * cell + admit * self.candidate_gate(sums, cell)
        cell[...] = _clip(updated, -self.cell_clip, self.cell_clip)
        hidden: Array = self.output_gate(sums, cell) * ACTIVATIONS[self.squash](cell)
        if self.projection:
            return _clip(self.projection(hidden), -self.projection_clip, self.projection_clip)
        return hidden


class IntegerLstm(Lstm, kw_only=True):
    """Input and hidden state are both int8 or both int16. The cell is int16, with no zero point.

        sums   = saturate(from_input(x) + from_hidden(hidden))
        cell   = clamp(kept(forget * cell) + admitted(input * candidate), cell_low, cell_high)
        hidden = emitted(output * squash[cell])

    Whether a term saturates before it is added is in its Requantization's low and high.
    """

    from_input: IntegerProduct
    from_hidden: IntegerProduct
    input_gate: IntegerGate | None
    forget_gate: IntegerGate
    candidate_gate: IntegerGate
    output_gate: IntegerGate
    projection: IntegerProduct | None
    kept: Requantization
    admitted: Requantization
    emitted: Requantization
    squash: Array  # It holds tanh, from the cell's scale to Q0.15, for `look_up`.
    cell_low: int
    cell_high: int

    def advance(self, sums: Array, inputs: Arrays) -> Array:
        cell, sums = self._cell(inputs), saturate(sums)
        forget = self.forget_gate(sums, cell)
        admit = self.input_gate(sums, cell) if self.input_gate else INT16_MAX - forget
        updated = self.kept(forget * cell) + self.admitted(admit * self.candidate_gate(sums, cell))
        cell[...] = _clip(updated, self.cell_low, self.cell_high)
        hidden = self.emitted(self.output_gate(sums, cell) * look_up(self.squash, cell))
        return self.projection(hidden) if self.projection else hidden


class StatelessLstm(IntegerLstm):
    """Every run starts from a state of real zeros. The state inputs are not read or written."""

    @property
    def starting_state(self) -> dict[int, int]:
        """The quantized value that fills each state, by its position among the inputs."""
        return {self.hidden_at: self.emitted.zero_point, self.cell_at: 0}

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        fresh = list(inputs)
        for position, value in self.starting_state.items():
            fresh[position] = np.full_like(inputs[position], value)
        super().execute(fresh, outputs)


def look_up(table: Array, values: Array) -> Array:
    """A table has 65,536 int16 entries, indexed by a value's 16 bits read as unsigned."""
    return table.take(values, mode="wrap").astype(np.int64)


def saturate(values: Array) -> Array:
    return _clip(values, INT16_MIN, INT16_MAX)


def _clip(values: Array, low: float, high: float) -> Array:
    # Several times faster than np.clip on arrays this small.
    return np.asarray(np.minimum(np.maximum(values, low), high))


def _divide_toward_zero(values: Array, divisor: int) -> Array:
    return np.asarray(np.sign(values) * (np.abs(values) // divisor))


@cache
def sigmoid_table(name: str, interpolated: bool, integer_bits: int = GATE_INTEGER_BITS) -> Array:
    """The "logistic" or "tanh" of every int16 with `integer_bits`, in Q0.15."""
    x, excess = every_value("int16"), integer_bits - GATE_INTEGER_BITS
    if interpolated:  # Sigmoid16 counts in thirds of 2**-12.
        values = Sigmoid16(name == "tanh", 0, 3 << max(excess, 0), max(-excess, 0))(x)
    else:
        values = (tanh if name == "tanh" else logistic)(x, integer_bits, bits=16)
    table = values.astype(np.int16)
    table.flags.writeable = False
    return table
