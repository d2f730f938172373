"""Cutting a stream into frames, and joining frames. State follows the results in `outputs`."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.signal import saturate_int16
from motelite.kernels.work import STEP
from motelite.schema.errors import RestSkippedError
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class DelayedSamples(Primitive):
    """int16 [*batch, length], late. The state is the last `delay` samples of each stream."""

    batch: Shape
    length: int
    delay: int

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int16", (*self.batch, self.delay + self.length))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        delayed, history, timeline = outputs
        _advance(history, inputs[0], timeline)
        delayed[...] = timeline[..., : delayed.shape[-1]]


@dataclass(frozen=True, eq=False)
class StreamedFrames(Primitive):
    """Windows on the `remembered` samples and then int16 [*batch, length], and a flag.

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

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        frames, valid, history, early_frames, timeline = outputs
        _advance(history, inputs[0], timeline)
        windows = sliding_window_view(timeline, self.size, axis=-1)
        frames[...] = windows[..., :: self.step, :]
        early = max(int(early_frames), 0)
        frames[..., :early, :] = 0
        valid[...] = early == 0
        early_frames[...] = max(early - frames.shape[-2], 0)


def _advance(history: Array, samples: Array, timeline: Array) -> None:
    """Fill `timeline` with the history and then the samples. Its end is the next history."""
    np.concatenate([history, samples], axis=-1, out=timeline)
    history[...] = timeline[..., samples.shape[-1] :]


@dataclass(frozen=True, eq=False)
class OverlappedFrames(Primitive):
    """The sum of frames [*batch, count, size] that start `step` apart.

    The state is the steps that later frames will add to. int16 saturates after each frame.
    """

    type: str  # int16 or float32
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

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (frames,), (samples, unfinished, timeline) = inputs, outputs
        count, step, overlaps = self.count, self.step, self.unfinished_steps
        timeline[..., :overlaps, :] = unfinished
        timeline[..., overlaps:, :] = 0
        # Taking the frames' last steps first adds to each sample in the order of the frames.
        for lag in range(overlaps, -1, -1):
            pieces = frames[..., lag * step : (lag + 1) * step]
            sums = timeline[..., lag : lag + count, : pieces.shape[-1]]
            sums += pieces
            if self.type == "int16":
                saturate_int16(sums)
        samples[...] = timeline[..., :count, :].reshape(samples.shape)
        unfinished[...] = timeline[..., count:, :]


@dataclass(frozen=True, eq=False)
class StackedFrames(Primitive):
    """The last `depth` int16 frames as they stood at the latest step, and whether that is now.

    The state is the recent frames, the last stack, and an int64 count of runs.
    """

    channels: int
    depth: int
    right_context: int
    step: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        stack, valid, recent, last_stack, runs = outputs
        frame = inputs[0][: self.channels]
        recent[:-1] = recent[1:] if runs else frame
        recent[-1] = frame
        centre = int(runs) - self.right_context
        valid[...] = centre >= 0 and centre % self.step == 0
        np.copyto(last_stack, recent, where=valid)
        stack[...] = last_stack.ravel()
        runs += 1


@dataclass(frozen=True, eq=False)
class LatestSteps(Primitive):
    """The last `slots` inputs [batches, row], oldest first. The model goes on once in a `period`.

    The state is a copy of the output, and an int64 count of runs.
    """

    batches: int
    slots: int
    row: int
    period: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        buffer, remembered, runs = outputs
        buffer[:, :-1] = remembered[:, 1:]
        buffer[:, -1:] = inputs[0]
        remembered[...] = buffer
        runs += 1
        if int(runs) % self.period:
            raise RestSkippedError(f"stored its input, and gives a result every {self.period} runs")
