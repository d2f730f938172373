"""The user's own function from a file's path to real values, as `--preprocess` names it."""

import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from motelite.schema.errors import InputError


def load_function(reference: str) -> Callable[[str], Any]:
    """Run FILE.py, which may import its neighbours as a script can, and return its FUNCTION."""
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"--preprocess takes FILE.py:FUNCTION, not {reference!r}")
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    with users_code(file):
        function: Callable[[str], Any] | None = runpy.run_path(file).get(name)
    if not callable(function):
        raise InputError(f"{file} defines no function {name!r}")
    return function


@contextmanager
def users_code(what: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # What it prints is not one of the command's results.
            yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{what} raised {type(error).__name__}: {error}") from error
