"""Many independent runs, spread over threads."""

import threading
from collections.abc import Iterator

import numpy as np

from motelite.backends.llvm.chain import Chain, Jump, bind
from motelite.backends.llvm.driver import count_down, move_bytes
from motelite.backends.llvm.threads import start_helpers, usable_threads
from motelite.interpreter import values
from motelite.interpreter.entry import Entry
from motelite.interpreter.frame import Frame, FrameCache
from motelite.interpreter.plan_cache import PlanCache
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape, TensorSpec

_CYCLES_IN_SLICE = 15_000_000  # Ctrl-C is noticed between slices
_CYCLES_TO_FEED = 1000
_CYCLES_BESIDE_PYTHON = 500_000


def run_samples(plans: PlanCache, entry: Entry, batches: Arrays, threads: int) -> list[Array]:
    """Each output of every sample, stacked."""
    samples = list(map(_as_samples, entry.inputs, batches))
    counts = {len(array) for array in samples}
    if len(counts) != 1:
        raise InputError(f"the inputs must hold one number of samples, not {sorted(counts)}")
    outputs = _Batch(plans, entry, samples).run(threads)
    if any(given.ndim < array.ndim for given, array in zip(batches, samples, strict=True)):
        return [array[:, 0] if array.shape[1:2] == (1,) else array for array in outputs]
    return outputs


def _as_samples(spec: TensorSpec, batch: Array) -> Array:
    for samples in (batch, batch[:, np.newaxis]) if batch.ndim else ():
        if values.fits(spec, samples.shape[1:]):
            return samples
    raise InputError(
        f"input {values.describe(spec)} got a batch of shape {list(batch.shape)}; "
        f"it must be [N, {', '.join(map(str, spec.shape))}], where a leading 1 may be left out"
    )


class _Batch:
    def __init__(self, plans: PlanCache, entry: Entry, samples: Arrays) -> None:
        self._plans, self._entry, self._samples = plans, entry, samples
        self._shapes: tuple[Shape, ...] = tuple(array.shape[1:] for array in samples)
        self._count = len(samples[0])
        self._stopped = threading.Event()

    def run(self, threads: int) -> list[Array]:
        frames = FrameCache(self._plans)
        frame = frames.entry(self._entry.subgraph, self._shapes)
        graph = frame.plan.graph
        if graph.pause and self._count:  # only a run tells the outputs' shapes
            like: list[Array] | list[TensorSpec] = self._run_one(frames, 0)
        else:
            like = [graph.tensors[tensor] for tensor in graph.outputs]
            like = list(self._entry.outputs) if graph.pause else like
        outputs = [np.empty((self._count, *one.shape), one.dtype) for one in like]

        cycles = sum(call.cycles for task in frame.plan.tasks for call in task.calls)
        size = max(_CYCLES_IN_SLICE // (cycles + _CYCLES_TO_FEED), 1) if frame.is_plain else 1
        starts = iter(range(0, self._count, size))
        # Python steps hold the GIL, so threads gain only where native code takes most of the time.
        gains = frame.is_plain or cycles >= _CYCLES_BESIDE_PYTHON
        helpers = start_helpers(
            min(usable_threads(threads), self._count // size) - 1 if gains else 0,
            lambda: self._work(FrameCache(self._plans), starts, size, outputs),
        )
        self._work(frames, starts, size, outputs)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return outputs

    def _work(self, frames: FrameCache, starts: Iterator[int], size: int, outputs: Arrays) -> None:
        """Take slices until none is left. Between them Ctrl-C, or another's error, stops it."""
        try:
            for start in starts:
                if self._stopped.is_set():
                    return
                self._run_slice(frames, slice(start, min(start + size, self._count)), outputs)
        except BaseException:
            self._stopped.set()
            raise

    def _run_slice(self, frames: FrameCache, span: slice, outputs: Arrays) -> None:
        frame = frames.entry(self._entry.subgraph, self._shapes)
        if frame.is_plain and frame.plan.compiled:
            _looped(frame, [each[span] for each in self._samples], [each[span] for each in outputs])
            return
        for sample in range(span.start, span.stop):
            for output, result in zip(outputs, self._run_one(frames, sample), strict=True):
                if result.shape != output.shape[1:]:
                    raise InputError(
                        f"sample {sample} gives shape {list(result.shape)}, unlike the first; "
                        "results that cannot be stacked need a loop over run()"
                    )
                output[sample] = result

    def _run_one(self, frames: FrameCache, sample: int) -> list[Array]:
        frames.state.reset()
        return frames.run(self._entry.subgraph, [array[sample, ...] for array in self._samples])


def _looped(frame: Frame, batches: Arrays, outputs: Arrays) -> None:
    """Run the frame on every sample in one native call."""
    graph, compiled = frame.plan.graph, frame.plan.compiled
    inputs = [frame.arrays[tensor] for tensor in graph.inputs]
    results = [frame.arrays[tensor] for tensor in graph.outputs]
    feeds = [
        move_bytes(np.ascontiguousarray(batch, array.dtype), array)
        for batch, array in zip(batches, inputs, strict=True)
    ]
    left, done = np.array([len(batches[0]) - 1], np.int64), np.zeros(1, bool)
    drains = [*map(move_bytes, results, outputs), count_down(left, [1], done)]
    before, after = ([bind(call, compiled) for call in calls] for calls in (feeds, drains))
    links = [*before, *frame.chain.links, *after]
    Chain([*links, Jump(-len(links) - 1, done, if_set=False)], compiled).run()
