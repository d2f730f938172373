"""A dataset with a folder for each class, whose files are the samples."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from motelite.interpreter.tools.inputs.datasets.samples import Classes, Dataset, Sample, Wanted
from motelite.schema.errors import InputError

_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx")


def open_folders(root: Path, wanted: Wanted) -> Dataset:
    names = _visible([entry.name for entry in root.iterdir() if entry.is_dir()])
    if not names:
        raise InputError("it has no folders; put each class's files in a folder of its name")
    classes, note = wanted.classes, f"{len(names)} folders"
    if classes.labels is None and not all(name.isdecimal() for name in names):
        if len(names) != classes.count:
            raise InputError(
                f"it has {len(names)} folders for the model's {classes.count} classes; "
                "name them by class number, or give --labels"
            )
        classes = Classes(classes.count, names)
        note += ", taken as the classes in sorted order (--labels sets another)"
    count = sum(1 for name in names for _ in _files(root / name))
    return Dataset(count, _samples(root, names), classes, note)


def _samples(root: Path, names: Sequence[str]) -> Iterator[Sample]:
    for name in names:
        for path in _files(root / name):
            yield Sample(path.relative_to(root).as_posix(), name, path)


def _files(folder: Path) -> Iterator[Path]:
    closed: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=closed.append):
        folders[:] = _visible(folders)
        yield from (Path(parent, name) for name in _visible(files))
    yield from (Path(error.filename) for error in closed)  # to be counted as unreadable


def _visible(names: Sequence[str]) -> list[str]:
    return sorted(name for name in names if name[0] != "." and name.lower() not in _SYSTEM_NAMES)
