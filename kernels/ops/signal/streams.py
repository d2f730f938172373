"""Ops that remember samples between runs, to cut a stream into frames or join frames into one."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import require, require_type
from motelite.kernels.kernel import State
from motelite.kernels.node import Node
from motelite.kernels.ops.signal.base import (
    SignalKernel,
    require_vector,
    result,
    split_last_axis,
)
from motelite.kernels.primitives.signal.streams import (
    DelayedSamples,
    OverlappedFrames,
    StackedFrames,
    StreamedFrames,
)
from motelite.schema.tensor import TensorSpec


@dataclass
class Delay(SignalKernel):
    """The stream, `delay_length` samples late. It starts with zeros."""

    delay_length: int = 0

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (samples,) = node.operands(1)
        require_type(samples, *self.types)
        batch, length = split_last_axis(samples)
        self.require_option("delay_length", 0)
        self.state = [State(TensorSpec("int16", (*batch, self.delay_length)))]
        self.primitive = DelayedSamples(batch, length, self.delay_length)
        return [result(node.output, "int16", *samples.shape)]


@dataclass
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
        require_type(samples, *self.types)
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
        self.primitive = StreamedFrames(batch, length, remembered, size, step)
        frames, valid = node.results(2)
        return [result(frames, "int16", *batch, length // step, size), result(valid, "bool")]


@dataclass
class OverlapAdd(SignalKernel):
    """Adds up frames that start `frame_step` samples apart. int16 saturates after each frame."""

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
        self.primitive = added = OverlappedFrames(frames.type, tuple(batch), count, size, step)
        self.state = [State(TensorSpec(frames.type, (*batch, added.unfinished_steps, step)))]
        return [result(node.output, frames.type, *batch, count * step)]


@dataclass
class Stacker(SignalKernel):
    """Every `stacker_step` runs, a frame between its neighbours, and whether the stack is new.

    The first frame stands in for those before it. Between stacks the last one is repeated.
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
        self.primitive = StackedFrames(
            self.num_channels, depth, self.stacker_right_context, self.stacker_step
        )
        stack, valid = node.results(2)
        return [result(stack, "int16", frames.size), result(valid, "bool")]


KERNELS = {
    "SignalDelay": Delay(),
    "SignalFramer": Framer(),
    "SignalOverlapAdd": OverlapAdd(),
    "SignalStacker": Stacker(),
}
