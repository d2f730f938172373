"""A dataset in a folder, which has a folder or some files for each class."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motelite.interpreter.tools.inputs.arrays import ArrayStream
from motelite.interpreter.tools.inputs.binding import InputBinding
from motelite.interpreter.tools.inputs.conversion import convert_samples, holds_samples
from motelite.interpreter.tools.inputs.datasets.samples import (
    Dataset,
    DatasetSpec,
    LabelCounts,
    Sample,
)
from motelite.interpreter.tools.inputs.datasets.table import table_samples
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.listings import read_listing
from motelite.interpreter.tools.inputs.reading import preprocessed, table_in
from motelite.interpreter.tools.inputs.sensors import SensorTable
from motelite.interpreter.tools.inputs.streaming import is_batch
from motelite.interpreter.values import fits
from motelite.schema.errors import InputError, LimitError
from motelite.schema.tensor import Array, Shape

_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")
# Files about a dataset, which often lie beside its samples.
_NOT_SAMPLES = re.compile(r"(readme|licen[cs]e|labels|classes|info)(\..*)?", re.IGNORECASE)
_SPLITS = ("test", "testing", "val", "valid", "validation", "dev", "train", "training")
_TAKE_NUMBER = re.compile(r"((?<=[^\W\d_])[ _-]*|(?<=\d)[ _-]+)\(?\d+\)?$")


def open_folder(root: Path, spec: DatasetSpec) -> Dataset:
    if spec.label_column:
        raise InputError("--label-column is for one file; in a folder, names give the classes")
    entries = _visible(os.listdir(root))
    places = {name: name for name in entries if (root / name).is_dir()}
    splits = [name for split in _SPLITS for name in places if name.casefold() == split]
    if splits and (len(splits) > 1 or len(places) == 1) and not spec.classes.knows(splits[0]):
        raise InputError(
            f"its folders are splits, not classes; name one, such as {root / splits[0]}"
        )
    if places:
        note = f"{len(places)} folders"
    else:
        places = _classes_of([name for name in entries if not _NOT_SAMPLES.fullmatch(name)], spec)
        note = f"{len(places)} files, each named after its class"
    if not places:
        raise InputError("it has no samples; give it a folder or a file for each class")
    labels = LabelCounts(label for name, label in places.items() for _ in _files(root / name))
    labels.counts.update(dict.fromkeys(places.values(), 0))  # An empty folder is still a class.

    def samples(_: bool) -> Iterator[Sample]:
        tables: list[tuple[str, list[str]]] = []
        for place, label in places.items():
            for path in _files(root / place):
                name = path.relative_to(root).as_posix()
                try:
                    for each in _samples_in(path, name, spec.bindings[0], tables):
                        yield replace(each, name=f"{name} {each.name}".strip(), label=label)
                except (InputError, LimitError) as error:
                    yield Sample(name, label, InputError(str(error)))

    return Dataset("folder", labels.total, samples, labels, note)


def _classes_of(files: Sequence[str], spec: DatasetSpec) -> dict[str, str]:
    """The class of walk.csv, of walk.1a2b.csv, as Edge Impulse names files, and of walk_01.csv."""
    names = {file: file.partition(".")[0] for file in files}
    if spec.classes.labels is None and len(set(names.values())) == spec.classes.count:
        return names
    return {
        file: name if spec.classes.knows(name) else _TAKE_NUMBER.sub("", name)
        for file, name in names.items()
    }


def _samples_in(
    path: Path, name: str, binding: InputBinding, tables: list[tuple[str, list[str]]]
) -> Iterator[Sample]:
    """A table or an array may hold many samples. Any other file is one, and is read later.

    `tables` keeps the name and titles of the first table, which the others must match.
    """
    if binding.options.preprocess:
        result = preprocessed(path, binding)
        for at, row in enumerate(result) if _holds_many(result, binding) else [("", result)]:
            yield Sample(str(at), None, [row], "single files")
    elif path.suffix.lower() == ".npy":
        with open_file(path) as file:
            stream = ArrayStream(file, binding.limits)
            array = stream.read() if _may_be_batch(stream.shape, binding) else stream
            if _holds_many(array, binding):
                yield from (Sample(str(at), None, [row]) for at, row in enumerate(array))
            else:
                yield Sample("", None, path)
    elif not read_listing(path, binding) and (columns := table_in(path, binding)):
        table = SensorTable(columns, binding)
        if not tables:
            tables.append((name, table.titles))
        first_name, titles = tables[0]
        if titles and table.titles and titles != table.titles:
            raise InputError(
                f"it has {columns.describe(table.used)}, unlike {first_name}; "
                "name the model's with --columns"
            )
        yield from table_samples(table)
    else:
        yield Sample("", None, path)


def _may_be_batch(shape: Shape, binding: InputBinding) -> bool:
    return (
        binding.spec.shape[:1] == (1,) and len(shape) > 1 < shape[0] and fits(binding.spec, shape)
    )


def _holds_many(array: Array | ArrayStream, binding: InputBinding) -> bool:
    if isinstance(array, np.ndarray) and _may_be_batch(array.shape, binding):
        return is_batch(binding.network, [convert_samples(array[np.newaxis], binding).array])
    return holds_samples(binding.spec, array.shape)


def _files(place: Path) -> Iterator[Path]:
    """Linked folders are followed, but none twice, so a link cannot lead round in a circle."""
    if not place.is_dir():
        yield place
        return
    closed: list[OSError] = []
    seen = {os.path.realpath(place.parent)}
    for parent, folders, files in os.walk(place, onerror=closed.append, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in seen
        seen.add(real)
        folders[:] = _visible(folders) if is_new else []
        yield from (Path(parent, name) for name in _visible(files) if is_new)
    yield from (Path(error.filename) for error in closed)  # These count as unreadable.


def _visible(names: Sequence[str]) -> list[str]:
    return sorted(name for name in names if name[0] != "." and name.lower() not in _SYSTEM_NAMES)
