"""A dataset of arrays, in a file or in memory: samples for each input, and their labels."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from motelite.interpreter.tools.inputs.arrays import ArrayStream, open_npz
from motelite.interpreter.tools.inputs.columns import LABEL_WORDS
from motelite.interpreter.tools.inputs.conversion import fitted_shape
from motelite.interpreter.tools.inputs.datasets.samples import (
    NO_LABELS,
    Dataset,
    DatasetSpec,
    Label,
    LabelCounts,
    Sample,
)
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.reading import SAMPLE_ARRAYS, array_for
from motelite.schema.errors import InputError, located
from motelite.schema.tensor import Array

_LABEL_ARRAYS = (*LABEL_WORDS, "y_test", "test_labels")

NamedArrays = Path | Mapping[str, ArrayLike]
_Opener = Callable[[str], ArrayStream | Array]


def open_arrays(source: NamedArrays, spec: DatasetSpec) -> Dataset:
    with _opened(source, spec) as (held, open_array):
        labels = _label_arrays(held, spec)
        names = _sample_arrays([n for n in held if n not in labels], labels, spec)
        arrays = {name: open_array(name) for name in (*labels, *names)}
        count = _checked_count(arrays, labels)
        for name, binding in zip(names, spec.bindings, strict=True):
            with located(f"a row of {name!r}"):
                fitted_shape(binding.spec, arrays[name].shape[1:])
        counts = LabelCounts(_label_values([arrays[name] for name in labels]), labels)
    note = f"samples in {', '.join(map(repr, names))}"
    if labels:
        note += f", labels in {', '.join(map(repr, labels))}"

    def samples(_are_classes: bool) -> Iterator[Sample]:
        with _opened(source, spec) as (_, open_array):
            found = _label_values(list(map(open_array, labels))) if labels else repeat(None)
            rows = zip(*map(open_array, names), strict=True)
            for number, (label, row) in enumerate(zip(found, rows, strict=False)):
                yield Sample(str(number), label, row)

    return Dataset("arrays", count, samples, counts, note)


@contextmanager
def _opened(source: NamedArrays, spec: DatasetSpec) -> Iterator[tuple[list[str], _Opener]]:
    """The arrays' names, and a function that opens each of them once."""
    limits = spec.bindings[0].limits
    if not isinstance(source, Path):
        yield list(source), lambda name: _as_array(source[name])
    elif source.suffix.lower() == ".npy":
        with open_file(source) as file:
            yield [source.stem], lambda _: ArrayStream(file, limits)
    else:
        with open_npz(source, limits) as archive:
            yield archive.names, archive.array


def _as_array(rows: ArrayLike) -> Array:
    try:
        array = np.asarray(rows)
    except ValueError:
        raise InputError("the rows of an array are of unequal lengths") from None
    return array.astype(str) if array.dtype.hasobject else array  # pandas holds text as objects.


def _label_arrays(names: Sequence[str], spec: DatasetSpec) -> list[str]:
    if asked := spec.label_column:
        wanted = [asked] if asked in names else [each.strip() for each in asked.split(",")]
        if missing := [name for name in wanted if name not in names]:
            raise InputError(f"it has no array {missing[0]!r}, only {list(names)}")
        return wanted
    inputs = len(spec.bindings)
    if len(names) > inputs:
        outputs = list(spec.bindings[0].network.entry.output_positions)
        if found := _first_of(_LABEL_ARRAYS, names):
            return [found]
        if set(outputs) <= set(names):
            return outputs
        if names[-1] == f"arr_{len(names) - 1}":
            return list(names[inputs:])
    if not spec.needs_labels:
        return []
    remedy = "name the array of labels with --label-column" if len(names) > inputs else NO_LABELS
    raise InputError(f"it has {list(names)}, and no labels that are named so; {remedy}")


def _sample_arrays(names: Sequence[str], labels: Sequence[str], spec: DatasetSpec) -> list[str]:
    if len(spec.bindings) > 1:
        if len(names) < len(spec.bindings):
            raise InputError(f"it has {list(names)}, and needs an array for each of the inputs")
        return [array_for(binding, names) for binding in spec.bindings]
    # x_train goes with y_train.
    partners = [each.casefold().replace("labels", "images").replace("y", "x", 1) for each in labels]
    return [_first_of((*partners, *SAMPLE_ARRAYS), names) or array_for(spec.bindings[0], names)]


def _first_of(words: Sequence[str], names: Sequence[str]) -> str | None:
    return next((name for word in words for name in names if name.casefold() == word), None)


def _checked_count(arrays: Mapping[str, ArrayStream | Array], labels: Sequence[str]) -> int:
    for label in labels:
        shape, dtype = arrays[label].shape, arrays[label].dtype
        is_names = dtype.kind in "SU" and math.prod(shape[1:]) == len(labels) == 1
        if not (shape and 0 not in shape and (dtype.kind in "biuf" or is_names)):
            raise InputError(
                f"array {label!r} is {dtype}{list(shape)}; it must have a name, a number or a row "
                "of numbers for each sample"
            )
    first, counted = next(iter(arrays.items()))
    count = counted.shape[0] if counted.shape else 1
    for name, array in arrays.items():
        if array.shape[:1] != (count,):
            raise InputError(f"{name!r} is {list(array.shape)}, but {first!r} has {count} rows")
    return count


def _label_values(arrays: Sequence[ArrayStream | Array]) -> Iterator[Label]:
    for parts in zip(*arrays, strict=True):
        row = np.concatenate(parts, axis=None) if len(parts) > 1 else parts[0]
        label = row.item() if row.size == 1 else row.ravel()
        yield label.decode(errors="replace") if isinstance(label, bytes) else label
