"""A model's bytes from the C or C++ source that firmware holds it in."""

import functools
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TextIO

from motelite._numbers import parse_c_number
from motelite.schema.c_source import CArray, CSource, c_items
from motelite.schema.dialects import has_model_identifier
from motelite.schema.errors import ModelError, located

_NOT_BYTES = re.compile(r"\*|\b(?:float|double|short|int|long|string|u?int(?:16|32|64)_t)\b")
_BARE_LIST = re.compile(r"\s*0[xX]\w\w?\s*,")  # `xxd -i` prints this for its standard input.
_RUN = "\ud800"  # No decoded text has this, so it can mark the items that are bytes already.
_IDENTIFIER_END = 8
_MAX_NAMES = 8
_ALIGNING = re.compile(r"align|\bvector\b", re.IGNORECASE)  # A vector is on the heap.
_MACRO = re.compile(r"\#[ \t]*+define[ \t]++(\w++)([^\n]*)")


class ModelArray(NamedTuple):
    content: bytes
    unaligned: str | None = None  # This is the array's name, if nothing in the file aligns it.


def read_c_array(file: TextIO, name: str | None = None, source: str = "model") -> ModelArray:
    """The array `name`, or else the one with a file identifier. Warnings start with `source`."""
    decoder = _Decoder()
    c = CSource(file, decoder.shorten)
    if name is None and _BARE_LIST.match(c.code):
        return ModelArray(b"".join(decoder.listed(c.code)))
    of_bytes = (each for each in c.arrays() if not _NOT_BYTES.search(each.type))
    # A string with no zero byte is a name or a label.
    arrays = [each for each in of_bytes if each.string is None or "\0" in each.string]
    if not arrays:
        raise ModelError("this is text, not a model, and it defines no C array of bytes")
    array = _choose(arrays, name, decoder)
    with located(f"array {array.name}"):
        if not array.is_closed:
            raise ModelError("it has no closing brace; is the file cut short?")
        content = b"".join(decoder.pieces(array))
    allowed = {len(content), len(content) + (array.string is not None)}
    for length in set(c.stated_lengths(array)) - allowed:
        warnings.warn(
            f"{source}: array {array.name} has {len(content):,} bytes, but its length is declared "
            f"as {length:,}; either that is stale, or the array is damaged",
            stacklevel=1,
        )
    return ModelArray(content, None if _is_aligned(array, c.code) else array.name)


class _Decoder:
    """Turns runs of items into bytes while the file is read, as they take a sixth of the room."""

    def __init__(self) -> None:
        self._runs: list[bytes] = []

    def shorten(self, run: str) -> str:
        try:
            self._runs.append(bytes(map(_byte, run.split(","))))
        except ValueError:
            return run
        return f"{_RUN}{len(self._runs) - 1}"

    def listed(self, listing: str) -> Iterator[bytes]:
        count = 0
        for item in c_items(listing):
            try:
                piece = self._runs[int(item[1:])] if item[:1] == _RUN else bytes([_byte(item)])
            except ValueError:
                raise ModelError(f"element {count}, {item.strip()[:40]!r}, is not a byte") from None
            count += len(piece)
            yield piece

    def pieces(self, array: CArray) -> Iterator[bytes]:
        if array.string is None:
            yield from self.listed(array.items)
            return
        try:
            yield array.string.encode("latin-1")
        except UnicodeEncodeError as error:
            yield array.string[: error.start].encode("latin-1")
            raise ModelError(f"character {error.start} does not fit a byte") from None

    def is_model(self, array: CArray) -> bool:
        """Only the first bytes are read, so that a model with a later error is still found."""
        opening = b""
        with suppress(ModelError):
            for piece in self.pieces(array):
                opening += piece[:_IDENTIFIER_END]
                if len(opening) >= _IDENTIFIER_END:
                    break
        return has_model_identifier(opening)


@functools.lru_cache(maxsize=4096)  # Few items are distinct.
def _byte(item: str) -> int:
    value = parse_c_number(item)
    if isinstance(value, float) or not -128 <= value <= 255:
        raise ValueError(item)
    return value & 0xFF


def _choose(arrays: list[CArray], name: str | None, decoder: _Decoder) -> CArray:
    chosen = [each for each in arrays if (each.name == name if name else decoder.is_model(each))]
    if name and not chosen:
        raise ModelError(f"there is no such array; the file has {_names(arrays)}")
    if not chosen:
        raise ModelError(
            f"no array here is a model: the identifier TFL3 is not in {_names(arrays)}. For a "
            "model compiled to code, as by EON or STM32Cube.AI, use the .tflite it was made from"
        )
    if len({array.name for array in chosen}) > 1:
        raise ModelError(f"several arrays are models ({_names(chosen)}); say which as FILE:ARRAY")
    if len(chosen) > 1:
        raise ModelError(f"the array {chosen[0].name} is defined more than once")
    return chosen[0]


def _names(arrays: list[CArray]) -> str:
    names = list(dict.fromkeys(array.name for array in arrays))
    return ", ".join(names[:_MAX_NAMES]) + ("..." if len(names) > _MAX_NAMES else "")


def _is_aligned(array: CArray, code: str) -> bool:
    """Whether an attribute or a macro aligns it, in its definition or in a declaration."""
    statements = re.split("[;{}]", _MACRO.sub("", code))
    declared = (each for each in statements if "extern" in each and array.name in each)
    text = " ".join((array.declaration, *declared))
    words = set(re.findall(r"\w+", text)) - {array.name}
    expansions = (body for macro, body in _MACRO.findall(code) if macro in words)
    return any(map(_ALIGNING.search, (*words, *expansions)))
