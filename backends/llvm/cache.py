"""Compiled code on disk, for each user. A damaged or unwritable cache only costs time.

An entry is the SHA-256 of its name and code, followed by the code.
"""

import contextlib
import functools
import hashlib
import os
from pathlib import Path

import platformdirs

FORMAT_VERSION = 1
_MAX_ENTRIES = 1000
_DIGEST_BYTES = 32


def key(*parts: object) -> str:
    return hashlib.sha256(repr((FORMAT_VERSION, _emitter_digest(), parts)).encode()).hexdigest()


def read(key: str) -> bytes | None:
    try:
        entry = _path(key).read_bytes()
    except OSError:
        return None
    digest, code = entry[:_DIGEST_BYTES], entry[_DIGEST_BYTES:]
    return code if digest == _digest(key, code) else None


def write(key: str, code: bytes) -> None:
    path = _path(key)
    partial = path.with_name(f"{os.urandom(16).hex()}{path.suffix}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            partial.write_bytes(_digest(key, code) + code)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        entries = list(path.parent.glob(f"*{path.suffix}"))
        if len(entries) > _MAX_ENTRIES:
            for oldest in sorted(entries, key=os.path.getmtime)[: _MAX_ENTRIES // 2]:
                oldest.unlink()


def _path(key: str) -> Path:
    folder = os.environ.get("MOTELITE_CACHE_DIR") or platformdirs.user_cache_dir("motelite", False)
    return Path(folder, f"{key}.motelite-code")


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


@functools.cache
def _emitter_digest() -> str:
    """A digest of this package's source, so that a changed emitter never meets old code."""
    archive = getattr(__spec__.loader, "archive", None)  # It may have been imported from a zip.
    sources = [Path(archive)] if archive else sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
