"""Float and hybrid LSTM and RNN, and their UNIDIRECTIONAL_ and BIDIRECTIONAL_SEQUENCE forms."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.float_math import squared
from motelite.backends.llvm.routines.recurrence import (
    ACTIVATIONS,
    ActivatedSum,
    Advance,
    can_unroll_steps,
    matrix,
    product_calls,
    sequence_calls,
)
from motelite.backends.llvm.routines.simd import horizontal_reduce, pieces
from motelite.backends.llvm.routines.strided_loop import Cursor, Operand, strided_loop
from motelite.backends.llvm.targets import Target
from motelite.kernels.recurrent.bidirectional import BidirectionalParams
from motelite.kernels.recurrent.lstm_cell import LEAST_VARIANCE, FloatGate, FloatLstm
from motelite.kernels.recurrent.recurrence import Recurrence
from motelite.kernels.recurrent.rnn import RnnParams
from motelite.schema.tensor import Array

_Place = Callable[[Pointer], Cursor]  # maps the start of a row to the current vector in it


class _Gate(NamedTuple):
    first_row: int
    activation: str
    has_peephole: bool
    is_normalized: bool


@dataclass(frozen=True)
class FloatLstmCell(Code):
    """Arguments: the input and recurrent matmuls, the cell state, two outputs, and a table.

    A tile is a batch. The table has three rows for each gate: see `_gate_table`.
    """

    cells: int
    pitches: tuple[int, ...]  # from one batch to the next, for all arguments but the table
    gates: tuple[_Gate, ...]  # input (unless it is 1 - forget), forget, candidate, output
    squash: str
    clip: float

    def emit(self, function: Function, target: Target) -> None:
        *operands, table = function.arguments(*["float32"] * 6)
        for batch in function.loop(function.start, function.stop):
            rows = [at + batch * pitch for at, pitch in zip(operands, self.pitches, strict=True)]
            cell, *results = rows[2:]
            *input_gate, forget, candidate = (
                self._prepare(gate, rows, table, target) for gate in self.gates[:-1]
            )
            for place in self._places(function, target):
                forget_value = forget(place)
                input_value = input_gate[0](place) if input_gate else -forget_value + 1
                updated = forget_value * place(cell).load() + input_value * candidate(place)
                place(cell).store(updated.at_least(-self.clip).at_most(self.clip))
            output_gate = self._prepare(self.gates[-1], rows, table, target)  # sees the new cell
            for place in self._places(function, target):
                hidden = output_gate(place) * ACTIVATIONS[self.squash](place(cell).load())
                for result in results:
                    place(result).store(hidden)

    def _prepare(
        self, gate: _Gate, rows: Sequence[Pointer], table: Pointer, target: Target
    ) -> Callable[[_Place], Value]:
        """Emit the gate's layer norm statistics, and return a function that emits one vector."""
        from_input, from_hidden = (sums + gate.first_row for sums in rows[:2])
        peephole, weights, bias = (table + (3 * gate.first_row + n * self.cells) for n in range(3))
        activation = ACTIVATIONS[gate.activation]

        def sums(place: _Place) -> Value:
            total = place(from_input).load() + place(from_hidden).load()
            if gate.has_peephole:
                total += place(peephole).load() * place(rows[2]).load()
            return total

        if not gate.is_normalized:
            return lambda place: activation(sums(place))
        mean = self._mean(sums, table.function, target)
        variance = self._mean(lambda place: squared(sums(place) - mean), table.function, target)
        deviation = (variance + LEAST_VARIANCE).intrinsic("sqrt")
        return lambda place: activation(
            (sums(place) - mean) / deviation * place(weights).load() + place(bias).load()
        )

    def _mean(self, term: Callable[[_Place], Value], function: Function, target: Target) -> Value:
        total = [function.constant(0, "float32", target.lanes)]
        for at, count in pieces(function, self.cells, target.lanes, total):
            values = term(functools.partial(_cursor, at, count, target))
            total[0] += values.resize(count).resize(target.lanes)
        return horizontal_reduce(total[0], Value.__add__) / self.cells

    def _places(self, function: Function, target: Target) -> Iterator[_Place]:
        for at, count in pieces(function, self.cells, target.lanes):
            yield functools.partial(_cursor, at, count, target)


def _cursor(at: Value | int, count: int, target: Target, row: Pointer) -> Cursor:
    return Cursor(row + at, 1, count, target.lanes)


def _gate_table(gate: FloatGate, cells: int) -> list[Array]:
    """The gate's peephole weights, and its layer norm's weights and bias. Absent ones are 0."""
    norm = gate.layer_norm
    rows = (gate.peephole, *((norm.weights, norm.bias) if norm else (None, None)))
    return [np.zeros(cells) if row is None else row for row in rows]


def _lstm_advance(lstm: FloatLstm, site: Site) -> Advance:
    cells, batches = lstm.cells, lstm.timeline.batches
    every = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    gates = [gate for gate in every if gate]
    specs = tuple(
        _Gate(gate.rows.start, gate.activation, gate.peephole is not None, bool(gate.layer_norm))
        for gate in gates
    )
    table = packed(np.array([_gate_table(gate, cells) for gate in gates]), "float32")
    cell = matrix(Slot("input", lstm.cell_at), "float32", batches, cells)

    def update(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        operands = (terms, recurrent, cell, *results)
        pitches = tuple(operand.view.strides[0] for operand in operands)
        code = FloatLstmCell(cells, pitches, specs, lstm.squash, lstm.cell_clip)
        return [
            Call(code, [*(each.start for each in operands), table], batches, 8 * cell.view.size)
        ]

    if lstm.projection is None:
        return update
    wide = matrix(site.scratch(batches * cells, "float32"), "float32", batches, cells)
    projected, projecting = product_calls(lstm.projection, wide, site)
    clip = ActivatedSum(1, clip=lstm.projection_clip)
    return lambda terms, recurrent, *results: [
        *update(terms, recurrent, wide, wide),
        *projecting,
        strided_loop(clip, [projected, *results], site.target),
    ]


def _accepts(layer: Recurrence, site: Site) -> bool:
    if type(layer) is FloatLstm:
        activations = {layer.squash, layer.candidate_gate.activation}
    elif type(layer) is RnnParams:
        activations = {layer.activation}
    else:
        return False
    return activations <= ACTIVATIONS.keys() and can_unroll_steps(layer)


def _calls(layer: Recurrence, site: Site, output: int = 0, first_column: int = 0) -> list[Call]:
    if isinstance(layer, FloatLstm):
        return sequence_calls(layer, site, _lstm_advance(layer, site), output, first_column)
    assert isinstance(layer, RnnParams)
    body = ActivatedSum(2, layer.activation)
    return sequence_calls(
        layer,
        site,
        lambda *operands: [strided_loop(body, operands, site.target)],
        output,
        first_column,
    )


def _accepts_bidirectional(params: BidirectionalParams, site: Site) -> bool:
    return _accepts(params.forward, site) and _accepts(params.backward, site)


def _bidirectional_calls(params: BidirectionalParams, site: Site) -> list[Call]:
    last, first_column = len(site.outputs) - 1, site.outputs[-1].shape[-1] - params.backward.width
    return _calls(params.forward, site) + _calls(params.backward, site, last, first_column)


ROUTINES = (
    Routine("lstm_float", FloatLstm, _calls, _accepts),
    Routine("rnn_float", RnnParams, _calls, _accepts),
    Routine(
        "bidirectional_sequence", BidirectionalParams, _bidirectional_calls, _accepts_bidirectional
    ),
)
