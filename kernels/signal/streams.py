"""SignalDelay and SignalStacker, which keep samples or frames from one run to the next."""

import numpy as np

from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node, State
from motelite.kernels.signal.base import SignalKernel, require_vector, result, split_last_axis
from motelite.schema.tensor import Array, Shape, TensorSpec


class DelayParams(Params):
    """The input is [*batch, length]. The state is the last `delay` samples of each stream."""

    batch: Shape
    length: int
    delay: int

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int16", (*self.batch, self.delay + self.length))]


class Delay(SignalKernel):
    """Delays the stream by `delay_length` samples. It starts with zeros."""

    delay_length: int = 0

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (samples,) = node.operands(1)
        self.check_types(samples)
        batch, length = split_last_axis(samples)
        self.require_option("delay_length", 0)
        self.state = [State(TensorSpec("int16", (*batch, self.delay_length)))]
        self.params: DelayParams = DelayParams(batch, length, self.delay_length)
        return [result(node.output, "int16", *samples.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        delayed, history, stream = outputs
        shift_in(history, inputs[0], stream)
        delayed[...] = stream[..., : delayed.shape[-1]]


class StackerParams(Params):
    """The state is the last `depth` frames, the last stack, and a count of runs."""

    channels: int
    depth: int
    right_context: int
    step: int


class Stacker(SignalKernel):
    """Every `stacker_step` runs, outputs a frame with its left and right context, and a flag.

    The first frame is repeated as its own left context. In the other runs, the flag is false and
    the last stack is output again.
    """

    num_channels: int = 0
    stacker_left_context: int = 0
    stacker_right_context: int = 0
    stacker_step: int = 1

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (frame,) = node.operands(1)
        self.require_option("num_channels", 1)
        require_vector(frame, "int16", at_least=self.num_channels)
        self.require_option("stacker_left_context", 0)
        self.require_option("stacker_right_context", 0)
        depth = self.stacker_left_context + 1 + self.stacker_right_context
        self.require_option("stacker_step", 1, depth)
        frames = TensorSpec("int16", (depth, self.num_channels))
        self.state = [State(frames), State(frames), State(TensorSpec("int64"))]
        self.params: StackerParams = StackerParams(
            self.num_channels, depth, self.stacker_right_context, self.stacker_step
        )
        stack, valid = node.results(2)
        return [result(stack, "int16", frames.size), result(valid, "bool")]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params = self.params
        stack, valid, recent, last_stack, runs = outputs
        frame = inputs[0][: params.channels]
        recent[:-1] = recent[1:] if runs else frame
        recent[-1] = frame
        centre = int(runs) - params.right_context
        valid[...] = centre >= 0 and centre % params.step == 0
        np.copyto(last_stack, recent, where=valid)
        stack[...] = last_stack.ravel()
        runs += 1


def shift_in(history: Array, samples: Array, stream: Array) -> None:
    """Fill `stream` with the history and then the samples. Its end is the next history."""
    np.concatenate([history, samples], axis=-1, out=stream)
    history[...] = stream[..., samples.shape[-1] :]


KERNELS = {"SignalDelay": Delay(), "SignalStacker": Stacker()}
