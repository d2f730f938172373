"""A plain LSTM over a whole sequence: two matrix products and one pass over the cells a step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.native.ir import Value, gather
from motelite.kernels.native.routine import MOST_CALLS, OUTPUT, Call, Routine, Site, Slot
from motelite.kernels.native.routines.float_maths import logistic, tanh
from motelite.kernels.native.routines.moves import convert, fill
from motelite.kernels.native.routines.tiling import Sums, Tiling, largest_sum
from motelite.kernels.native.routines.walk import Cursor, Formula, Operand, WalkedStage, walk
from motelite.kernels.native.targets import FLOATS, Target
from motelite.kernels.primitives.copy import View
from motelite.kernels.primitives.exact_sums import largest_magnitude
from motelite.kernels.primitives.lstm import FloatLstm, ForgetfulLstm, IntegerLstm, Lstm
from motelite.kernels.primitives.products import FloatProduct, IntegerProduct, Product
from motelite.kernels.requantization import Clamp, OutputStage

_GATES = 4  # input, forget, candidate and output, in that order


@dataclass(frozen=True)
class FloatCells(Formula):
    """Operands: both products' sums, the cell, the hidden state and the output."""

    cells: int
    clip: float
    cycles = 8.0

    def lanes(self, target: Target) -> int:
        return target.lanes

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        from_input, from_hidden, cell, hidden, output = operands
        admit, forget, candidate, emit = (
            from_input.load(gate * self.cells) + from_hidden.load(gate * self.cells)
            for gate in range(_GATES)
        )
        updated = logistic(forget) * cell.load() + logistic(admit) * tanh(candidate)
        updated = updated.at_least(-self.clip).at_most(self.clip)
        cell.store(updated)
        result = logistic(emit) * tanh(updated)
        hidden.store(result)
        output.store(result)


@dataclass(frozen=True)
class IntegerCells(Formula):
    """Operands: as FloatCells, then five function tables and the tables of the three stages."""

    cells: int
    low: int
    high: int
    stages: tuple[WalkedStage, ...]
    cycles = 12.0

    def lanes(self, target: Target) -> int:
        return target.lanes

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        from_input, from_hidden, cell, hidden, output, *functions, kept, admitted, emitted = (
            operands
        )

        def gate(number: int) -> Value:
            first, second = (sums.load(number * self.cells) for sums in (from_input, from_hidden))
            return _look_up(
                functions[number], first.intrinsic("sadd.sat", second).saturate("int16")
            )

        admit, forget, candidate, emit = map(gate, range(_GATES))
        old = self.stages[0](forget * cell.load().to("int32"), kept, target)
        new = self.stages[1](admit * candidate, admitted, target)
        updated = old.intrinsic("sadd.sat", new).at_least(self.low).at_most(self.high).to("int16")
        cell.store(updated)
        result = self.stages[2](emit * _look_up(functions[_GATES], updated), emitted, target)
        hidden.store(result.to(hidden.pointer.kind))
        output.store(result.to(output.pointer.kind))


def _look_up(table: Cursor, values: Value) -> Value:
    bits = values.to("uint16")
    return gather([table.pointer[bits.lane(lane)] for lane in range(bits.lanes)]).to("int32")


def _is_plain(lstm: Lstm, site: Site) -> bool:
    return lstm.is_plain and lstm.timeline.steps <= MOST_CALLS


def _can_run_floats(lstm: FloatLstm, site: Site) -> bool:
    usual = lstm.squash == lstm.candidate_gate.activation == "TANH"
    unquantized = all(
        isinstance(product, FloatProduct) for product in (lstm.from_input, lstm.from_hidden)
    )
    return _is_plain(lstm, site) and usual and unquantized


def _float_lstm_calls(lstm: FloatLstm, site: Site) -> list[Call]:
    return _calls(lstm, site, FloatCells(lstm.cells, lstm.cell_clip), [])


def _integer_lstm_calls(lstm: IntegerLstm, site: Site) -> list[Call]:
    shape = (lstm.timeline.batches, lstm.cells)
    gates = (lstm.input_gate, lstm.forget_gate, lstm.candidate_gate, lstm.output_gate)
    functions = [
        Operand.broadcast(np.ascontiguousarray(table, np.int16), "int16", (), shape)
        for table in (*(gate.table for gate in gates if gate), lstm.squash)
    ]
    rescales = (lstm.kept, lstm.admitted, lstm.emitted)
    stages, tables = zip(
        *(WalkedStage.of(stage, "int32", shape, 2**30) for stage in rescales), strict=True
    )
    formula = IntegerCells(lstm.cells, lstm.cell_low, lstm.cell_high, stages)
    return _calls(lstm, site, formula, [*functions, *tables])


def _forgetful_lstm_calls(lstm: ForgetfulLstm, site: Site) -> list[Call]:
    """The same calls, with their state moved to scratch."""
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


def _calls(lstm: Lstm, site: Site, formula: Formula, tables: Sequence[Operand]) -> list[Call]:
    timeline, cells = lstm.timeline, lstm.cells
    steps, batches = timeline.steps, timeline.batches
    # The products with the input do not depend on the state, so all steps are done at once.
    from_input, calls = product_calls(lstm.from_input, lstm.input_at, steps * batches, site)
    from_hidden, each_step = product_calls(lstm.from_hidden, lstm.hidden_at, batches, site)
    state = [
        Operand(Slot("input", at), site.inputs[at].type, View.of((batches, cells)))
        for at in (lstm.cell_at, lstm.hidden_at)
    ]
    sum_type = "float32" if isinstance(lstm, FloatLstm) else "int32"
    recurrent = Operand(from_hidden, sum_type, View((batches, cells), (_GATES * cells, 1)))
    step_rows, batch_rows = (batches, 1) if timeline.time_major else (1, steps)
    for step in range(steps):
        terms, results = (
            View((batches, cells), (batch_rows * row, 1), step * step_rows * row)
            for row in (_GATES * cells, cells)
        )
        output = Operand(OUTPUT, site.outputs[0].type, results)
        operands = [Operand(from_input, sum_type, terms), recurrent, *state, output, *tables]
        calls += [*each_step, walk(formula, operands, site.target)]
    return calls


def product_calls(
    product: Product, position: int, vectors: int, site: Site
) -> tuple[Slot, list[Call]]:
    """Where the product of the vectors in an input will be, and the calls that make it."""
    rows, columns = product.weights.shape
    input_type, target = site.inputs[position].type, site.target
    stage: OutputStage = Clamp()
    dot, largest = FLOATS, 0
    if isinstance(product, IntegerProduct):
        stage, dot = product.output, target.word_dot
        largest = largest_sum(product.weights, largest_magnitude(input_type, 0))
    sums = Sums.of_matrix(dot, (vectors, columns), product.bias, stage, dot.sum_type, largest)
    tiling, whole = Tiling(sums, target), View.of([vectors * columns])
    staged = site.scratch(vectors * columns + tiling.overrun, dot.input_type)
    result = site.scratch(vectors * rows, dot.sum_type)
    source = Operand(Slot("input", position), input_type, whole)
    staging = convert(source, Operand(staged, dot.input_type, whole), target)
    return result, [staging, tiling.call(staged, product.weights, result)]


ROUTINES = (
    Routine("lstm_integer", IntegerLstm, _integer_lstm_calls, _is_plain),
    Routine("lstm_forgetful", ForgetfulLstm, _forgetful_lstm_calls, _is_plain),
    Routine("lstm_float", FloatLstm, _float_lstm_calls, _can_run_floats),
)
