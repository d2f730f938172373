"""SignalFramer cuts a stream into overlapping frames, and SignalOverlapAdd joins them again."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.common.checks import require
from motelite.kernels.common.cost import STEP
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node, State
from motelite.kernels.signal.base import SignalKernel, result, saturate_int16, split_last_axis
from motelite.kernels.signal.streams import shift_in
from motelite.schema.tensor import Shape, TensorSpec


class FramerParams(Params):
    """The frames cover the last `remembered` samples and then the input, [*batch, length].

    The state is those samples, and an int32 count of the frames that are still to be zeros.
    """

    batch: Shape
    length: int
    remembered: int
    size: int
    step: int

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int16", (*self.batch, self.remembered + self.length))]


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
        frames, valid, history, early_frames, stream = outputs
        shift_in(history, inputs[0], stream)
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
        return STEP * self.unfinished_steps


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
                saturate_int16(sums)
        samples[...] = stream[..., :count, :].reshape(samples.shape)
        unfinished[...] = stream[..., count:, :]


KERNELS = {"SignalFramer": Framer(), "SignalOverlapAdd": OverlapAdd()}
