"""A dataset in a folder, which has a folder or some files for each class."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from motelite.interpreter.tools.inputs.arrays import ArrayStream
from motelite.interpreter.tools.inputs.conversion import holds_samples
from motelite.interpreter.tools.inputs.datasets.samples import Dataset, Sample, TruthCounts, Wanted
from motelite.interpreter.tools.inputs.datasets.table import table_samples
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.sensors import TABLE_ENDINGS, open_sensor_table, too_short
from motelite.schema.errors import InputError, LimitError

_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")
# Files about a dataset, which often lie beside its samples.
_NOT_SAMPLES = re.compile(r"(readme|licen[cs]e|labels|classes|info)(\..*)?", re.IGNORECASE)
_TAKE_NUMBER = re.compile(r"(?<=[^\W\d])[ _-]*\(?\d+\)?$")


def open_folder(root: Path, wanted: Wanted) -> Dataset:
    if wanted.label_column:
        raise InputError("--label-column is for one file; in a folder, names give the classes")
    entries = _visible(os.listdir(root))
    places = {name: name for name in entries if (root / name).is_dir()}
    if places:
        note = f"{len(places)} folders"
    else:
        places = _classes_of([name for name in entries if not _NOT_SAMPLES.fullmatch(name)], wanted)
        note = f"{len(places)} files, each named after its class"
    if not places:
        raise InputError("it has no samples; give it a folder or a file for each class")
    truths = TruthCounts(label for name, label in places.items() for _ in _files(root / name))
    truths.counts.update(dict.fromkeys(places.values(), 0))  # an empty folder is still a class
    reader = _Reader(root, wanted)
    reader.notes.append(note)

    def samples(_: bool) -> Iterator[Sample]:
        for name, label in places.items():
            for path in _files(root / name):
                yield from reader.samples(path, label)

    return Dataset(truths.total, samples, truths, reader.notes, reader.warnings, is_folder=True)


def _classes_of(files: Sequence[str], wanted: Wanted) -> dict[str, str]:
    """The class of walk.csv, of walk.1a2b.csv, as Edge Impulse names files, and of walk_01.csv."""
    names = {file: file.partition(".")[0] for file in files}
    if wanted.classes.labels is None and len(set(names.values())) == wanted.classes.count:
        return names
    return {
        file: name if wanted.classes.knows(name) else _TAKE_NUMBER.sub("", name)
        for file, name in names.items()
    }


class _Reader:
    """A table or an array may hold many samples. Any other file is one, and is read later."""

    def __init__(self, root: Path, wanted: Wanted) -> None:
        self._root, self._wanted, self._destination = root, wanted, wanted.destinations[0]
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._first_table: tuple[str, list[str]] | None = None  # its name, and the titles used

    def samples(self, path: Path, label: str) -> Iterator[Sample]:
        name, ending = path.relative_to(self._root).as_posix(), path.suffix.lower()
        try:
            if ending in TABLE_ENDINGS:
                yield from self._in_table(path, name, label)
            elif ending == ".npy":
                yield from self._in_array(path, name, label)
            else:
                yield Sample(name, label, path)
        except (InputError, LimitError) as error:
            yield Sample(name, label, InputError(str(error)))

    def _in_array(self, path: Path, name: str, label: str) -> Iterator[Sample]:
        with open_file(path) as file:
            array = ArrayStream(file, self._destination.limits)
            if not holds_samples(self._destination.spec, array.shape):
                yield Sample(name, label, path)
                return
            rows = (row for rows in array.rows(self._wanted.chunk_size) for row in rows)
            yield from (Sample(f"{name} {at}", label, [row]) for at, row in enumerate(rows))

    def _in_table(self, path: Path, name: str, label: str) -> Iterator[Sample]:
        readings = open_sensor_table(path, self._destination)
        if readings is None:
            yield Sample(name, label, path)
            return
        titles = [readings.columns.titles[column].casefold() for column in readings.used]
        if self._first_table is None:
            self._first_table = name, titles
            self.notes.append(f"{name}: {', '.join(readings.steps)}")
            self.warnings += [f"{name}: {caution}" for caution in readings.cautions]
        first_name, first_titles = self._first_table
        is_reordered = titles != first_titles and sorted(titles) == sorted(first_titles)
        is_titled = all(titles) and all(first_titles)
        if is_reordered or (is_titled and len(titles) != len(first_titles)):
            raise InputError(
                f"it has {readings.columns.describe(readings.used)}, unlike {first_name}; "
                "name the model's with --columns"
            )
        for each in table_samples(readings):
            yield replace(each, name=f"{name} {each.name}", label=label)
        if readings.rows_read < readings.length:
            raise too_short(readings, self._destination)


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
    yield from (Path(error.filename) for error in closed)  # to be counted as unreadable


def _visible(names: Sequence[str]) -> list[str]:
    return sorted(name for name in names if name[0] != "." and name.lower() not in _SYSTEM_NAMES)
