"""Opening users' files and running their code, with refusals that name the cause."""

import os
import runpy
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, BinaryIO

from motelite._text import decode_text
from motelite.schema.errors import InputError
from motelite.schema.limits import Limits

_LFS_POINTER = b"version https://git-lfs"


def open_file(path: Path) -> BinaryIO:
    """A regular file with something in it."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device may never end.
            raise InputError("this is a folder" if path.is_dir() else "this is not a regular file")
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot open the file: {error.strerror}") from None
    opening = file.peek(len(_LFS_POINTER))
    if opening and not opening.startswith(_LFS_POINTER):
        return file
    file.close()
    raise InputError("this is a Git LFS pointer; run `git lfs pull`" if opening else "it is empty")


def read_bytes(path: Path, limits: Limits) -> bytes:
    with open_file(path) as file:
        limits.check("file_bytes", os.fstat(file.fileno()).st_size, "the file's size")
        return file.read()


def read_text(path: Path, limits: Limits) -> str:
    return decode_text(read_bytes(path, limits))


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
