"""The integer LSTM with no peephole, projection or layer norm: one loop for each time step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import Call, Routine, Site, Slot
from motelite.backends.llvm.routines.copy import fill
from motelite.backends.llvm.routines.recurrence import (
    can_unroll_steps,
    input_vectors,
    sequence_calls,
)
from motelite.backends.llvm.routines.simd import gather_load
from motelite.backends.llvm.routines.strided_loop import (
    Cursor,
    LoopBody,
    LoopEpilogue,
    Operand,
    strided_loop,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.kernels.recurrent.lstm_cell import IntegerLstm, Lstm, StatelessLstm

_GATES = 4  # input, forget, candidate and output, in that order


@dataclass(frozen=True)
class IntegerLstmCell(LoopBody):
    """Operands: both matmuls, cell and hidden state, output, five LUTs, three epilogue tables."""

    cells: int
    low: int
    high: int
    stages: tuple[LoopEpilogue, ...]
    cycles = 12.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        from_input, from_hidden, cell, hidden, output, *luts, kept, admitted, emitted = operands

        def gate(number: int) -> Value:
            first, second = (sums.load(number * self.cells) for sums in (from_input, from_hidden))
            return _look_up(luts[number], first.intrinsic("sadd.sat", second).saturate("int16"))

        input_gate, forget, candidate, output_gate = map(gate, range(_GATES))
        old = self.stages[0](forget * cell.load().to("int32"), kept, target)
        new = self.stages[1](input_gate * candidate, admitted, target)
        updated = old.intrinsic("sadd.sat", new).at_least(self.low).at_most(self.high).to("int16")
        cell.store(updated)
        result = self.stages[2](output_gate * _look_up(luts[_GATES], updated), emitted, target)
        hidden.store(result.to(hidden.pointer.dtype))
        output.store(result.to(output.pointer.dtype))


def _look_up(table: Cursor, values: Value) -> Value:
    """Index a table of 65,536 entries by the bits of int16 values."""
    return gather_load(table.pointer, values.to("uint16")).to("int32")


def _is_plain(lstm: Lstm, site: Site) -> bool:
    return lstm.is_plain and can_unroll_steps(lstm)


def _integer_lstm_calls(lstm: IntegerLstm, site: Site) -> list[Call]:
    shape = (lstm.timeline.batches, lstm.cells)
    gates = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    luts = [
        Operand.broadcast(np.ascontiguousarray(table, np.int16), "int16", (), shape)
        for table in (*(gate.table for gate in gates if gate), lstm.squash)
    ]
    rescales = (lstm.kept, lstm.admitted, lstm.emitted)
    stages, tables = zip(
        *(LoopEpilogue.of(stage, "int32", shape, 2**30) for stage in rescales), strict=True
    )
    body = IntegerLstmCell(lstm.cells, lstm.cell_low, lstm.cell_high, stages)
    cell = input_vectors(site, lstm.cell_at, lstm.timeline.batches)

    def advance(terms: Operand, recurrent: Operand, *results: Operand) -> list[Call]:
        sums = (each.columns(0, lstm.cells) for each in (terms, recurrent))
        return [strided_loop(body, [*sums, cell, *results, *luts, *tables], site.target)]

    return sequence_calls(lstm, site, advance)


def _stateless_lstm_calls(lstm: StatelessLstm, site: Site) -> list[Call]:
    """The calls of the stateful LSTM, with its state in scratch that is reset on every run."""
    moved, calls = {}, []
    for position, value in lstm.starting_state.items():
        spec = site.inputs[position]
        slot = moved[Slot("input", position)] = site.scratch(spec.size, spec.type)
        state = Operand(slot, spec.type, View.of([spec.size]))
        calls.append(fill(state, np.array([value], spec.dtype), site.target))
    for call in _integer_lstm_calls(lstm, site):
        arguments = [moved.get(at, at) if isinstance(at, Slot) else at for at in call.arguments]
        calls.append(call._replace(arguments=arguments))
    return calls


ROUTINES = (
    Routine("lstm_integer", IntegerLstm, _integer_lstm_calls, _is_plain),
    Routine("lstm_stateless", StatelessLstm, _stateless_lstm_calls, _is_plain),
)
