"""Arrays that may be too long for memory, such as an hour of audio, kept in a temporary file."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import numpy as np

from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_MAX_IN_MEMORY = 8 << 20
_PAGED_BYTES = 1 << 20  # After reading this many, their memory is given back.


class _Mapped(mmap.mmap):
    """A spool's file. Unlike a user's own mapping, it is sure to keep pages that are dropped."""


class Spool(AbstractContextManager["Spool"]):
    """Joins blocks along their first axis. The file has no name, so nothing can leave it behind."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MAX_IN_MEMORY)  # noqa: SIM115
        self._empty: Array = np.zeros(0, np.float32)  # It records the type and the other axes.
        self.length = 0

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # A full disk was reported when it was written to.
            self._file.close()

    def append(self, block: Array) -> None:
        with _refusing():
            self._file.write(block.tobytes())
        self._empty, self.length = block[:0], self.length + len(block)

    def array(self) -> Array:
        """It stays valid when the spool is closed."""
        size = self._file.tell()
        with _refusing():
            self._file.flush()
            self._file.seek(0)
            is_large = size > _MAX_IN_MEMORY
            content = _Mapped(self._file.fileno(), 0) if is_large else bytearray(self._file.read())
        return np.ndarray((self.length, *self._empty.shape[1:]), self._empty.dtype, content)


def paged(array: Array) -> Iterator[Array]:
    """Any array in blocks along its first axis. A spool's holds only one block in memory."""
    owner: object = array
    while (base := getattr(owner, "base", None)) is not None:
        owner = base
    rows = max(1, _PAGED_BYTES // max(1, array[:1].nbytes, abs(array.strides[0])))
    for start in range(0, len(array), rows):
        yield array[start : start + rows]
        # Windows has no such call, but takes the pages back as soon as it needs them.
        if isinstance(owner, _Mapped) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = tempfile.gettempdir()
        raise InputError(f"cannot write a temporary file in {folder}: {error.strerror}") from None
