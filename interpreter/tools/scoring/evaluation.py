"""Scores a model on a dataset."""

import math
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future

from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.inputs.binding import InputOptions, bindings_of
from motelite.interpreter.tools.inputs.datasets import DatasetSource, DatasetSpec, name_of
from motelite.interpreter.tools.inputs.streaming import require_state_choice
from motelite.interpreter.tools.scoring.anomalies import AnomalyDetection
from motelite.interpreter.tools.scoring.classification import Classification
from motelite.interpreter.tools.scoring.dataset_reader import Chunk, DatasetReader
from motelite.interpreter.tools.scoring.regression import Regression
from motelite.interpreter.tools.scoring.results import Case, Evaluation, Prediction
from motelite.interpreter.tools.scoring.running import Outcome, Runner, run_chunk, stacked
from motelite.interpreter.tools.scoring.tasks import Labels, Task, find_task, stated_classes
from motelite.kernels.runtimes import ARITHMETICS
from motelite.schema.errors import InputError, located

_SCORERS = {"classify": Classification, "regress": Regression, "anomaly": AnomalyDetection}
TASKS = tuple(_SCORERS)


def evaluate(
    network: Network | Source,
    dataset: DatasetSource,
    *,
    task: str | None = None,
    threshold: float | None = None,
    output: str | None = None,
    labels: Labels = None,
    label_column: str | int | None = None,
    options: InputOptions | None = None,
    against: Network | Source | None = None,
    keep_state: bool | None = None,
    executor: Executor | None = None,
    in_flight: int = 16,
    observer: Callable[[Evaluation, Sequence[Prediction]], None] | None = None,
) -> Evaluation:
    """Score the network on every sample, a chunk at a time.

    dataset: an .npz file, a CSV file, a folder, or arrays: (samples, labels), or a dict of them.
    task: "classify", "regress" or "anomaly". It may be left out where it is unambiguous.
    threshold: the lowest score that means class 1 of 2, an event, or an anomaly.
    output: the names or positions of the outputs to score, separated by commas.
    labels: the names of the classes, or a file of them. By default, the model's own.
    label_column: the arrays, column titles or column numbers (from 1) that hold the labels.
    against: a second network, or an arithmetic, to score on the same samples.
    keep_state: whether state carries over from one sample to the next.
    executor: runs the chunks, at most `in_flight` at once. Files are read by the caller alone.
    observer: called after each chunk, in order, with the totals so far and its predictions.
    """
    if keep_state and executor:
        raise InputError("with keep_state the samples run in order, so not on an executor")
    if task not in (None, *TASKS):
        raise InputError(f"the task must be one of {', '.join(TASKS)}, not {task!r}")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"the threshold must be finite, not {threshold}")
    networks = [network := as_network(network)]
    if isinstance(against, str) and against in ARITHMETICS:
        networks.append(network.fresh(arithmetic=against))
    elif against is not None:
        networks.append(as_network(against))
    classes = stated_classes(network, labels, task, output)
    bindings = bindings_of(network, options or InputOptions())
    spec = DatasetSpec(bindings, classes, str(label_column or ""), needs_labels=task != "anomaly")
    with located(name_of(dataset)):
        reader = DatasetReader(dataset, spec, networks[1] if networks[1:] else None)
        found = find_task(network, reader.dataset, classes, task, output, threshold)
        result = new_evaluation(found, networks)
        runners = [
            Runner(each, own.positions, own.is_reconstruction, bool(keep_state))
            for each, own in zip(networks, filter(None, (result, result.against)), strict=True)
        ]

        def chunks() -> Iterator[Chunk]:
            for cases, groups in reader.chunks(result.parse_label, found.name != "regress"):
                if any(group.are_rows for group in groups):
                    require_state_choice(network, keep_state)
                yield cases, groups

        for cases, outcomes in _run(runners, chunks(), executor, in_flight):
            predictions = result.add(cases, outcomes)
            if observer:
                observer(result, predictions)
        result.finish()
    result.notes[:0] = reader.notes
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result


def new_evaluation(task: Task, networks: Sequence[Network]) -> Evaluation:
    return _SCORERS[task.name](task, networks)


def _run(
    runners: Sequence[Runner], chunks: Iterable[Chunk], executor: Executor | None, in_flight: int
) -> Iterator[tuple[list[Case], list[list[Outcome]]]]:
    """Each chunk's outcomes, in order. `Executor.map` would read all the chunks at once."""
    pending: deque[tuple[list[Case], Future[list[list[Outcome]]]]] = deque()
    try:
        for cases, groups in chunks:
            batches = [
                stacked(
                    ((len(each.cases), each.inputs[at]) for each in groups), runner.reconstructs
                )
                for at, runner in enumerate(runners)
            ]
            if executor is None:
                yield cases, run_chunk(runners, batches)
                continue
            pending.append((cases, executor.submit(run_chunk, runners, batches)))
            if len(pending) >= in_flight:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((cases, future.result()) for cases, future in pending)
    finally:
        for _, future in pending:
            future.cancel()
