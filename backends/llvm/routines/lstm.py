"""LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM, with a few calls for each time step."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import MAX_CALLS, OUTPUT, Call, Code, Routine, Site, packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import ACTIVATIONS, squared
from motelite.backends.llvm.routines.recurrence import can_multiply, product_calls
from motelite.backends.llvm.routines.simd import horizontal_sum
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.recurrent.lstm_cell import MIN_VARIANCE, FloatLstm, IntegerLstm

# Takes a time step's two matmul results, the hidden state and the output, and returns its calls.
# All four operands have a row for each batch.
_Step = Callable[[Operand, Operand, Operand, Operand], list[Call]]
# Maps the start of a row to the current vector in it.
_Place = Callable[[Pointer], Cursor]


def _can_unroll(lstm: FloatLstm | IntegerLstm) -> bool:
    return lstm.timeline.steps <= MAX_CALLS and all(map(can_multiply, lstm.products))


def _sequence_calls(lstm: FloatLstm | IntegerLstm, site: Site, advance: _Step) -> list[Call]:
    steps, batches = lstm.timeline.steps, lstm.timeline.batches
    # The input's matmul does not depend on the state, so it covers all time steps at once.
    x = Operand.input_rows(site, lstm.input_at, steps * batches)
    terms, calls = product_calls(lstm.from_input, x, site)
    hidden = Operand.input_rows(site, lstm.hidden_at, batches)
    recurrent, each_step = product_calls(lstm.from_hidden, hidden, site)
    output = Operand.of(OUTPUT, site.outputs[0].type, steps * batches, lstm.width)
    for step in range(steps):
        if lstm.timeline.time_major:
            rows = range(step * batches, (step + 1) * batches)
        else:
            rows = range(step, steps * batches, steps)
        calls += each_step
        calls += advance(terms.take(0, rows), recurrent, hidden, output.take(0, rows))
    return calls


@frozen()
class IntegerLstmCell(LoopBody):
    """Operands: both matmuls, the cell and hidden state, the output, and five lookup tables."""

    cells: int
    low: int
    high: int
    stages: tuple[Epilogue, ...]
    cycles = 12.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        from_input, from_hidden, cell, hidden, output, *luts = operands
        kept, admitted, emitted = self.stages

        def gate(number: int) -> Value:
            first, second = (sums.load(number * self.cells) for sums in (from_input, from_hidden))
            return _look_up(luts[number], first.intrinsic("sadd.sat", second).saturate("int16"))

        input_gate, forget, candidate, output_gate = map(gate, range(4))
        old = kept(forget * cell.load().to("int32"), target)
        new = admitted(input_gate * candidate, target)
        updated = old.intrinsic("sadd.sat", new).at_least(self.low).at_most(self.high).to("int16")
        cell.store(updated)
        result = emitted(output_gate * _look_up(luts[-1], updated), target)
        hidden.store(result.to(hidden.pointer.dtype))
        output.store(result.to(output.pointer.dtype))


def _look_up(table: Cursor, values: Value) -> Value:
    """Index a table of 65,536 entries by the bits of int16 values."""
    return table.pointer.gather(values.to("uint16")).to("int32")


def _accepts_integer(lstm: IntegerLstm, site: Site) -> bool:
    return lstm.is_plain and _can_unroll(lstm)


def _integer_lstm_calls(lstm: IntegerLstm, site: Site) -> list[Call]:
    shape = (lstm.timeline.batches, lstm.cells)
    gates = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    luts = [
        Operand.broadcast(np.ascontiguousarray(table, np.int16), "int16", (), shape)
        for table in (*(gate.table for gate in gates if gate), lstm.squash)
    ]
    requantizations = (lstm.kept, lstm.admitted, lstm.emitted)
    stages = tuple(Epilogue.compiled_in(each, "int32", 2**30) for each in requantizations)
    body = IntegerLstmCell(lstm.cells, lstm.cell_low, lstm.cell_high, stages)
    cell = Operand.input_rows(site, lstm.cell_at, lstm.timeline.batches)

    def advance(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        sums = (each.take(1, range(lstm.cells)) for each in (terms, recurrent))
        return [body.call([*sums, cell, *results, *luts], site.target)]

    return _sequence_calls(lstm, site, advance)


class _Gate(NamedTuple):
    first_row: int
    activation: str
    is_normalized: bool


@frozen()
class FloatLstmCell(Code):
    """Arguments: the input and recurrent matmuls, the cell state, two outputs, and a table.

    A tile is a batch. The table has two rows for each gate: its layer norm's weights and bias.
    """

    cells: int
    pitches: tuple[int, ...]  # These are the batch strides of all arguments but the table.
    gates: tuple[_Gate, ...]  # They are input (unless it is 1 - forget), forget, candidate, output.
    squash: str
    clip: float

    def emit(self, function: Function, target: Target) -> None:
        *operands, table = function.arguments(*["float32"] * 6)
        for batch in function.loop(function.start, function.stop):
            rows = [at + batch * pitch for at, pitch in zip(operands, self.pitches, strict=True)]
            cell, *results = rows[2:]
            prepared = (self._prepare(gate, rows, table, target) for gate in self.gates)
            *input_gate, forget, candidate, output_gate = prepared
            for place in self._places(function, target):
                forget_value = forget(place)
                input_value = input_gate[0](place) if input_gate else -forget_value + 1
                updated = forget_value * place(cell).load() + input_value * candidate(place)
                place(cell).store(updated.at_least(-self.clip).at_most(self.clip))
            for place in self._places(function, target):
                hidden = output_gate(place) * ACTIVATIONS[self.squash](place(cell).load())
                for result in results:
                    place(result).store(hidden)

    def _prepare(
        self, gate: _Gate, rows: Sequence[Pointer], table: Pointer, target: Target
    ) -> Callable[[_Place], Value]:
        """Emit the gate's layer norm statistics, and return a function that emits one vector."""
        from_input, from_hidden = (sums + gate.first_row for sums in rows[:2])
        weights, bias = (table + (2 * gate.first_row + n * self.cells) for n in range(2))
        activation = ACTIVATIONS[gate.activation]

        def sums(place: _Place) -> Value:
            return place(from_input).load() + place(from_hidden).load()

        if not gate.is_normalized:
            return lambda place: activation(sums(place))
        mean = self._mean(sums, table.function, target)
        variance = self._mean(lambda place: squared(sums(place) - mean), table.function, target)
        deviation = (variance + MIN_VARIANCE).intrinsic("sqrt")
        return lambda place: activation(
            (sums(place) - mean) / deviation * place(weights).load() + place(bias).load()
        )

    def _mean(self, term: Callable[[_Place], Value], function: Function, target: Target) -> Value:
        total = [function.constant(0, "float32", target.lanes)]
        for at, count in function.pieces(self.cells, target.lanes, total):
            values = term(functools.partial(_cursor, at, count, target))
            total[0] += values.resize(count).resize(target.lanes)
        return horizontal_sum(total[0]) / self.cells

    def _places(self, function: Function, target: Target) -> Iterator[_Place]:
        for at, count in function.pieces(self.cells, target.lanes):
            yield functools.partial(_cursor, at, count, target)


def _cursor(at: Value | int, count: int, target: Target, row: Pointer) -> Cursor:
    return Cursor(row + at, 1, count, target.lanes)


@frozen()
class ClipProjection(LoopBody):
    clip: float

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        projected, *results = operands
        clipped = projected.load().at_least(-self.clip).at_most(self.clip)
        for result in results:
            result.store(clipped)


def _float_lstm_calls(lstm: FloatLstm, site: Site) -> list[Call]:
    cells, batches = lstm.cells, lstm.timeline.batches
    every = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    gates = [gate for gate in every if gate]
    specs = tuple(_Gate(gate.rows.start, gate.activation, bool(gate.layer_norm)) for gate in gates)
    norms = [gate.layer_norm for gate in gates]
    rows = [(norm.weights, norm.bias) if norm else np.zeros((2, cells)) for norm in norms]
    table = packed(np.array(rows), "float32")
    cell = Operand.input_rows(site, lstm.cell_at, batches)

    def update(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        operands = (terms, recurrent, cell, *results)
        pitches = tuple(operand.view.strides[0] for operand in operands)
        code = FloatLstmCell(cells, pitches, specs, lstm.squash, lstm.cell_clip)
        starts = [operand.start for operand in operands]
        return [Call(code, [*starts, table], batches, 8 * cell.view.size)]

    if lstm.projection is None:
        return _sequence_calls(lstm, site, update)
    wide = Operand.of(site.scratch(batches * cells, "float32"), "float32", batches, cells)
    projected, projecting = product_calls(lstm.projection, wide, site)
    clip = ClipProjection(lstm.projection_clip)

    def update_and_project(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        last = clip.call([projected, *results], site.target)
        return [*update(terms, recurrent, wide, wide), *projecting, last]

    return _sequence_calls(lstm, site, update_and_project)


def _accepts_float(lstm: FloatLstm, site: Site) -> bool:
    known = {lstm.squash, lstm.candidate_gate.activation} <= ACTIVATIONS.keys()
    gates = (lstm.input_gate, lstm.forget_gate, lstm.output_gate)
    return known and _can_unroll(lstm) and all(gate.peephole is None for gate in gates if gate)


ROUTINES = (
    Routine("lstm_integer", IntegerLstm, _integer_lstm_calls, _accepts_integer),
    Routine("lstm_float", FloatLstm, _float_lstm_calls, _accepts_float),
)
