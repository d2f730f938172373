"""Labelled samples, read a chunk at a time."""

import os
from pathlib import Path

from motelite.interpreter.tools.inputs.datasets.folders import open_folders
from motelite.interpreter.tools.inputs.datasets.npz import open_arrays
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Dataset, Wanted
from motelite.interpreter.tools.inputs.datasets.table import open_table
from motelite.interpreter.tools.inputs.files import open_file
from motelite.schema.errors import InputError

__all__ = ["Classes", "Dataset", "Wanted", "open_dataset"]


def open_dataset(source: str | os.PathLike[str], wanted: Wanted) -> Dataset:
    path = Path(source)
    if not path.is_dir():
        wanted.destinations[0].options.require_no_audio()
    if path.suffix.lower() == ".npz" and not path.is_dir():
        return open_arrays(path, wanted)
    if not path.is_dir():
        open_file(path).close()
        if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
            raise InputError("a dataset is an .npz file, a CSV file, or a folder of class folders")
    if len(wanted.destinations) != 1:
        raise InputError("a model with several inputs needs an .npz file, with an array for each")
    return open_folders(path, wanted) if path.is_dir() else open_table(path, wanted)
