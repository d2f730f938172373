"""CIRCULAR_BUFFER: keeps the latest inputs, for a streaming convolution."""

from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.common.data_movement import check_same_quantization
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.fill import quantized_zero
from motelite.kernels.kernel import Kernel, Node, State
from motelite.schema.errors import RestSkippedError
from motelite.schema.tensor import TensorSpec

_UNSTRIDED_SLOTS = (5, 13, 25)  # With no cycles_max, TFLM gives these a period of 1, others 2.


class CircularBufferParams(Params):
    """The input is [batches, row]. The state is a copy of the output, and a count of runs."""

    batches: int
    slots: int
    row: int
    period: int


class CircularBuffer(Kernel):
    """The latest inputs along axis 1, oldest first. The declared output says how many.

    The ops after it run only once in `cycles_max` runs, which is a stride in time.
    """

    cycles_max: int = 0

    types = ("int8",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (newest,) = node.operands(1)
        for spec in (newest, node.output):
            self.check_types(spec)
            require_rank(spec, 4)
        check_same_quantization(node, newest, node.output)
        batch, steps, width, depth = newest.shape
        slots = node.output.shape[1]
        require(steps == 1, f"{newest} must hold one step on axis 1")
        require(slots >= 1, f"{node.output} must have at least one slot on axis 1")
        default_period = 1 if slots in _UNSTRIDED_SLOTS else 2
        period = self.cycles_max if self.cycles_max > 0 else default_period
        self.may_skip_rest = period > 1
        self.params: CircularBufferParams = CircularBufferParams(
            batch, slots, width * depth, period
        )
        buffer = node.output.with_shape((batch, slots, width, depth))
        # TFLM starts only a variable tensor at its zero point.
        zero = quantized_zero(node, buffer, self.types if buffer.is_variable else ())
        start = TensorSpec("int8", buffer.shape, buffer.quantization if zero else None)
        self.state = [State(start), State(TensorSpec("int64"))]
        return [buffer]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        buffer, history, runs = outputs
        buffer[:, :-1] = history[:, 1:]
        buffer[:, -1:] = inputs[0]
        history[...] = buffer
        runs += 1
        if int(runs) % self.params.period:
            raise RestSkippedError(
                f"stored its input, and gives a result every {self.params.period} runs"
            )


KERNELS = {"CIRCULAR_BUFFER": CircularBuffer()}
