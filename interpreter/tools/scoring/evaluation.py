"""How good a model is at what it is for, on a dataset."""

import math
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future

from motelite.interpreter.network import Network, Source, as_network, entry_of, settings_of
from motelite.interpreter.tools.inputs import Input, InputOptions
from motelite.interpreter.tools.inputs.datasets import (
    Classes,
    Dataset,
    DatasetSource,
    Wanted,
    name_of,
    open_dataset,
)
from motelite.interpreter.tools.inputs.datasets.samples import chunks_of
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.scoring import tasks
from motelite.interpreter.tools.scoring.anomalies import AnomalyDetection
from motelite.interpreter.tools.scoring.classification import Classification
from motelite.interpreter.tools.scoring.feeding import Chunk, Feeder
from motelite.interpreter.tools.scoring.regression import Regression
from motelite.interpreter.tools.scoring.results import Case, Evaluation, Prediction
from motelite.interpreter.tools.scoring.running import Outcome, Runner, run_chunk
from motelite.schema.errors import InputError, LimitError, located

Labels = str | os.PathLike[str] | Sequence[str] | None
# Some samples, and each network's outcomes for those that could be read.
_Finished = tuple[list[Case], list[list[Outcome]]]


def evaluate(
    network: Network | Source,
    dataset: DatasetSource,
    *,
    task: str | None = None,
    threshold: float | None = None,
    labels: Labels = None,
    label_column: str | None = None,
    options: InputOptions | None = None,
    against: Network | Source | None = None,
    keep_state: bool = False,
    executor: Executor | None = None,
    in_flight: int = 16,
    observer: Callable[[Evaluation, Sequence[Prediction]], None] | None = None,
) -> Evaluation:
    """Score the network on every sample, a chunk at a time.

    dataset: an .npz file, a CSV file, a folder, or arrays: (samples, truths), or a dict of them.
    task: "classify", "regress" or "anomaly". It may be left out where it is plain.
    threshold: the least score of class 1 of 2, of an event, or of an anomaly.
    labels: the names of the classes, or a file of them. By default, the model's own.
    label_column: the arrays, column titles or column numbers (from 1) that have the truth.
    against: a second network, which gets the same real values.
    keep_state: carry state from each sample to the next, instead of starting afresh.
    executor: runs the chunks, at most `in_flight` at once. Files are read by the caller alone.
    observer: called after each chunk, in order, with the totals so far and its predictions.
    """
    if keep_state and executor:
        raise InputError("with keep_state the samples run in order, so not on an executor")
    if task not in (None, *tasks.TASKS):
        raise InputError(f"the task must be one of {', '.join(tasks.TASKS)}, not {task!r}")
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"the threshold must be finite, not {threshold}")
    networks = [_with_ends(each) for each in (network, against) if each is not None]
    feeder = Feeder(networks, options or InputOptions())
    classes = _classes(networks[0], labels, task)
    sizes = [spec.size for spec in networks[0].outputs]
    value_counts = [sum(sizes), sizes[0]] if task == "regress" else []
    wanted = Wanted(feeder.destinations[0], classes, label_column, task != "anomaly", value_counts)
    with located(name_of(dataset)):
        opened = open_dataset(dataset, wanted)
        task = task or tasks.infer_task(networks[0], opened.truths, classes.labels is not None)
        result = _empty_result(task, networks, classes, opened, threshold)
        results = [result] if result.against is None else [result, result.against]
        runners = [
            Runner(each, own.positions, keep_state)
            for each, own in zip(networks, results, strict=True)
        ]
        chunks = (
            feeder.prepare(samples, result.truth_of, [own.is_reconstruction for own in results])
            for samples in chunks_of(opened.samples(task != "regress"), wanted.chunk_size)
        )
        for finished in _once_ready(results, _run(runners, chunks, executor, in_flight)):
            predictions = result.add(*finished)
            if observer:
                observer(result, predictions)
        result.samples = result.evaluated + result.unreadable
        if not result.evaluated:
            causes = [f"{bad.sample}: {bad.error}" for bad in result.first_unreadable]
            raise _no_samples(result.samples, causes or opened.warnings)
    result.notes = _notes(dataset, opened, feeder)
    result.warnings = [*opened.warnings, *feeder.warnings(), *result.doubts()]
    return result


def each_sample(
    network: Network,
    dataset: DatasetSource,
    options: InputOptions | None = None,
    label_column: str | None = None,
    labels: Labels = None,
    notes: list[str] | None = None,
) -> Iterator[tuple[str, list[Input], int | None]]:
    """Each sample's name, its inputs, and its true class if it has one that the model knows.

    An unreadable sample is skipped with a warning. At the end, `notes` gets how they were read.
    """
    feeder = Feeder([_with_ends(network)], options or InputOptions())
    classes = _classes(network, labels, None)
    with located(name_of(dataset)):
        opened = open_dataset(dataset, Wanted(feeder.destinations[0], classes, label_column, False))
        try:
            has_classes = tasks.infer_task(network, opened.truths, bool(labels)) == "classify"
            classes = tasks.named_classes(network, classes, opened)
        except InputError:
            has_classes = False
        causes, count = [], 0
        for sample in opened.samples(has_classes):
            count += 1
            try:
                if isinstance(sample.content, InputError):
                    raise sample.content
                (inputs,) = feeder.read([sample])
            except (InputError, LimitError) as error:
                causes.append(f"{sample.name}: {error}")
                continue
            is_known = has_classes and classes.knows(sample.label)
            yield sample.name, inputs, classes.index(sample.label) if is_known else None
        if len(causes) == count:
            raise _no_samples(count, causes or opened.warnings)
    skipped = [f"skipped {len(causes):,} of {count:,} samples; {cause}" for cause in causes[:1]]
    for warning in (*opened.warnings, *feeder.warnings(), *skipped):
        warnings.warn(warning, stacklevel=2)
    if notes is not None:
        notes += _notes(dataset, opened, feeder)


def _with_ends(source: Network | Source) -> Network:
    network = as_network(source)
    if not network.inputs or not network.outputs:
        raise InputError(f"{entry_of(network).source}: it needs inputs and outputs to be scored")
    return network


def _classes(network: Network, labels: Labels, task: str | None) -> Classes:
    """Those that the model has if it is a classifier, with any names that it or the user gives."""
    if task == "regress" and labels is not None:
        raise InputError("--labels names classes, and a regression has none")
    count = 2 if task == "anomaly" else tasks.classes_of_output(network) or 2
    if labels is None:
        return Classes(count, None if task == "anomaly" else embedded_labels(network, 0, count))
    if isinstance(labels, str | os.PathLike):
        return Classes(count, read_labels(labels, count, settings_of(network).limits))
    if len(labels) != count:
        raise InputError(f"there are {len(labels)} labels, but the model has {count} classes")
    return Classes(count, list(labels))


def _empty_result(
    task: str,
    networks: Sequence[Network],
    classes: Classes,
    dataset: Dataset,
    threshold: float | None,
) -> Evaluation:
    if task == "classify":
        classes = tasks.named_classes(networks[0], classes, dataset)
        return Classification(dataset.count, classes, networks, threshold)
    if task == "anomaly":
        classes = tasks.anomaly_classes(Classes(2, classes.labels), dataset.truths)
        return AnomalyDetection(dataset.count, classes, networks, threshold)
    if threshold is not None:
        raise InputError("--threshold is not for a regression; --task names another task")
    return Regression(dataset.count, Classes(0, None), networks, dataset.truths)


def _notes(source: DatasetSource, dataset: Dataset, feeder: Feeder) -> list[str]:
    name = os.path.basename(name_of(source)) or name_of(source)
    return [f"{name}: {dataset.notes[0]}", *dataset.notes[1:], *feeder.notes]


def _no_samples(count: int, causes: Sequence[str]) -> InputError:
    problem = f"none of its {count:,} samples could be used" if count else "it has no whole sample"
    return InputError("; ".join([problem, *causes[:1]]))


def _once_ready(
    results: Sequence[Evaluation], finished: Iterable[_Finished]
) -> Iterator[_Finished]:
    """The same chunks, held back until the results have seen enough to judge them."""
    held = []
    for cases, outcomes in finished:
        held.append((cases, outcomes))
        ready = [each.is_ready_after(own) for each, own in zip(results, outcomes, strict=True)]
        if all(ready):
            yield from held
            held.clear()
    yield from held


def _run(
    runners: Sequence[Runner], chunks: Iterable[Chunk], executor: Executor | None, in_flight: int
) -> Iterator[_Finished]:
    """Each chunk's outcomes, in order. `Executor.map` would read all the chunks at once."""
    pending: deque[tuple[list[Case], Future[list[list[Outcome]]]]] = deque()
    try:
        for chunk in chunks:
            if executor is None:
                yield chunk.cases, run_chunk(runners, chunk.batches)
                continue
            pending.append((chunk.cases, executor.submit(run_chunk, runners, chunk.batches)))
            if len(pending) >= in_flight:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((cases, future.result()) for cases, future in pending)
    finally:
        for _, future in pending:
            future.cancel()
