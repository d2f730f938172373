"""NumPy's .npy and .npz files. The header is read first, so a size is known before it is spent."""

import math
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from motelite.interpreter.tools.inputs.files import open_file
from motelite.schema.errors import InputError
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array, Shape

_HEADER_READERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}
_BLOCK_BYTES = 1 << 16


class ArrayStream:
    """An .npy file, read whole or a few rows at a time. Nothing in it is ever unpickled."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._file, self._limits = file, limits
        try:
            header = _HEADER_READERS[npy.read_magic(file)](file)
        except (ValueError, KeyError, TypeError, IndexError, SyntaxError, TokenError):
            raise InputError("this is not a NumPy array, or its header is damaged") from None
        self.shape, self._is_fortran, self.dtype = header
        if self.dtype.kind not in "biufcSU" or not self.dtype.itemsize:
            held = "pickled objects, which are never loaded" if self.dtype.hasobject else self.dtype
            raise InputError(f"it holds {held}; save a plain array of numbers")
        limits.check("rank", len(self.shape), "the array's rank")
        if min(self.shape, default=1) < 1:
            raise InputError(f"it holds no values: its shape is {list(self.shape)}")

    def read(self) -> Array:
        return self._read(self.shape[::-1]).T if self._is_fortran else self._read(self.shape)

    def __iter__(self) -> Iterator[Array]:
        """Its rows. Only an array in Fortran order has to be read whole."""
        rows, *row_shape = self.shape
        count = max(1, _BLOCK_BYTES // (math.prod(row_shape) * self.dtype.itemsize))
        shapes = ((min(count, rows - start), *row_shape) for start in range(0, rows, count))
        return chain.from_iterable([self.read()] if self._is_fortran else map(self._read, shapes))

    def _read(self, shape: Shape) -> Array:
        size = math.prod(shape) * self.dtype.itemsize
        self._limits.check("tensor_bytes", size, "the array's size in bytes")
        content = self._file.read(size)
        if len(content) != size:
            raise InputError("the array is cut short")
        return np.frombuffer(content, self.dtype).reshape(shape)


@contextmanager
def open_npz(path: Path, limits: Limits) -> Iterator["Archive"]:
    import zipfile  # It is slow to import.

    # Other methods do not unpack a bounded piece at a time.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    with open_file(path) as file, ExitStack() as opened:
        try:
            archive = opened.enter_context(zipfile.ZipFile(file))
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            if any(member.compress_type not in methods for member in members):
                raise ValueError("its compression is not NumPy's")
            files = {
                member.filename.removesuffix(".npy"): opened.enter_context(archive.open(member))
                for member in members
            }
        except (zipfile.BadZipFile, OSError, ValueError, RuntimeError) as error:
            raise InputError(f"this is not a readable .npz file: {error}") from None
        try:
            yield Archive(files, limits)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"the file is damaged: {error}") from None


class Archive:
    """The arrays of an open .npz file. Each can be opened once."""

    def __init__(self, files: dict[str, IO[bytes]], limits: Limits) -> None:
        self._files, self._limits = files, limits
        self.names = list(files)

    def array(self, name: str) -> ArrayStream:
        if name not in self._files:
            raise InputError(f"it has no array {name!r}, only {self.names}")
        return ArrayStream(self._files[name], self._limits)
