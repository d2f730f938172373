"""SVDF: a matrix product, then one pass that moves each filter's history on and weighs it."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.lanes import fold_lanes, power_of_two_within
from motelite.backends.llvm.routines.recurrence import (
    ACTIVATIONS,
    ActivatedSum,
    can_multiply,
    input_vectors,
    matrix,
    product_calls,
)
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, WalkedStage, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.recurrent.svdf import STATE_AT, SvdfParams


@dataclass(frozen=True)
class Remember(Code):
    """Arguments: the newest features, the state, time weights, sums. A tile is a batch's unit."""

    shape: tuple[int, ...]  # units, rank, memory
    state_type: str  # also that of the weights
    sum_type: str
    zero_point: int

    def emit(self, function: Function, target: Target) -> None:
        units, rank, memory = self.shape
        kinds = (self.sum_type, self.state_type, self.state_type, self.sum_type)
        newest, state, weights, output = function.arguments(*kinds)
        lanes = power_of_two_within(min(memory, 2 * target.lanes))
        last = (memory - 1) // lanes * lanes  # where the vector that takes the newest value starts
        for tile in function.loop(function.start, function.stop):
            sums = [function.constant(0, self.sum_type, lanes)]
            for number in function.loop(0, rank, carrying=sums):
                history = state + (tile * rank + number) * memory
                filter_ = weights + (tile % units * rank + number) * memory
                for at in function.loop(0, last, lanes, sums):
                    self._keep((history + at + 1).load(lanes), history + at, filter_ + at, sums)
                count, latest = memory - last, newest[tile * rank + number] + self.zero_point
                spread = latest.to(self.state_type).spread(count)
                moved = (history + last).load(count).shuffle(range(1, count + 1), spread)
                self._keep(moved, history + last, filter_ + last, sums)
            (output + tile).store(fold_lanes(sums[0], Value.__add__))

    def _keep(self, values: Value, history: Pointer, weights: Pointer, sums: list[Value]) -> None:
        history.store(values)
        products = values.to(self.sum_type) * weights.load(values.lanes).to(self.sum_type)
        sums[0] += products.resize(sums[0].lanes)


@dataclass(frozen=True)
class RescaledSum(Formula):
    stage: WalkedStage

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, bias, output, table = operands
        output.store(self.stage(sums.load() + bias.load(), table, target))


def _accepts(svdf: SvdfParams, site: Site) -> bool:
    known = not isinstance(svdf.output, str) or svdf.output in ACTIVATIONS
    return known and can_multiply(svdf.features)


def _calls(svdf: SvdfParams, site: Site) -> list[Call]:
    output, weights, state_type = site.outputs[0], svdf.time_weights, site.inputs[STATE_AT].type
    newest, calls = product_calls(svdf.features, input_vectors(site, 0, svdf.batches), site)
    kind, shape = newest.kind, output.shape
    sums = matrix(site.scratch(output.size, kind), kind, *shape)
    state = Slot("input", STATE_AT)
    arguments = (newest.start, state, packed(weights, state_type), sums.start)
    code = Remember(weights.shape, state_type, kind, svdf.state_zero_point)
    calls.append(Call(code, arguments, output.size, svdf.batches * weights.size))

    bias = svdf.bias
    if svdf.state_zero_point:
        bias = bias - svdf.state_zero_point * weights.sum(axis=(1, 2))
    operands = [sums, Operand.constant(bias, kind, shape), matrix(OUTPUT, output.type, *shape)]
    if isinstance(svdf.output, str):
        return [*calls, walk(ActivatedSum(2, svdf.output), operands, site.target)]
    stage, table = WalkedStage.of(svdf.output, output.type, shape)
    return [*calls, walk(RescaledSum(stage), [*operands, table], site.target)]


ROUTINES = (Routine("svdf", SvdfParams, _calls, _accepts),)
