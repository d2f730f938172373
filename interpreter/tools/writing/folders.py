"""Output folders. A manifest records what each command wrote, and only that is replaced."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from motelite.interpreter.tools.writing.files import PathLike, input_at, write_files
from motelite.schema.errors import InputError

MANIFEST = ".motelite.json"
_VERSION = 1
# For each owner, such as "compile --name model", the SHA-256 of each file that it wrote.
_Owners = dict[str, dict[str, str]]


def write_folder(
    path: PathLike,
    files: Mapping[str, bytes],
    owner: str,
    keep: Iterable[PathLike] = (),
    force: bool = False,
) -> None:
    """Write all of `files` or none, then remove the stale files of the same `owner`.

    A file that `owner` did not write, or that has been edited since, is replaced only with
    `force`. The inputs in `keep` are never replaced.
    """
    folder, inputs = Path(os.path.realpath(path)), list(keep)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{path}: this is a file, not a folder")
    owners = _read_manifest(folder / MANIFEST, force)
    previous = owners.pop(owner, {})
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name, checksum in checksums.items():
        if not _is_inside(folder, name):
            raise InputError(f"{Path(path, name).parent}: this link leads out of the folder")
        if _checksum(folder / name) in (None, checksum, previous.get(name)):
            continue
        others = [other for other, written in owners.items() if name in written]
        if not force:
            cause = f"`motelite {others[0]}` wrote it" if others else "motelite did not write it"
            raise InputError(
                f"{Path(path, name)}: {'it has been edited' if name in previous else cause}; "
                "choose another --output or --name, or add --force to replace it"
                + (" and remove that command's other files" if others else "")
            )
        # What is left of another command's output would define the same functions again.
        for other in others:
            if other.split()[0] != owner.split()[0]:
                previous |= owners.pop(other)
    owners[owner] = checksums
    manifest = json.dumps({"version": _VERSION, "owners": owners}, indent=1).encode()
    _write_all(folder, {**files, MANIFEST: manifest}, inputs)

    for name in set(previous).difference(*owners.values()):
        stale = folder / name
        if _checksum(stale) == previous[name] and not input_at(stale, inputs):
            stale.unlink()


def _write_all(folder: Path, files: Mapping[str, bytes], inputs: list[PathLike]) -> None:
    parents = {parent for name in files for parent in (folder / name).parents}
    created = sorted((each for each in parents if not each.exists()), reverse=True)
    try:
        for each in reversed(created):
            each.mkdir(exist_ok=True)
        write_files({folder / name: content for name, content in files.items()}, inputs)
    except BaseException:
        for each in created:
            with suppress(OSError):  # Only an empty folder can be removed this way.
                each.rmdir()
        raise


def _checksum(path: Path) -> str | None:
    """None if nothing is there. A link or a folder matches no checksum."""
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return "not a file" if os.path.lexists(path) else None


def _is_inside(folder: Path, name: str) -> bool:
    return (folder / name).parent.resolve().is_relative_to(folder) and Path(name).name != ".."


def _read_manifest(path: Path, force: bool) -> _Owners:
    if not os.path.lexists(path):
        return {}
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        manifest = json.loads(path.read_bytes())
        owners = {owner: dict(written) for owner, written in manifest["owners"].items()}
        # A manifest that came with someone else's project must not reach outside its folder.
        entries = [entry for written in owners.values() for entry in written.items()]
        is_sound = all(_is_inside(path.parent, name) and len(sha) == 64 for name, sha in entries)
        if manifest["version"] == _VERSION and is_sound and all(map(str.split, owners)):
            return owners
    if force:
        return {}
    raise InputError(f"{path}: this is not a manifest of motelite's; add --force to replace it")
