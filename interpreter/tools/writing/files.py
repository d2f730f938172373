"""Output files that appear whole or not at all, and never in place of an input."""

import io
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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
    if target.exists():
        _require_replaceable(path, target, keep)
    draft = target.with_name(f".motelite-{os.urandom(8).hex()}.part")
    try:
        with io.BufferedWriter(_Draft(draft, path)) as file:
            yield file
        with _refusing(path):  # Windows cannot replace a file that another program has open
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        with suppress(OSError):  # it has its name now, or was never made
            draft.unlink()


class _Draft(io.FileIO):
    """A new file whose failures, such as a full disk, name the file that it is to become."""

    def __init__(self, draft: Path, path: PathLike) -> None:
        self._path = path
        with _refusing(path):
            super().__init__(draft, "x")

    def write(self, content: Any) -> int:
        with _refusing(self._path):
            return super().write(content)

    def close(self) -> None:
        with _refusing(self._path):  # a network drive may report it only now
            super().close()


def write_files(files: Mapping[Path, bytes], keep: Iterable[PathLike] = ()) -> None:
    """No file takes its name until all are written."""
    kept = list(keep)
    with ExitStack() as drafts:
        for path, content in files.items():
            with drafts.enter_context(whole_file(path, kept)) as file:  # few can be open at once
                file.write(content)


def write_folder(path: PathLike, files: Mapping[str, bytes], keep: Iterable[PathLike] = ()) -> None:
    """Write all of `files` into a folder, or none. Other files in the folder are left alone."""
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{path}: this is a file, not a folder")
    created = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_files({folder / name: content for name, content in files.items()}, keep)
    except BaseException:
        for each in created:
            shutil.rmtree(each, ignore_errors=True)
        raise


def write_npz(path: PathLike, arrays: Mapping[str, Any], keep: Iterable[PathLike] = ()) -> None:
    with whole_file(path, keep) as file:
        np.savez(file, **arrays)


@contextmanager
def _refusing(path: PathLike) -> Iterator[None]:
    """The system's own error would name the draft."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}") from None


def _require_replaceable(path: PathLike, target: Path, keep: Iterable[PathLike]) -> None:
    if not target.is_file():
        kind = "a folder" if target.is_dir() else "not a regular file"
        raise InputError(f"{path}: this is {kind}; name a file to write")
    for kept in filter(os.path.exists, keep):
        if any(place.samefile(kept) for place in (target, *target.parents)):
            raise InputError(f"{path}: writing this would replace the input {kept}")
    if not target.stat().st_mode & stat.S_IWUSR:  # a rename would not ask
        raise InputError(f"{path}: the file is read-only")
