"""Streams and their frames: mostly copies, to and from state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.backends.llvm.ir import Function, Pointer
from motelite.backends.llvm.routine import (
    MOST_CALLS,
    OUTPUT,
    STATUS,
    Call,
    Code,
    Routine,
    Site,
    Slot,
)
from motelite.backends.llvm.routines.lanes import leave_to_numpy, pieces
from motelite.backends.llvm.routines.moves import convert, fill
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.kernels.signal.circular_buffer import CircularBufferParams
from motelite.kernels.signal.framer import FramerParams, OverlapAddParams
from motelite.kernels.signal.streams import DelayParams, StackerParams


def _outputs(site: Site) -> list[Slot]:
    return [Slot("output", position) for position in range(len(site.outputs))]


def _windows_calls(site: Site, history: Slot, remembered: int, size: int, step: int) -> list[Call]:
    """Put the samples after their history, and fill output 0 with windows on the two."""
    length = site.inputs[0].shape[-1]
    streams, span = site.inputs[0].size // length, remembered + length
    timeline, whole = site.scratch(streams * span, "int16"), View.of((streams, span))
    older, newer, latest = (
        whole.take(1, range(*ends)) for ends in ((remembered,), (remembered, span), (length, span))
    )
    windows = View((streams, length // step, size), (span, step, 1))
    copies = (
        (history, View.of(older.shape), timeline, older),
        (Slot("input"), View.of(newer.shape), timeline, newer),
        (timeline, latest, history, View.of(latest.shape)),
        (timeline, windows, OUTPUT, View.of(windows.shape)),
    )
    return [
        convert(Operand(source, "int16", read), Operand(to, "int16", write), site.target)
        for source, read, to, write in copies
    ]


def _delay_calls(delay: DelayParams, site: Site) -> list[Call]:
    return _windows_calls(site, Slot("output", 1), delay.delay, delay.length, delay.length)


@dataclass(frozen=True)
class BlankEarlyFrames(Code):
    """Arguments: the frames, whether they are valid, and how many are still to be zeros."""

    shape: tuple[int, int, int]  # streams, frames, samples

    def emit(self, function: Function, target: Target) -> None:
        streams, count, size = self.shape
        frames, valid, state = function.arguments("int16", "uint8", "int32")
        early = state.load().at_least(0)
        for stream in function.loop(0, streams):
            for at in function.loop(0, early.at_most(count).to("int64") * size):
                (frames + stream * (count * size) + at).store(function.constant(0, "int16"))
        valid.store(early.compare("==", 0).to("uint8"))
        state.store((early - count).at_least(0))


def _frame_calls(framer: FramerParams, site: Site) -> list[Call]:
    frames, valid, history, early = _outputs(site)
    blank = BlankEarlyFrames((math.prod(framer.batch), framer.length // framer.step, framer.size))
    calls = _windows_calls(site, history, framer.remembered, framer.size, framer.step)
    return [*calls, Call(blank, [frames, valid, early], 1, 10)]


@dataclass(frozen=True)
class AddOnto(Formula):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, terms = (operand.load() for operand in operands)
        operands[0].store(sums + terms if sums.is_float else sums.intrinsic("sadd.sat", terms))


def _has_few_overlaps(added: OverlapAddParams, site: Site) -> bool:
    return added.unfinished_steps < MOST_CALLS


def _overlap_calls(added: OverlapAddParams, site: Site) -> list[Call]:
    kind, count, step, overlaps = added.type, added.count, added.step, added.unfinished_steps
    whole, target = View.of((math.prod(added.batch), count + overlaps, step)), site.target
    timeline, frames = site.scratch(whole.size, kind), View.of((whole.shape[0], count, added.size))

    def steps(first: int, number: int, samples: int = step) -> Operand:
        chosen = whole.take(1, range(first, first + number))
        return Operand(timeline, kind, chosen.take(2, range(samples)))

    finished = Operand(OUTPUT, kind, View.of(steps(0, count).view.shape))
    unfinished = Operand(Slot("output", 1), kind, View.of(steps(0, overlaps).view.shape))
    calls = [convert(unfinished, steps(0, overlaps), target)]
    calls.append(fill(steps(overlaps, count), np.zeros(1, kind), target))
    for lag in range(overlaps, -1, -1):
        read = frames.take(2, range(added.size)[lag * step :][:step])
        operands = [steps(lag, count, read.shape[2]), Operand(Slot("input"), kind, read)]
        calls.append(walk(AddOnto(), operands, target))
    calls.append(convert(steps(0, count), finished, target))
    return [*calls, convert(steps(count, overlaps), unfinished, target)]


def _move(source: Pointer, destination: Pointer, length: int, target: Target) -> None:
    """The two may overlap, if the values move towards the front."""
    lanes = 4 * target.lanes // np.dtype(source.kind).itemsize
    for at, count in pieces(source.function, length, lanes):
        (destination + at).store((source + at).load(count))


@dataclass(frozen=True)
class PushFrame(Code):
    """Arguments: the input, then the outputs and state of StackerParams."""

    channels: int
    depth: int
    right_context: int
    step: int

    def emit(self, function: Function, target: Target) -> None:
        kinds = ("int16", "int16", "uint8", "int16", "int16", "int64")
        frame, stack, valid, recent, last_stack, state = function.arguments(*kinds)
        channels, size, runs = self.channels, self.depth * self.channels, state.load()
        _move(recent + channels, recent, size - channels, target)
        first = runs.like(0).where(runs.compare("==", 0), size - channels)
        for at in function.loop(first, size, channels):
            _move(frame, recent + at, channels, target)
        on_step = ((runs - self.right_context) % self.step).compare("==", 0)
        is_new = on_step & runs.compare(">=", self.right_context)
        for _ in function.when(is_new):
            _move(recent, last_stack, size, target)
        _move(last_stack, stack, size, target)
        valid.store(is_new.to("uint8"))
        state.store(runs + 1)


def _stack_calls(stacker: StackerParams, site: Site) -> list[Call]:
    code = PushFrame(stacker.channels, stacker.depth, stacker.right_context, stacker.step)
    return [Call(code, [Slot("input"), *_outputs(site)], 1, site.outputs[0].size)]


@dataclass(frozen=True)
class PushStep(Code):
    """Arguments: the input, then the output and state of CircularBufferParams, and the status."""

    shape: tuple[int, int, int]  # batches, slots, row
    period: int

    def emit(self, function: Function, target: Target) -> None:
        kinds = ("int8", "int8", "int8", "int64", "uint8")
        newest, buffer, remembered, state, status = function.arguments(*kinds)
        (batches, slots, row), runs = self.shape, state.load() + 1
        beat = runs.at_least(-runs) % self.period
        leave_to_numpy(status, beat.compare("!=", 0))  # only Python can end a run early
        for _ in function.when(beat.compare("==", 0)):
            for batch in function.loop(0, batches):
                start, kept = batch * (slots * row), (slots - 1) * row
                _move(remembered + start + row, buffer + start, kept, target)
                _move(newest + batch * row, buffer + start + kept, row, target)
            _move(buffer, remembered, batches * slots * row, target)
            state.store(runs)


def _latest_calls(latest: CircularBufferParams, site: Site) -> list[Call]:
    code = PushStep((latest.batches, latest.slots, latest.row), latest.period)
    return [Call(code, [Slot("input"), *_outputs(site), STATUS], 1, site.outputs[0].size // 8)]


ROUTINES = (
    Routine("delay_samples", DelayParams, _delay_calls),
    Routine("cut_frames", FramerParams, _frame_calls),
    Routine("overlap_frames", OverlapAddParams, _overlap_calls, _has_few_overlaps),
    Routine("stack_frames", StackerParams, _stack_calls),
    Routine("latest_steps", CircularBufferParams, _latest_calls),
)
