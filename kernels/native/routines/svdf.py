"""SVDF: a matrix product, then one pass that moves each filter's history on and weighs it."""

import functools
from dataclasses import dataclass

from motelite.kernels.native.ir import Function, Pointer, Value, gather
from motelite.kernels.native.routine import (
    OUTPUT,
    Argument,
    Call,
    Code,
    Routine,
    Site,
    Slot,
    packed,
)
from motelite.kernels.native.routines.finish import Finish
from motelite.kernels.native.routines.lstm import product_calls
from motelite.kernels.native.targets import Target
from motelite.kernels.primitives.products import FloatProduct, IntegerProduct
from motelite.kernels.primitives.svdf import STATE_AT, FilteredHistory
from motelite.kernels.requantization import Clamp

_CLAMPS = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")


@dataclass(frozen=True)
class Remember(Code):
    """Arguments: the newest features, the state, time weights, biases, the table, the output.

    A tile is one unit of one batch.
    """

    shape: tuple[int, ...]  # units, rank, memory
    state_type: str
    sum_type: str
    zero_point: int
    finish: Finish

    def emit(self, function: Function, target: Target) -> None:
        (units, rank, memory), finish = self.shape, self.finish
        newest, state, weights, biases, table, output = function.arguments(
            *(self.sum_type, self.state_type, self.sum_type, self.sum_type),
            *(finish.table_type, finish.output_type),
        )
        for tile in function.loop(function.start, function.stop):
            unit = tile % units
            sums = [gather([biases[unit]]).resize(target.lanes)]
            for number in function.loop(0, rank, carrying=sums):
                history = state + (tile * rank + number) * memory
                filter_ = weights + (unit * rank + number) * memory
                self._move_on(history, filter_, sums)
                latest = (newest + tile * rank + number).load(1)
                self._keep(latest + self.zero_point, history, filter_, memory - 1, sums)
            total = functools.reduce(Value.__add__, map(sums[0].lane, range(target.lanes)))
            stored = finish(
                total.spread(target.lanes), lambda at: table[at].spread(target.lanes), target
            )
            (output + tile).store(stored.lane(0))

    def _move_on(self, history: Pointer, weights: Pointer, sums: list[Value]) -> None:
        """Every value but the oldest moves one place towards the front."""
        kept, lanes = self.shape[-1] - 1, sums[0].lanes
        rest = kept % lanes
        for at in history.function.loop(0, kept - rest, lanes, carrying=sums):
            self._keep((history + at + 1).load(lanes), history, weights, at, sums)
        if rest:
            self._keep(
                (history + (kept - rest + 1)).load(rest), history, weights, kept - rest, sums
            )

    def _keep(
        self, values: Value, history: Pointer, weights: Pointer, at: Value | int, sums: list[Value]
    ) -> None:
        stored = values.to(self.state_type)
        (history + at).store(stored)
        products = (stored.to(self.sum_type) - self.zero_point) * (weights + at).load(stored.lanes)
        sums[0] += products.resize(sums[0].lanes)


def _accepts(svdf: FilteredHistory, site: Site) -> bool:
    if isinstance(svdf.output, str):
        return isinstance(svdf.features, FloatProduct) and svdf.output in _CLAMPS
    return isinstance(svdf.features, IntegerProduct)


def _calls(svdf: FilteredHistory, site: Site) -> list[Call]:
    stage = Clamp.of(svdf.output) if isinstance(svdf.output, str) else svdf.output
    finish, output = Finish.of(stage, site.outputs[0].type), site.outputs[0]
    sum_type = "float32" if output.type == "float32" else "int32"
    shape, state_type = svdf.time_weights.shape, site.inputs[STATE_AT].type
    newest, calls = product_calls(svdf.features, 0, svdf.batches, site)
    code = Remember(shape, state_type, sum_type, svdf.state_zero_point, finish)
    constants = (
        packed(svdf.time_weights, sum_type),
        packed(svdf.bias, sum_type),
        packed(finish.table(stage), finish.table_type),
    )
    arguments: list[Argument] = [newest, Slot("input", STATE_AT), *constants, OUTPUT]
    return [*calls, Call(code, arguments, output.size, svdf.batches * svdf.time_weights.size)]


ROUTINES = (Routine("svdf", FilteredHistory, _calls, _accepts),)
