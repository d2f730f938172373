"""Integer SVDF: the feature matmul, then a loop that shifts the state and weighs it over time."""

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.epilogue import Epilogue, RequantizeSum
from motelite.backends.llvm.routines.recurrence import product_calls
from motelite.backends.llvm.routines.simd import floor_power_of_two, horizontal_sum
from motelite.backends.llvm.routines.strided_loop import Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.recurrent.svdf import STATE_AT, SvdfParams


@frozen()
class ApplyTimeWeights(Code):
    """Arguments: new features, state, time weights, sums. A tile is one unit of one batch."""

    shape: tuple[int, ...]
    state_type: str  # The time weights have it too.
    zero_point: int

    def emit(self, function: Function, target: Target) -> None:
        units, rank, memory = self.shape
        dtypes = ("int32", self.state_type, self.state_type, "int32")
        newest, state, weights, output = function.arguments(*dtypes)
        lanes = floor_power_of_two(min(memory, 2 * target.lanes))
        last = (memory - 1) // lanes * lanes  # The vector that starts here gets the new value.
        for tile in function.loop(function.start, function.stop):
            sums = [function.constant(0, "int32", lanes)]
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
            (output + tile).store(horizontal_sum(sums[0]))

    def _accumulate(self, x: Value, history: Pointer, weights: Pointer, sums: list[Value]) -> None:
        history.store(x)
        products = x.to("int32") * weights.load(x.lanes).to("int32")
        sums[0] += products.resize(sums[0].lanes)


def _accepts(svdf: SvdfParams, site: Site) -> bool:
    return not isinstance(svdf.output, str)  # A float SVDF has the name of an activation there.


def _calls(svdf: SvdfParams, site: Site) -> list[Call]:
    assert not isinstance(svdf.output, str)
    output, weights, state_type = site.outputs[0], svdf.time_weights, site.inputs[STATE_AT].type
    newest, calls = product_calls(svdf.features, Operand.input_rows(site, 0, svdf.batches), site)
    sums = Operand.scratch(site, "int32", *output.shape)
    state = Slot("input", STATE_AT)
    arguments = (newest.start, state, packed(weights, state_type), sums.start)
    code = ApplyTimeWeights(weights.shape, state_type, svdf.state_zero_point)
    calls.append(Call(code, arguments, output.size, svdf.batches * weights.size))

    bias = svdf.bias - svdf.state_zero_point * weights.sum(axis=(1, 2))
    result = Operand.of(OUTPUT, output.type, *output.shape)
    epilogue = Epilogue.of(svdf.output, output.type)
    operands = [sums, Operand.constant(bias, "int32"), result, *epilogue.operands(svdf.output)]
    return [*calls, RequantizeSum(epilogue).call(operands, site.target)]


ROUTINES = (Routine("svdf", SvdfParams, _calls, _accepts),)
