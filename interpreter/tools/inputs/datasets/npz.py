"""A dataset in an .npz file: an array of samples for each input, and one of true classes."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from motelite.interpreter.tools.inputs.arrays import Archive, open_npz
from motelite.interpreter.tools.inputs.conversion import fitted_shape
from motelite.interpreter.tools.inputs.datasets.samples import LABEL_WORDS, Dataset, Sample, Wanted
from motelite.interpreter.tools.inputs.files import naming
from motelite.interpreter.tools.inputs.reading import array_for
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_LABEL_ARRAYS = (*LABEL_WORDS, "y_test", "test_labels")
_SAMPLE_ARRAYS = ("x", "images", "data", "features", "x_test", "test_images")
_ONE_HOT_VALUES = 1 << 18  # that are read at a time


def open_arrays(path: Path, wanted: Wanted) -> Dataset:
    with open_npz(path, wanted.destinations[0].limits) as archive:
        label = wanted.label_column or _label_array(archive.names)
        names = _sample_arrays([name for name in archive.names if name != label], label, wanted)
        count = _checked_count(archive, names, label, wanted)
    note = f"samples in {', '.join(map(repr, names))}, classes in {label!r}"
    return Dataset(count, _samples(path, names, label, wanted), wanted.classes, note)


def _label_array(names: Sequence[str]) -> str:
    if found := _first_of(_LABEL_ARRAYS, names):
        return found
    if len(names) > 1 and names[-1] == f"arr_{len(names) - 1}":
        return names[-1]
    raise InputError(f"it has {list(names)}; name the array of classes with --label-column")


def _sample_arrays(names: Sequence[str], label: str, wanted: Wanted) -> list[str]:
    if len(wanted.destinations) > 1:
        if len(names) < len(wanted.destinations):
            raise InputError(f"it has {list(names)}, and needs an array for each of the inputs")
        return [array_for(destination, names) for destination in wanted.destinations]
    partner = label.casefold().replace("labels", "images").replace("y", "x", 1)  # as in y_train
    return [
        _first_of((partner, *_SAMPLE_ARRAYS), names) or array_for(wanted.destinations[0], names)
    ]


def _first_of(words: Sequence[str], names: Sequence[str]) -> str | None:
    return next((name for word in words for name in names if name.casefold() == word), None)


def _checked_count(archive: Archive, names: Sequence[str], label: str, wanted: Wanted) -> int:
    labels = archive.array(label)
    widths = (1, wanted.classes.count) if labels.dtype.kind in "biuf" else (1,)
    if not labels.shape or math.prod(labels.shape[1:]) not in widths or labels.dtype.kind == "c":
        raise InputError(
            f"array {label!r} is {labels.dtype}{list(labels.shape)}; it must have a class for each "
            f"sample, or a one-hot row of {wanted.classes.count}"
        )
    for name, destination in zip(names, wanted.destinations, strict=True):
        shape = archive.array(name).shape
        if shape[:1] != labels.shape[:1]:
            raise InputError(f"{name!r} is {list(shape)}, but {label!r} has {labels.shape[0]} rows")
        with naming(f"a row of {name!r}"):
            fitted_shape(destination.spec, shape[1:])
    return labels.shape[0]


def _samples(path: Path, names: Sequence[str], label: str, wanted: Wanted) -> Iterator[Sample]:
    with open_npz(path, wanted.destinations[0].limits) as archive:
        size = max(1, min(wanted.chunk_size, _ONE_HOT_VALUES // wanted.classes.count))
        labels = (each for rows in archive.array(label).rows(size) for each in _labels(rows))
        inputs = [
            (row for rows in archive.array(name).rows(size) for row in rows) for name in names
        ]
        for number, (true, *arrays) in enumerate(zip(labels, *inputs, strict=True)):
            yield Sample(str(number), true, arrays)


def _labels(rows: Array) -> list[str | float]:
    rows = rows.reshape(len(rows), -1)
    if rows.shape[1] > 1:  # one-hot; a row of zeros names no class
        labels = np.where(rows.any(axis=1), rows.argmax(axis=1), -1)
    else:
        labels = np.char.decode(rows[:, 0], "utf-8") if rows.dtype.kind == "S" else rows[:, 0]
    return list(labels.tolist())
