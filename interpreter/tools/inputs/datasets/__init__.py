"""Samples and their labels, read a chunk at a time."""

import os
from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from motelite.interpreter.tools.inputs.datasets.arrays import open_arrays
from motelite.interpreter.tools.inputs.datasets.folders import open_folder
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Dataset, DatasetSpec
from motelite.interpreter.tools.inputs.datasets.table import open_table
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.tables import TABLE_ENDINGS
from motelite.schema.errors import InputError

__all__ = ["Classes", "Dataset", "DatasetSpec"]

# A file or a folder; an array for each input and then the labels; or arrays named as in an .npz.
DatasetSource = str | os.PathLike[str] | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]


def name_of(source: DatasetSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "arrays"


def may_be_dataset(path: str | os.PathLike[str]) -> bool:
    return os.path.isdir(path) or Path(path).suffix.lower() in (".npz", ".npy", *TABLE_ENDINGS)


def open_dataset(source: DatasetSource, spec: DatasetSpec) -> Dataset:
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, Mapping):
            return open_arrays(source, spec)
        arrays = source if isinstance(source, tuple) else (source,)
        return open_arrays({f"arr_{at}": each for at, each in enumerate(arrays)}, spec)
    path = Path(source)
    if not path.is_dir():
        if path.suffix.lower() in (".npz", ".npy"):
            return open_arrays(path, spec)
        open_file(path).close()
        if path.suffix.lower() not in TABLE_ENDINGS:
            raise InputError("a dataset is an .npz file, a CSV file, or a folder")
    if len(spec.bindings) != 1:
        raise InputError("a model with several inputs needs an .npz file, with an array for each")
    return open_folder(path, spec) if path.is_dir() else open_table(path, spec)
