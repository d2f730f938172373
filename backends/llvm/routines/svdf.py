"""SVDF: the feature matmul, then one loop that shifts the state and applies the time weights."""

import math
from dataclasses import dataclass

from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.epilogue import LoopEpilogue, RequantizeSum
from motelite.backends.llvm.routines.float_math import ACTIVATIONS
from motelite.backends.llvm.routines.recurrence import ActivatedSum, can_multiply, product_calls
from motelite.backends.llvm.routines.simd import floor_power_of_two, horizontal_reduce
from motelite.backends.llvm.routines.strided_loop import Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.recurrent.svdf import STATE_AT, SvdfParams


@dataclass(frozen=True)
class ApplyTimeWeights(Code):
    """Arguments: new features, state, time weights, sums. A tile is one unit of one batch."""

    shape: tuple[int, ...]
    state_type: str  # The time weights have it too.
    sum_type: str
    zero_point: int

    def emit(self, function: Function, target: Target) -> None:
        units, rank, memory = self.shape
        dtypes = (self.sum_type, self.state_type, self.state_type, self.sum_type)
        newest, state, weights, output = function.arguments(*dtypes)
        lanes = floor_power_of_two(min(memory, 2 * target.lanes))
        last = (memory - 1) // lanes * lanes  # The vector that starts here gets the new value.
        for tile in function.loop(function.start, function.stop):
            sums = [function.constant(0, self.sum_type, lanes)]
            for number in function.loop(0, rank, carrying=sums):
                history = state + (tile * rank + number) * memory
                filter_ = weights + (tile % units * rank + number) * memory
                for at in function.loop(0, last, lanes, sums):
                    shifted = (history + at + 1).load(lanes)
                    self._accumulate(shifted, history + at, filter_ + at, sums)
                count, latest = memory - last, newest[tile * rank + number] + self.zero_point
                splat = latest.to(self.state_type).splat(count)
                moved = (history + last).load(count).shuffle(range(1, count + 1), splat)
                self._accumulate(moved, history + last, filter_ + last, sums)
            (output + tile).store(horizontal_reduce(sums[0], Value.__add__))

    def _accumulate(self, x: Value, history: Pointer, weights: Pointer, sums: list[Value]) -> None:
        history.store(x)
        products = x.to(self.sum_type) * weights.load(x.lanes).to(self.sum_type)
        sums[0] += products.resize(sums[0].lanes)


def _accepts(svdf: SvdfParams, site: Site) -> bool:
    known = not isinstance(svdf.output, str) or svdf.output in ACTIVATIONS
    return known and can_multiply(svdf.features)


def _calls(svdf: SvdfParams, site: Site) -> list[Call]:
    output, weights, state_type = site.outputs[0], svdf.time_weights, site.inputs[STATE_AT].type
    newest, calls = product_calls(svdf.features, Operand.input_rows(site, 0, svdf.batches), site)
    dtype, shape = newest.dtype, output.shape
    sums = Operand.of(site.scratch(output.size, dtype), dtype, *shape)
    state = Slot("input", STATE_AT)
    arguments = (newest.start, state, packed(weights, state_type), sums.start)
    code = ApplyTimeWeights(weights.shape, state_type, dtype, svdf.state_zero_point)
    calls.append(Call(code, arguments, output.size, svdf.batches * weights.size))

    bias = svdf.bias
    if svdf.state_zero_point:
        bias = bias - svdf.state_zero_point * weights.sum(axis=(1, 2))
    result = Operand.of(OUTPUT, output.type, *shape)
    operands = [sums, Operand.constant(bias, dtype, shape), result]
    if isinstance(svdf.output, str):
        return [*calls, ActivatedSum(2, svdf.output).call(operands, site.target)]
    stage, table = LoopEpilogue.of(svdf.output, output.type, shape, math.inf)
    return [*calls, RequantizeSum(stage).call([*operands, table], site.target)]


ROUTINES = (Routine("svdf", SvdfParams, _calls, _accepts),)
