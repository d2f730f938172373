"""One step of an LSTM with a single matrix: a join, a product, and a pass over the cells."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import Call, Routine, Site, Slot
from motelite.backends.llvm.routines.float_maths import logistic, tanh
from motelite.backends.llvm.routines.fractions import round_shift, round_shift_away
from motelite.backends.llvm.routines.lstm import look_up, table_operand
from motelite.backends.llvm.routines.moves import convert
from motelite.backends.llvm.routines.recurrence import input_vectors, matrix, product_calls
from motelite.backends.llvm.routines.walk import Cursor, Formula, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.quantization.activation_tables import (
    GATE_INTEGER_BITS,
    logistic_table,
    tanh_table,
)
from motelite.kernels.recurrent.basic_lstm import (
    CELL_INTEGER_BITS,
    ZERO_POINT,
    BasicLstm,
    FloatBasicLstm,
    Uint8BasicLstm,
)


@dataclass(frozen=True)
class BasicCells(Formula):
    """Operands: four gates' sums, the cell, the next hidden state and cell, then any tables."""

    cycles = 10.0

    def lanes(self, target: Target) -> int:
        return target.lanes

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        values, (hidden, cell, *tables) = [each.load() for each in operands[:5]], operands[5:]
        results = _advance_uint8(values, *tables) if tables else _advance_floats(values)
        for destination, result in zip((hidden, cell), results, strict=True):
            destination.store(result)


def _advance_floats(values: Sequence[Value]) -> tuple[Value, Value]:
    admit, candidate, forget, emit, cell = values
    cell = logistic(admit) * tanh(candidate) + logistic(forget) * cell
    return logistic(emit) * tanh(cell), cell


def _advance_uint8(values: Sequence[Value], *tables: Cursor) -> tuple[Value, Value]:
    (admit, candidate, forget, emit, cell), (logistics, tanhs) = values, tables

    def gated(gate: Value, fraction: Value) -> Value:
        return round_shift(look_up(logistics, gate) * fraction, 15)

    admitted = round_shift_away(gated(admit, look_up(tanhs, candidate)), CELL_INTEGER_BITS)
    cell = (admitted + gated(forget, cell.to("int32"))).saturate("int16")
    narrowed = (cell.to("int32") << CELL_INTEGER_BITS - GATE_INTEGER_BITS).saturate("int16")
    hidden = round_shift_away(gated(emit, look_up(tanhs, narrowed)), 8) + ZERO_POINT
    return hidden.at_most(255).to("uint8"), cell


def _calls(lstm: BasicLstm, site: Site) -> list[Call]:
    target, batches = site.target, lstm.batches
    x, hidden, cell = (input_vectors(site, position, batches) for position in (0, 1, 4))
    outputs = [
        matrix(Slot("output", position), spec.type, *spec.shape)
        for position, spec in enumerate(site.outputs)
    ]
    next_hidden, next_cell, joined, reported_sums = outputs
    width, cells = x.view.shape[1], cell.view.shape[1]
    sums, multiplying = product_calls(lstm.product, joined, site)
    operands = [
        *(sums.columns(gate * cells, cells) for gate in range(4)),
        cell,
        next_hidden,
        next_cell,
    ]
    if isinstance(lstm, Uint8BasicLstm):
        tables = (logistic_table(False), tanh_table(False, GATE_INTEGER_BITS))
        operands += [table_operand(table, cell.view.shape) for table in tables]
    return [
        convert(x, joined.columns(0, width), target),
        convert(hidden, joined.columns(width, cells), target),
        *multiplying,
        convert(sums, reported_sums, target),
        walk(BasicCells(), operands, target),
        *(
            convert(outputs[output], input_vectors(site, variable, batches), target)
            for variable, output in lstm.written_back
        ),
    ]


ROUTINES = (
    Routine("basic_lstm_float", FloatBasicLstm, _calls),
    Routine("basic_lstm_uint8", Uint8BasicLstm, _calls),
)
