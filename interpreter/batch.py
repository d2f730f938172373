"""Many independent runs, spread over threads."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.context import ExecutionContext, SubgraphRunner
from motelite.interpreter.entry import Entry
from motelite.interpreter.plan import Plan
from motelite.kernels.common.params import Arrays
from motelite.kernels.runtimes import arithmetic_named
from motelite.schema.errors import InputError, LimitError, OpError
from motelite.schema.tensor import Array, Shape, TensorSpec

_CYCLES_IN_SLICE = 15_000_000  # Ctrl-C is noticed between slices.
_CYCLES_TO_COPY = 1000
_CYCLES_BESIDE_PYTHON = 500_000
# Each of these computes a row of its output from that row of its inputs, and from constants.
_ROW_WISE = {
    *("FULLY_CONNECTED", "RESHAPE", "SOFTMAX", "QUANTIZE", "DEQUANTIZE", "ADD", "SUB", "MUL"),
    *("RELU", "RELU6", "LEAKY_RELU", "PRELU", "LOGISTIC", "TANH", "HARD_SWISH"),
}
_TILES = (1024, 64)  # This many samples run together, as the rows of one matrix.
_MIN_TILED, _MAX_TILE_BYTES = 256, 1 << 17


def run_samples(
    context: ExecutionContext, entry: Entry, batches: Arrays, threads: int
) -> list[Array]:
    """Each output of every sample, stacked. The context's state is used up."""
    samples = list(map(_as_samples, entry.inputs, batches))
    counts = {len(array) for array in samples}
    if len(counts) != 1:
        raise InputError(f"the inputs must hold one number of samples, not {sorted(counts)}")
    outputs = _Batch(context, entry, samples).run(threads)
    if any(given.ndim < array.ndim for given, array in zip(batches, samples, strict=True)):
        return [array[:, 0] if array.shape[1:2] == (1,) else array for array in outputs]
    return outputs


def _tiled_shapes(single: Plan, context: ExecutionContext, count: int) -> tuple[Shape, ...] | None:
    """The inputs' shapes for a tile of samples, if that gives each the result that it has alone."""
    graph = single.graph
    varying = {n: spec.shape for n, spec in graph.tensors.items() if spec.value is None}
    # Where a runtime's vector loop rounds unlike its scalar one, a value's position matters.
    rules = arithmetic_named(single.settings.arithmetic).requantization_rules
    allowed = _ROW_WISE - {"ADD", "QUANTIZE"} if any(x.lanes > 1 for x in rules) else _ROW_WISE
    for step in (each for each in graph.steps if not each.folded):
        has_weights = step.op.name != "FULLY_CONNECTED" or varying.keys().isdisjoint(
            step.op.inputs[1:]
        )
        if step.op.name not in allowed or not has_weights:
            return None
    are_rows = all(len(shape) > 1 and shape[0] == 1 for shape in varying.values())
    if not are_rows or not varying.keys() >= set(graph.outputs):
        return None
    largest = max((graph.tensors[tensor].nbytes for tensor in varying), default=0)
    fitting = (n for n in _TILES if n <= count and n * largest <= _MAX_TILE_BYTES)
    tile = next(fitting, _TILES[-1])
    shapes = tuple((tile, *varying[tensor][1:]) for tensor in graph.inputs)
    with suppress(OpError, LimitError):  # A RESHAPE may insist on one sample.
        runner = _compiled_runner(context, graph.subgraph, shapes)
        tensors = runner.plan.graph.tensors
        has_rows = all(tensors[n].shape == (tile, *shape[1:]) for n, shape in varying.items())
        if runner.is_one_native_call and has_rows:
            return shapes
    return None


def _compiled_runner(
    context: ExecutionContext, subgraph: int, shapes: tuple[Shape, ...]
) -> SubgraphRunner:
    if deferred := context.entry(subgraph, shapes).deferred:
        deferred.is_due = True
    return context.entry(subgraph, shapes)


def _as_samples(spec: TensorSpec, batch: Array) -> Array:
    for samples in (batch, batch[:, np.newaxis]) if batch.ndim else ():
        if values.fits(spec, samples.shape[1:]):
            return samples
    raise InputError(
        f"input {values.describe(spec)} got a batch of shape {list(batch.shape)}; "
        f"it must be [N, {', '.join(map(str, spec.shape))}], where a leading 1 may be left out"
    )


class _Batch:
    def __init__(self, context: ExecutionContext, entry: Entry, samples: Arrays) -> None:
        self._context, self._entry, self._samples = context, entry, samples
        self._tiled: tuple[Shape, ...] | None = None
        self._shapes: tuple[Shape, ...] = tuple(array.shape[1:] for array in samples)
        self._count = len(samples[0])
        self._stopped = threading.Event()

    def run(self, threads: int) -> list[Array]:
        context = self._context
        runner = _compiled_runner(context, self._entry.subgraph, self._shapes)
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
            if self._count >= _MIN_TILED:
                key = (self._shapes, self._count >= _TILES[0])
                if key not in context.tilings:
                    context.tilings[key] = _tiled_shapes(runner.plan, context, self._count)
                self._tiled = context.tilings[key]
                size += -size % self._tiled[0][0] if self._tiled else 0
        starts = iter(range(0, self._count, size))
        # NumPy steps hold the GIL, so threads gain only where native code takes most of the time.
        if native and (runner.is_one_native_call or native.cycles >= _CYCLES_BESIDE_PYTHON):
            workers = native.start_workers(
                min(threads, self._count // size),
                lambda: self._work(ExecutionContext(context.plans), starts, size, outputs),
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
        if self._tiled:
            runner, tile = context.entry(self._entry.subgraph, self._tiled), self._tiled[0][0]
            results = [runner.tensors[tensor] for tensor in runner.plan.graph.outputs]
            for start in range(span.start, span.stop, tile):
                first = min(start, self._count - tile)  # The last tile may overlap the one before.
                runner.set_inputs([each[first : first + tile, 0] for each in self._samples])
                runner.run()
                for output, result in zip(outputs, results, strict=True):
                    output[start : first + tile, 0] = result[start - first :]
            return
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
