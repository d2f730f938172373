"""The Signal library's Delay, Framer, OverlapAdd and Stacker, and CIRCULAR_BUFFER."""

import math
from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Pointer
from motelite.backends.llvm.routine import MAX_CALLS, OUTPUT, STATUS, Call, Code, Routine, Site
from motelite.backends.llvm.routines.copy import convert, fill
from motelite.backends.llvm.routines.simd import fall_back_if
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.backends.slot import Slot
from motelite.kernels.common.copy import View
from motelite.kernels.signal.circular_buffer import CircularBufferParams
from motelite.kernels.signal.streams import (
    DelayParams,
    FramerParams,
    OverlapAddParams,
    StackerParams,
)


def _windows_calls(site: Site, history: Slot, remembered: int, size: int, step: int) -> list[Call]:
    """Append the samples to their history, and fill output 0 with sliding windows over both."""
    length = site.inputs[0].shape[-1]
    streams, span = site.inputs[0].size // length, remembered + length
    timeline, whole = site.scratch(streams * span, "int16"), View.of((streams, span))
    older, newer = whole.take(1, range(remembered)), whole.take(1, range(remembered, span))
    kept = whole.take(1, range(length, span))
    windows = View((streams, length // step, size), (span, step, 1))
    copies = (
        (history, View.of(older.shape), timeline, older),
        (Slot("input"), View.of(newer.shape), timeline, newer),
        (timeline, kept, history, View.of(kept.shape)),
        (timeline, windows, OUTPUT, View.of(windows.shape)),
    )
    return [
        convert(Operand(source, "int16", read), Operand(to, "int16", write), site.target)
        for source, read, to, write in copies
    ]


def _delay_calls(delay: DelayParams, site: Site) -> list[Call]:
    return _windows_calls(site, Slot("output", 1), delay.delay, delay.length, delay.length)


@frozen()
class ZeroPrefill(Code):
    """Arguments: the frames, the valid flag, and the count of prefill frames still to zero."""

    shape: tuple[int, int, int]

    def emit(self, function: Function, target: Target) -> None:
        streams, count, size = self.shape
        frames, valid, state = function.arguments("int16", "uint8", "int32")
        early = state.load().at_least(0)
        for stream in function.loop(0, streams):
            for at in function.loop(0, early.at_most(count).to("int64") * size):
                (frames + stream * (count * size) + at).store(function.constant(0, "int16"))
        valid.store(early.compare("==", 0).to("uint8"))
        state.store((early - count).at_least(0))


def _framer_calls(framer: FramerParams, site: Site) -> list[Call]:
    frames, valid, history, early = site.output_slots
    prefill = ZeroPrefill((math.prod(framer.batch), framer.length // framer.step, framer.size))
    calls = _windows_calls(site, history, framer.remembered, framer.size, framer.step)
    return [*calls, Call(prefill, [frames, valid, early], 1, 10)]


@frozen()
class Accumulate(LoopBody):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        sums, terms = (operand.load() for operand in operands)
        operands[0].store(sums + terms if sums.is_float else sums.intrinsic("sadd.sat", terms))


def _has_few_overlaps(params: OverlapAddParams, site: Site) -> bool:
    return params.unfinished_steps < MAX_CALLS


def _overlap_add_calls(params: OverlapAddParams, site: Site) -> list[Call]:
    dtype, count, step, overlaps = params.type, params.count, params.step, params.unfinished_steps
    whole, target = View.of((math.prod(params.batch), count + overlaps, step)), site.target
    timeline = site.scratch(whole.size, dtype)
    frames = View.of((whole.shape[0], count, params.size))

    def steps(first: int, number: int, samples: int = step) -> Operand:
        chosen = whole.take(1, range(first, first + number))
        return Operand(timeline, dtype, chosen.take(2, range(samples)))

    finished = Operand(OUTPUT, dtype, View.of(steps(0, count).view.shape))
    unfinished = Operand(Slot("output", 1), dtype, View.of(steps(0, overlaps).view.shape))
    calls = [convert(unfinished, steps(0, overlaps), target)]
    calls.append(fill(steps(overlaps, count), np.zeros(1, dtype), target))
    for lag in range(overlaps, -1, -1):
        read = frames.take(2, range(params.size)[lag * step :][:step])
        operands = [steps(lag, count, read.shape[2]), Operand(Slot("input"), dtype, read)]
        calls.append(Accumulate().call(operands, target))
    calls.append(convert(steps(0, count), finished, target))
    return [*calls, convert(steps(count, overlaps), unfinished, target)]


def _move(source: Pointer, destination: Pointer, length: int, target: Target) -> None:
    """Copy `length` values. The ranges may overlap if the destination comes first."""
    lanes = 4 * target.lanes // np.dtype(source.dtype).itemsize
    for at, count in source.function.pieces(length, lanes):
        (destination + at).store((source + at).load(count))


@frozen()
class Stacker(Code):
    """Arguments: the input, then the outputs and state of StackerParams."""

    channels: int
    depth: int
    right_context: int
    step: int

    def emit(self, function: Function, target: Target) -> None:
        dtypes = ("int16", "int16", "uint8", "int16", "int16", "int64")
        frame, stack, valid, recent, last_stack, state = function.arguments(*dtypes)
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


def _stacker_calls(stacker: StackerParams, site: Site) -> list[Call]:
    code = Stacker(stacker.channels, stacker.depth, stacker.right_context, stacker.step)
    return [Call(code, [Slot("input"), *site.output_slots], 1, site.outputs[0].size)]


@frozen()
class CircularBuffer(Code):
    """Arguments: the input, then the output and state of CircularBufferParams, and the status."""

    shape: tuple[int, int, int]
    period: int

    def emit(self, function: Function, target: Target) -> None:
        dtypes = ("int8", "int8", "int8", "int64", "uint8")
        newest, buffer, remembered, state, status = function.arguments(*dtypes)
        (batches, slots, row), runs = self.shape, state.load() + 1
        phase = runs.at_least(-runs) % self.period
        fall_back_if(status, phase.compare("!=", 0))  # Only Python can end a run early.
        for _ in function.when(phase.compare("==", 0)):
            for batch in function.loop(0, batches):
                start, kept = batch * (slots * row), (slots - 1) * row
                _move(remembered + start + row, buffer + start, kept, target)
                _move(newest + batch * row, buffer + start + kept, row, target)
            _move(buffer, remembered, batches * slots * row, target)
            state.store(runs)


def _circular_buffer_calls(params: CircularBufferParams, site: Site) -> list[Call]:
    code = CircularBuffer((params.batches, params.slots, params.row), params.period)
    return [Call(code, [Slot("input"), *site.output_slots, STATUS], 1, site.outputs[0].size // 8)]


ROUTINES = (
    Routine("delay", DelayParams, _delay_calls),
    Routine("framer", FramerParams, _framer_calls),
    Routine("overlap_add", OverlapAddParams, _overlap_add_calls, _has_few_overlaps),
    Routine("stacker", StackerParams, _stacker_calls),
    Routine("circular_buffer", CircularBufferParams, _circular_buffer_calls),
)
