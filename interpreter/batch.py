"""Many independent runs, spread over threads."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.entry import Entry
from motelite.interpreter.plan_cache import PlanCache
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape, TensorSpec

_CYCLES_IN_SLICE = 15_000_000  # Ctrl-C is noticed between slices.
_CYCLES_TO_COPY = 1000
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
        context = ExecutionContext(self._plans)
        runner = context.entry(self._entry.subgraph, self._shapes)
        graph = runner.plan.graph
        if graph.dynamic_shape and self._count:  # Only a run tells the outputs' shapes.
            like: list[Array] | list[TensorSpec] = self._run_one(context, 0)
        else:
            like = [graph.tensors[tensor] for tensor in graph.outputs]
            like = list(self._entry.outputs) if graph.dynamic_shape else like
        outputs = [np.empty((self._count, *one.shape), one.dtype) for one in like]

        native, size = runner.native, 1
        workers: Sequence[Any] = ()
        if native and runner.is_one_native_call:
            size = max(_CYCLES_IN_SLICE // (native.cycles + _CYCLES_TO_COPY), 1)
        starts = iter(range(0, self._count, size))
        # NumPy steps hold the GIL, so threads gain only where native code takes most of the time.
        if native and (runner.is_one_native_call or native.cycles >= _CYCLES_BESIDE_PYTHON):
            workers = native.start_workers(
                min(threads, self._count // size),
                lambda: self._work(ExecutionContext(self._plans), starts, size, outputs),
            )
        self._work(context, starts, size, outputs)
        for worker in workers:
            if not worker.cancel():
                worker.result()
        return outputs

    def _work(
        self, context: ExecutionContext, starts: Iterator[int], size: int, outputs: Arrays
    ) -> None:
        """Take slices until none is left. Between them Ctrl-C, or another's error, stops it."""
        try:
            for start in starts:
                if self._stopped.is_set():
                    return
                self._run_slice(context, slice(start, min(start + size, self._count)), outputs)
        except BaseException:
            self._stopped.set()
            raise

    def _run_slice(self, context: ExecutionContext, span: slice, outputs: Arrays) -> None:
        runner = context.entry(self._entry.subgraph, self._shapes)
        if runner.native and runner.is_one_native_call:
            runner.native.run_batch(
                [each[span] for each in self._samples], [each[span] for each in outputs]
            )
            return
        for sample in range(span.start, span.stop):
            for output, result in zip(outputs, self._run_one(context, sample), strict=True):
                if result.shape != output.shape[1:]:
                    raise InputError(
                        f"sample {sample} gives shape {list(result.shape)}, unlike the first; "
                        "results that cannot be stacked need a loop over run()"
                    )
                output[sample] = result

    def _run_one(self, context: ExecutionContext, sample: int) -> list[Array]:
        context.state.reset()
        return context.run(self._entry.subgraph, [array[sample, ...] for array in self._samples])
