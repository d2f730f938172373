"""Bytes to text, for every reader of users' files."""

import io
import math
from typing import BinaryIO

# The library's names and Python's, likeliest first. Latin-1 takes even a serial line's noise.
_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252", "latin_1": "latin-1"}
_SAMPLE_BYTES, _LINE_BYTES = 1 << 20, 1 << 16


def open_text(file: BinaryIO) -> io.TextIOWrapper:
    """The file as text, with "\\n" for any line end. Closing the result closes the file."""
    from charset_normalizer import from_bytes  # It is slow to import.

    sample = file.read(_SAMPLE_BYTES) + file.readline(_LINE_BYTES)
    sample += b"\n" * (len(sample) % 2)  # A line of UTF-16 ends one byte later.
    # Its scores are made for prose, and would rank a few symbols in UTF-8 below their garbling.
    fitting = from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    likeliest = min((match.encoding for match in fitting), key=list(_ENCODINGS).index)
    file.seek(0)
    return io.TextIOWrapper(file, _ENCODINGS[likeliest], errors="replace")


def decode_text(content: bytes) -> str:
    return open_text(io.BytesIO(content)).read()
