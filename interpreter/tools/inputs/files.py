"""Opening users' files, with refusals that name the cause."""

import os
import stat
from pathlib import Path
from typing import BinaryIO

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
