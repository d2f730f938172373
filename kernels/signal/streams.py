"""SignalFramer, SignalOverlapAdd, SignalDelay and SignalStacker, which keep part of a stream."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.common.checks import require
from motelite.kernels.common.cost import STEP_COST
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node, State
from motelite.kernels.quantization.fixed_point import INT16_MAX, INT16_MIN
from motelite.kernels.signal.base import SignalKernel, require_vector, result, split_last_axis
from motelite.schema.tensor import Array, Shape, TensorSpec


class FramerParams(Params):
    """The frames cover the last `remembered` samples and then the input, [*batch, length].

    The state is those samples, and an int32 count of the frames that are still to be zeros.
    """

    batch: Shape
    length: int
    remembered: int
    size: int
    step: int


class Framer(SignalKernel):
    """A frame of `frame_size` samples for every `frame_step`, and whether all are complete.

    With `prefill` the stream starts with enough zeros to complete the first frame. Without it,
    the frames that come too early are zeros.
    """

    frame_size: int = 0
    frame_step: int = 0
    prefill: bool = False

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (samples,) = node.operands(1)
        self.check_types(samples)
        batch, length = split_last_axis(samples)
        self.require_option("frame_step", 1)
        size, step = self.frame_size, self.frame_step
        self.require_option("frame_size", step if self.prefill else 1)
        require(length and length % step == 0, f"{samples} must hold whole steps of {step}")
        early_frames = 0 if self.prefill else (size - 1) // step
        remembered = size - step if self.prefill else early_frames * step
        self.state = [
            State(TensorSpec("int16", (*batch, remembered))),
            State(TensorSpec.of(np.int32(early_frames))),
        ]
        self.params: FramerParams = FramerParams(batch, length, remembered, size, step)
        frames, valid = node.results(2)
        return [result(frames, "int16", *batch, length // step, size), result(valid, "bool")]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        frames, valid, history, early_frames = outputs
        stream = _shift_in(history, inputs[0])
        windows = sliding_window_view(stream, self.params.size, axis=-1)
        frames[...] = windows[..., :: self.params.step, :]
        early = max(int(early_frames), 0)
        frames[..., :early, :] = 0
        valid[...] = early == 0
        early_frames[...] = max(early - frames.shape[-2], 0)


class OverlapAddParams(Params):
    """The sum of frames [*batch, count, size] that start `step` apart.

    The state is the steps that later frames will add to. int16 saturates after each frame.
    """

    type: str  # It is int16 or float32.
    batch: Shape
    count: int
    size: int
    step: int

    @property
    def unfinished_steps(self) -> int:
        return (self.size - 1) // self.step

    @property
    def scratch(self) -> list[TensorSpec]:
        shape = (*self.batch, self.count + self.unfinished_steps, self.step)
        return [TensorSpec("int32" if self.type == "int16" else "float32", shape)]

    @property
    def work(self) -> int:
        return STEP_COST * self.unfinished_steps


class OverlapAdd(SignalKernel):
    T: int = 0
    frame_step: int = 0

    types = ("float32", "int16")

    def configure(self, node: Node) -> list[TensorSpec]:
        (frames,) = node.operands(1)
        self.require_declared_type(frames, self.T)
        require(frames.rank >= 2, f"{frames} must have rank 2 or more")
        *batch, count, size = frames.shape
        self.require_option("frame_step", 1, size)
        step = self.frame_step
        self.params: OverlapAddParams = OverlapAddParams(
            frames.type, tuple(batch), count, size, step
        )
        self.state = [State(TensorSpec(frames.type, (*batch, self.params.unfinished_steps, step)))]
        return [result(node.output, frames.type, *batch, count * step)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params = self.params
        (frames,), (samples, unfinished, stream) = inputs, outputs
        count, step, overlaps = params.count, params.step, params.unfinished_steps
        stream[..., :overlaps, :] = unfinished
        stream[..., overlaps:, :] = 0
        # Taking the frames' last steps first adds to each sample in the order of the frames.
        for lag in range(overlaps, -1, -1):
            pieces = frames[..., lag * step : (lag + 1) * step]
            sums = stream[..., lag : lag + count, : pieces.shape[-1]]
            sums += pieces
            if params.type == "int16":
                sums.clip(INT16_MIN, INT16_MAX, out=sums)
        samples[...] = stream[..., :count, :].reshape(samples.shape)
        unfinished[...] = stream[..., count:, :]


class DelayParams(Params):
    """The input is [*batch, length]. The state is the last `delay` samples of each stream."""

    batch: Shape
    length: int
    delay: int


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
        delayed, history = outputs
        delayed[...] = _shift_in(history, inputs[0])[..., : delayed.shape[-1]]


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


def _shift_in(history: Array, samples: Array) -> Array:
    """The history and then the samples. The end of that is the next history."""
    stream = np.concatenate([history, samples], axis=-1)
    history[...] = stream[..., samples.shape[-1] :]
    return stream


KERNELS = {
    "SignalFramer": Framer(),
    "SignalOverlapAdd": OverlapAdd(),
    "SignalDelay": Delay(),
    "SignalStacker": Stacker(),
}
