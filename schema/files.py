"""Opens a model from a path or from bytes, whether they hold a flatbuffer or C source."""

import io
import os
import stat
from dataclasses import replace
from typing import BinaryIO

from motelite.schema.dialects import has_model_identifier, refuse_foreign_file
from motelite.schema.errors import ModelError, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.model import Model
from motelite.schema.reader import read_model

_OPENING_BYTES = 4096  # These are enough to tell what kind of file it is.


def open_model(source: str | os.PathLike[str] | bytes, limits: Limits = DEFAULT_LIMITS) -> Model:
    """Read a .tflite, .circle or C source file, or its bytes. "FILE:ARRAY" picks one C array."""
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "model"
    with located(name):
        if isinstance(source, str | os.PathLike):
            content, unaligned = _read_file(name, limits)
        else:
            content = bytes(source)
            limits.check("file_bytes", len(content), "the file's size")
            content, unaligned = _model_in(io.BytesIO(content), None, name)
    return replace(read_model(content, name, limits), unaligned_array=unaligned)


def _read_file(name: str, limits: Limits) -> tuple[bytes, str | None]:
    before, colon, after = name.rpartition(":")
    is_drive = os.path.splitdrive(name)[0] == before + colon
    names_array = before and after.isidentifier() and not is_drive and not os.path.exists(name)
    path, array = (before, after) if names_array else (name, None)
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:  # A ValueError is a character that no path can have.
        raise _unreadable(error) from None
    if stat.S_ISDIR(status.st_mode):
        raise ModelError("this is a folder, not a model file")
    if not stat.S_ISREG(status.st_mode):  # A pipe or a device may never end.
        raise ModelError("this is not a regular file")
    limits.check("file_bytes", status.st_size, "the file's size")
    try:
        with open(path, "rb", buffering=0) as file:  # A buffer would copy a large model.
            return _model_in(file, array, name)
    except OSError as error:
        raise _unreadable(error) from None


def _unreadable(error: Exception) -> ModelError:
    return ModelError(f"cannot open the file: {getattr(error, 'strerror', error)}")


def _model_in(file: BinaryIO, array: str | None, source: str) -> tuple[bytes, str | None]:
    """The model's bytes, and the name of its C array if that is not aligned."""
    opening = file.read(_OPENING_BYTES)
    file.seek(0)
    if not has_model_identifier(opening):
        from motelite._text import decode_text, open_text
        from motelite.schema.c_array import read_c_array

        refuse_foreign_file(opening)
        if "\0" not in decode_text(opening):
            with open_text(file) as text:
                return read_c_array(text, array, source)
    if array is not None:
        raise ModelError(f"the file is not C source, so it has no array {array}")
    return file.read(), None
