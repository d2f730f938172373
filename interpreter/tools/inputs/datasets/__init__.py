"""Samples and their true answers, read a chunk at a time."""

import os
from collections.abc import Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from motelite.interpreter.tools.inputs.datasets.folders import open_folder
from motelite.interpreter.tools.inputs.datasets.npz import open_arrays
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Dataset, Wanted
from motelite.interpreter.tools.inputs.datasets.table import open_table
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.sensors import TABLE_ENDINGS
from motelite.schema.errors import InputError

__all__ = ["Classes", "Dataset", "DatasetSource", "Wanted", "name_of", "open_dataset"]

# A file or a folder; an array for each input and then the truths; or arrays named as in an .npz.
DatasetSource = str | os.PathLike[str] | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]


def name_of(source: DatasetSource) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "arrays"


def open_dataset(source: DatasetSource, wanted: Wanted) -> Dataset:
    options = wanted.destinations[0].options
    if not isinstance(source, str | os.PathLike):
        options.require_suited()
        if isinstance(source, Mapping):
            return open_arrays(source, wanted)
        arrays = source if isinstance(source, tuple) else (source,)
        return open_arrays({f"arr_{at}": each for at, each in enumerate(arrays)}, wanted)
    path = Path(source)
    if not path.is_dir():
        if path.suffix.lower() in (".npz", ".npy"):
            options.require_suited()
            return open_arrays(path, wanted)
        open_file(path).close()
        if path.suffix.lower() not in TABLE_ENDINGS:
            raise InputError("a dataset is an .npz file, a CSV file, or a folder")
        options.require_suited(table=True)
    if len(wanted.destinations) != 1:
        raise InputError("a model with several inputs needs an .npz file, with an array for each")
    return open_folder(path, wanted) if path.is_dir() else open_table(path, wanted)
