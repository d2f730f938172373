"""LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM, with a few calls for each time step."""

from collections.abc import Callable, Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import MAX_CALLS, OUTPUT, Call, Routine, Site, packed
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import ACTIVATIONS, squared
from motelite.backends.llvm.routines.functions import NamedOperation
from motelite.backends.llvm.routines.recurrence import product_calls
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.quantization.requantization import Clamp
from motelite.kernels.recurrent.lstm_cell import MIN_VARIANCE, FloatLstm, IntegerLstm
from motelite.kernels.recurrent.products import FloatProduct, IntegerProduct

# Takes a time step's two matmul results, the hidden state and the output, and returns its calls.
# All four operands have a row for each batch.
_Step = Callable[[Operand, Operand, Operand, Operand], list[Call]]


def _can_unroll(lstm: FloatLstm | IntegerLstm) -> bool:
    is_dense = all(isinstance(each, FloatProduct | IntegerProduct | None) for each in lstm.products)
    return is_dense and lstm.timeline.steps <= MAX_CALLS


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
    gates = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    tables = (*(gate.table for gate in gates if gate), lstm.squash)
    luts = [Operand.of(np.ascontiguousarray(table, np.int16), "int16") for table in tables]
    requantizations = (lstm.kept, lstm.admitted, lstm.emitted)
    stages = tuple(Epilogue.compiled_in(each, "int32", 2**30) for each in requantizations)
    body = IntegerLstmCell(lstm.cells, lstm.cell_low, lstm.cell_high, stages)
    cell = Operand.input_rows(site, lstm.cell_at, lstm.timeline.batches)

    def advance(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        sums = (each.take(1, range(lstm.cells)) for each in (terms, recurrent))
        return [body.call([*sums, cell, *results, *luts], site.target)]

    return _sequence_calls(lstm, site, advance)


@frozen()
class FloatLstmCell(LoopBody):
    """Operands: two terms of the gates' sums, the cell state, and each place for the result."""

    cells: int
    activations: tuple[str, ...]  # Their gates are input (if any), forget, candidate and output.
    squash: str
    clip: float
    cycles = 8.0

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        first, second, cell, *results = operands
        *input_gate, forget, candidate, output_gate = (
            ACTIVATIONS[name](first.load(number * self.cells) + second.load(number * self.cells))
            for number, name in enumerate(self.activations)
        )
        admit = input_gate[0] if input_gate else -forget + 1
        updated = (forget * cell.load() + admit * candidate).clamp(-self.clip, self.clip)
        cell.store(updated)
        hidden = output_gate * ACTIVATIONS[self.squash](updated)
        for result in results:
            result.store(hidden)


@frozen()
class LayerNorm(RowLoop):
    """A row is one gate's sums. It is normalized and weighted, and the cell adds the bias."""

    gates: int

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output, weights = operands
        weights += row % self.gates * self.depth
        mean = self.fold(x, Value.__add__, target) / self.depth
        variance = self.fold(x, Value.__add__, target, lambda v: squared(v - mean)) / self.depth
        deviation = (variance + MIN_VARIANCE).intrinsic("sqrt")
        for at, values in self.vectors(x, target):
            (output + at).store((values - mean) / deviation * (weights + at).load(values.lanes))


def _float_lstm_calls(lstm: FloatLstm, site: Site) -> list[Call]:
    cells, batches, target = lstm.cells, lstm.timeline.batches, site.target
    every = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    gates = [gate for gate in every if gate]
    activations = tuple(gate.activation for gate in gates)
    body = FloatLstmCell(cells, activations, lstm.squash, lstm.cell_clip)
    cell = Operand.input_rows(site, lstm.cell_at, batches)
    norms = [gate.layer_norm for gate in gates if gate.layer_norm]  # All gates have one, or none.
    weights = packed(np.ravel([norm.weights for norm in norms]), "float32")
    biases = Operand.constant(np.ravel([norm.bias for norm in norms]), "float32")
    sums = Operand.scratch(site, "float32", batches, len(norms) * cells)

    def update(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        calls = []
        if norms:
            add = NamedOperation("add", "float32", Clamp())
            normalize = LayerNorm(cells, ("float32",) * 3, len(gates))
            calls.append(add.call([terms, recurrent, sums], target))
            calls.append(normalize.call(batches * len(gates), sums.start, recurrent.start, weights))
            terms = biases
        first_gate = (each.take(-1, range(cells)) for each in (terms, recurrent))
        return [*calls, body.call([*first_gate, cell, *results], target)]

    if lstm.projection is None:
        return _sequence_calls(lstm, site, update)
    wide = Operand.scratch(site, "float32", batches, cells)
    projected, projecting = product_calls(lstm.projection, wide, site)
    bounds = (-lstm.projection_clip, lstm.projection_clip)
    clip = NamedOperation("clamp", "float32", Clamp(), bounds)

    def update_and_project(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        clipping = (clip.call([projected, result], target) for result in results)
        return [*update(terms, recurrent, wide), *projecting, *clipping]

    return _sequence_calls(lstm, site, update_and_project)


def _accepts_float(lstm: FloatLstm, site: Site) -> bool:
    known = {lstm.squash, lstm.candidate_gate.activation} <= ACTIVATIONS.keys()
    gates = (lstm.input_gate, lstm.forget_gate, lstm.output_gate)
    return known and _can_unroll(lstm) and all(gate.peephole is None for gate in gates if gate)


ROUTINES = (
    Routine("lstm_integer", IntegerLstm, _integer_lstm_calls, _accepts_integer),
    Routine("lstm_float", FloatLstm, _float_lstm_calls, _accepts_float),
)
