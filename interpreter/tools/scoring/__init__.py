"""A classifier's accuracy on a dataset."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future

from motelite.interpreter.network import Network, settings_of
from motelite.interpreter.tools.inputs import InputOptions
from motelite.interpreter.tools.inputs.datasets import Classes, Wanted, open_dataset
from motelite.interpreter.tools.inputs.datasets.samples import chunks_of
from motelite.interpreter.tools.inputs.files import naming
from motelite.interpreter.tools.inputs.labels import embedded_labels, read_labels
from motelite.interpreter.tools.scoring.classifier import Classifier, Verdicts, classify
from motelite.interpreter.tools.scoring.feeding import Chunk, Feeder
from motelite.interpreter.tools.scoring.results import Evaluation, Prediction
from motelite.schema.errors import InputError

__all__ = ["Evaluation", "Prediction", "evaluate"]


def evaluate(
    network: Network,
    dataset: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | Sequence[str] | None = None,
    label_column: str | None = None,
    options: InputOptions | None = None,
    against: Network | None = None,
    keep_state: bool = False,
    executor: Executor | None = None,
    in_flight: int = 16,
    observer: Callable[[Evaluation, Sequence[Prediction]], None] | None = None,
) -> Evaluation:
    """Classify every sample by the network's first output, a chunk at a time.

    dataset: an .npz file, a CSV file, or a folder with a folder for each class.
    labels: the names of the classes, or a file of them. By default, the model's own.
    label_column: the array, column title or column number (from 1) that has the true classes.
    against: a second network, to find the samples on which the two disagree.
    keep_state: carry state from each sample to the next, instead of starting afresh.
    executor: runs the chunks, at most `in_flight` at once. Files are read by the caller alone.
    observer: called after each chunk, in order, with the totals so far and its predictions.
    """
    if keep_state and executor:
        raise InputError("with keep_state the samples run in order, so not on an executor")
    networks = [network] if against is None else [network, against]
    classifiers = [Classifier(each, keep_state) for each in networks]
    classes = _classes(classifiers, labels)
    feeder = Feeder(networks, options or InputOptions())
    wanted = Wanted(feeder.destinations[0], classes, label_column)
    with naming(dataset):
        opened = open_dataset(dataset, wanted)
        result = Evaluation(opened.count, opened.classes, len(networks))
        chunks = (
            feeder.prepare(samples, opened.classes)
            for samples in chunks_of(opened.samples, wanted.chunk_size)
        )
        for chunk, verdicts in _classified(classifiers, chunks, executor, in_flight):
            predictions = chunk.predictions(verdicts)
            result.add(predictions)
            if observer:
                observer(result, predictions)
        if not result.evaluated:
            first = "".join(f"; {bad.sample}: {bad.error}" for bad in result.first_unreadable[:1])
            raise InputError(f"none of its {opened.count:,} samples could be used{first}")
    result.notes = [f"{os.path.basename(dataset) or dataset}: {opened.note}", *feeder.notes]
    result.warnings = feeder.warnings()
    return result


def _classes(
    classifiers: Sequence[Classifier], labels: str | os.PathLike[str] | Sequence[str] | None
) -> Classes:
    network, count = classifiers[0].network, classifiers[0].class_count
    if classifiers[-1].class_count != count:
        raise InputError(f"one model has {count} classes, the other {classifiers[-1].class_count}")
    limits = settings_of(network).limits
    limits.check("tensor_bytes", 8 * count**2, "the confusion matrix's size in bytes")
    if labels is None:
        return Classes(count, embedded_labels(network, 0, count))
    if isinstance(labels, str | os.PathLike):
        return Classes(count, read_labels(labels, count, limits))
    if len(labels) != count:
        raise InputError(f"there are {len(labels)} labels, but the model has {count} classes")
    return Classes(count, list(labels))


def _classified(
    classifiers: Sequence[Classifier],
    chunks: Iterable[Chunk],
    executor: Executor | None,
    in_flight: int,
) -> Iterator[tuple[Chunk, list[Verdicts]]]:
    """Each chunk with its verdicts, in order. `Executor.map` would read all the chunks at once."""
    pending: deque[tuple[Chunk, Future[list[Verdicts]]]] = deque()
    try:
        for chunk in chunks:
            if executor is None:
                yield chunk, classify(classifiers, chunk.batches)
                continue
            pending.append((chunk, executor.submit(classify, classifiers, chunk.batches)))
            if len(pending) >= in_flight:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((chunk, future.result()) for chunk, future in pending)
    finally:
        for _, future in pending:
            future.cancel()
