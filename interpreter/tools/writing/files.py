"""Output files that appear whole or not at all, and never in place of an input."""

import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from motelite.schema.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def whole_file(path: PathLike, keep: Iterable[PathLike] = ()) -> Iterator[BinaryIO]:
    """A file to write, which takes the name `path` only if the block ends without an error.

    `path` may not be one of `keep`, nor replace a file in a folder of `keep`.
    """
    target = Path(os.path.realpath(path))
    mode = None
    if target.exists():
        _require_replaceable(path, target, keep)
        mode = stat.S_IMODE(target.stat().st_mode)
    draft = target.with_name(f".motelite-{os.urandom(8).hex()}.part")
    try:
        with io.BufferedWriter(_Draft(draft, path, mode)) as file:
            yield file
        with _naming_errors(path):  # Windows cannot replace a file that another program has open.
            draft.replace(target)
    finally:
        with suppress(OSError):  # It has been renamed, or was never made.
            draft.unlink()


class _Draft(io.FileIO):
    """A new file whose failures, such as a full disk, name the file that it is to become."""

    def __init__(self, draft: Path, path: PathLike, mode: int | None) -> None:
        self._path = path
        with _naming_errors(path):
            # The draft of a private file must be private from the moment that it exists.
            opener = partial(os.open, mode=0o666 if mode is None else mode)
            super().__init__(draft, "x", opener=opener)
            if mode is not None:
                draft.chmod(mode)  # The umask may have cleared some of its bits.

    def write(self, content: Any) -> int:
        with _naming_errors(self._path):
            return super().write(content)

    def close(self) -> None:
        with _naming_errors(self._path):  # A network drive may report an error only now.
            super().close()


def write_files(files: Mapping[Path, bytes], keep: Iterable[PathLike] = ()) -> None:
    """No file takes its name until all are written."""
    kept = list(keep)
    with ExitStack() as drafts:
        for path, content in files.items():
            with drafts.enter_context(whole_file(path, kept)) as file:  # This closes it.
                file.write(content)


def write_npz(path: PathLike, arrays: Mapping[str, Any], keep: Iterable[PathLike] = ()) -> None:
    """As `np.savez`, which cannot take an array named "file". No name leads out of the archive."""
    import zipfile  # It is slow to import.

    with whole_file(path, keep) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            safe_name = re.sub(r"^/|\.\.|[\\\0]", "_", name)
            with archive.open(f"{safe_name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def input_at(path: Path, inputs: Iterable[PathLike]) -> Path | None:
    """The input that an existing file is, or lies in. Links in input folders are followed."""
    real = path.resolve()
    pending, seen = list(map(Path, inputs)), set[Path]()
    while pending:
        candidate = pending.pop()
        if not os.path.exists(candidate) or candidate.resolve() in seen:
            continue
        seen.add(candidate.resolve())
        if any(place.samefile(candidate) for place in (real, *real.parents)):
            return candidate
        if candidate.is_dir():
            pending += filter(Path.is_symlink, candidate.rglob("*"))
    return None


@contextmanager
def _naming_errors(path: PathLike) -> Iterator[None]:
    """Name `path` in an error, where the system would name the draft."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}") from None


def _require_replaceable(path: PathLike, target: Path, keep: Iterable[PathLike]) -> None:
    if not target.is_file():
        kind = "a folder" if target.is_dir() else "not a regular file"
        raise InputError(f"{path}: this is {kind}; name a file to write")
    if kept := input_at(target, keep):
        raise InputError(f"{path}: writing this would replace the input {kept}")
    if not target.stat().st_mode & stat.S_IWUSR:  # A rename would ignore this.
        raise InputError(f"{path}: the file is read-only")
