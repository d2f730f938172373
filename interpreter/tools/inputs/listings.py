"""One input's numbers as programs list them: in a C array, in hex, or wrapped at any width."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

import numpy as np

from motelite._text import open_text
from motelite.interpreter import values
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.destination import Destination, Input
from motelite.interpreter.tools.inputs.files import open_file, read_text
from motelite.interpreter.tools.inputs.images import from_packed_pixels
from motelite.schema.c_source import CArray, CSource, c_integer, c_items, c_literal
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

C_ENDINGS = (".h", ".hpp", ".c", ".cc", ".cpp", ".ino", ".inc")
_C_DEFINITION = re.compile(r"\][\w\s]{0,80}+=\s*+\{")
_C_TYPES = {
    "uint8": r"uint8_t|u8|unsigned\s+char|byte",
    "int8": r"int8_t|s8|q7_t|char",
    "int16": r"int16_t|q15_t|(?<!unsigned )short",
    "int32": r"int32_t|q31_t|(?<!unsigned )int",
}
_COMMENT = re.compile(r"(?:#(?!\S)|//|```).*")
_WORD = re.compile(r'[^\s,;"\[\]{}]+')
_EMPTY_CELL = re.compile(r"[,;][ \t]*+[,;][ \t,;]*+[^\s,;]")
_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|0x[0-9a-f]{1,8}", re.I)
_DECIMAL_COMMAS = re.compile(r"\d,\d++[;\t]-?\d|\d[;\t]-?\d++,\d")
_HEX_BYTE = re.compile(r"[0-9a-f]{2}", re.IGNORECASE)
_HEX = re.compile(r"0x[0-9a-f]{1,8}", re.IGNORECASE)
_MOST_CHARACTERS = 64  # for each byte of the tensor; a longer file is a table of many samples
_TITLE_CHARACTERS = 4096


@dataclass(frozen=True)
class _Numbers:
    array: Array
    is_hex: bool
    type: str = ""  # that C declares, if it is one of integers

    def lists_memory(self, spec: TensorSpec) -> bool:
        is_bytes = self.type == "uint8" or (self.is_hex and self.array.max(initial=0) <= 0xFF)
        return is_bytes and self.array.size == spec.nbytes != spec.size

    def lists_pixels(self, spec: TensorSpec) -> bool:
        """As 0xRRGGBB, which is how Edge Impulse gives an image, even a grey one."""
        most = self.array.max(initial=0)
        if (
            not self.is_hex
            or most > 0xFFFFFF
            or (spec.dtype.kind != "f" and spec.dtype.itemsize > 2)
        ):
            return False
        return 3 * self.array.size == spec.size or (self.array.size == spec.size and most > 0xFFFF)

    def fits(self, spec: TensorSpec) -> bool:
        return self.array.size == spec.size or self.lists_memory(spec) or self.lists_pixels(spec)


def read_c_input(path: Path, destination: Destination, name: str | None = None) -> Input:
    """The array `name`, or else the only one that fits the input."""
    with open_text(open_file(path)) as file:
        destination.limits.check("file_bytes", path.stat().st_size, "the file's size")
        source = CSource(file)
    arrays = [each for each in source.arrays() if name in (None, each.name) and each.string is None]
    if not arrays and name is None and (listed := _read_list(source.code, destination, True)):
        return listed  # a file to #include between braces
    found, faults = [], []
    for array in arrays:
        try:
            found.append((array.name, _c_numbers(array, destination.spec)))
        except InputError as error:
            faults.append(f"array {array.name}: {error}")
    if len(found) > 1:
        names = ", ".join(name for name, _ in found[:8])
        raise InputError(f"several arrays fit the input ({names}); say which as FILE:ARRAY")
    if not found:
        raise InputError("; ".join(faults[:4]) or f"it defines no C array {name or 'of numbers'}")
    return conversion.after([f"array {found[0][0]}"], _to_input(found[0][1], destination))


def read_listing(path: Path, destination: Destination) -> Input | None:
    """None if the text is to be read as a table."""
    if destination.options.columns or destination.options.hop:
        return None
    with open_text(open_file(path)) as file:
        most = _MOST_CHARACTERS * destination.spec.nbytes + _TITLE_CHARACTERS
        text = file.read(most)
    if _C_DEFINITION.search(text):
        return read_c_input(path, destination)
    return _read_list(text, destination) if len(text) < most else None


def read_hex(path: Path, destination: Destination) -> Input:
    lines = _COMMENT.sub("", read_text(path, destination.limits))
    return _to_input(_hex_numbers(_WORD.findall(lines)), destination)


def _read_list(text: str, destination: Destination, is_c: bool = False) -> Input | None:
    """Below any title, only numbers: in hex, in brackets, or on lines of unequal lengths."""
    text = _COMMENT.sub("", text).replace("\u2212", "-")
    if _DECIMAL_COMMAS.search(text) and "." not in text and "[" not in text:
        text = text.replace(",", ".")
    lines = list(filter(_WORD.search, text.split("\n")))
    if bare := _bare_hex(lines, destination.spec):
        return _to_input(bare, destination)
    body = _from_first(_NUMBER, lines)
    rows = [_WORD.findall(line) for line in body]
    words = [word for row in rows for word in row]
    if not words or not all(map(_NUMBER.fullmatch, words)) or any(map(_EMPTY_CELL.search, body)):
        return None
    if any(map(_HEX.fullmatch, words)):
        return _to_input(_hex_numbers(words), destination)
    widths = [len(row) for row in rows]
    is_wrapped = len(set(widths)) > 1 and 2 * widths[0] > max(widths)
    is_flat = is_c or is_wrapped or any(bracket in body[0] for bracket in "[{")
    if not is_flat or len(words) != destination.spec.size:
        return None
    numbers = np.array(
        [int(word) if re.fullmatch(r"[-+]?\d{1,18}", word) else float(word) for word in words]
    )
    if not is_wrapped and 1 < len(rows) < len(words):  # a matrix may be the wrong way round
        conversion.fitted_shape(destination.spec, (len(rows), widths[0]))
    return _to_input(_Numbers(numbers, is_hex=False), destination)


def _from_first(number: re.Pattern[str], lines: Sequence[str]) -> list[str]:
    return list(dropwhile(lambda line: not number.fullmatch(_WORD.findall(line)[0]), lines))


def _bare_hex(lines: Sequence[str], spec: TensorSpec) -> _Numbers | None:
    """Bytes with no 0x. Letters on the first of several lines may be titles, such as f0 and f1."""
    rows = [_WORD.findall(line) for line in _from_first(_HEX_BYTE, lines)]
    words = [word for row in rows for word in row]
    has_letters = not all(word.isdigit() for row in rows[1:] or rows for word in row)
    if (
        has_letters
        and len(words) in (spec.size, spec.nbytes)
        and all(map(_HEX_BYTE.fullmatch, words))
    ):
        return _hex_numbers(words)
    return None


def _hex_numbers(words: Sequence[str]) -> _Numbers:
    prefix = "" if any("x" in word.lower() for word in words) else "0x"
    for word in words:
        if word != "0" and not _HEX.fullmatch(prefix + word):  # %#x prints 0 bare
            raise InputError(f"it is a list of hex numbers, but has {word!r:.40}")
    return _Numbers(np.array([int(word, 16) for word in words], np.int64), is_hex=True)


def _c_numbers(array: CArray, spec: TensorSpec) -> _Numbers:
    if not array.is_closed:
        raise InputError("it has no closing brace; is the file cut short?")
    items = c_items(array.items)
    distinct = {item: _c_number(item) for item in dict.fromkeys(items)}
    is_hex = all(_HEX.fullmatch(c_literal(item)) or not value for item, value in distinct.items())
    declared = (
        name for name, words in _C_TYPES.items() if re.search(rf"\b(?:{words})\b", array.type)
    )
    numbers = _Numbers(
        np.array([distinct[item] for item in items]),
        is_hex and "x" in array.items.lower(),
        next(declared, ""),
    )
    if not numbers.fits(spec):
        raise _wrong_count(numbers, spec)
    return numbers


def _c_number(item: str) -> int | float:
    if (whole := c_integer(item)) is not None:
        return whole if abs(whole) < 2**63 else float(whole)
    try:
        return float(c_literal(item).rstrip("fFlL"))
    except ValueError:
        raise InputError(f"{item.strip()!r:.40} is not a number") from None


def _to_input(numbers: _Numbers, destination: Destination) -> Input:
    spec, options, array = destination.spec, destination.options, numbers.array
    if not numbers.fits(spec):
        raise _wrong_count(numbers, spec)
    if numbers.lists_pixels(spec):
        return from_packed_pixels(array, destination)
    is_told = options.raw or options.real or options.normalization
    step = f"{array.size:,} {'hex ' * numbers.is_hex}numbers"
    if numbers.lists_memory(spec):
        array = array.astype(np.uint8).view(spec.dtype.newbyteorder("<"))
        step += " as its little-endian bytes"
    elif numbers.is_hex and spec.dtype == np.float32 and array.max() > 0xFFFFFF:
        array, step = array.astype(np.uint32).view(np.float32), step + " as the bits of floats"
    elif numbers.type == spec.dtype.name or (numbers.is_hex and _holds_hex(spec)):
        array = conversion.from_stored(spec, array).windows
    elif numbers.is_hex and values.is_quantized(spec) and not is_told:
        raise InputError(
            f"its hex numbers may be the bits of input {spec}, or real values such as pixels; "
            "say --raw for the first, and --real, --mean or --std for the second"
        )
    result = conversion.convert(spec, array.reshape(1, *spec.shape), options)
    return replace(result, steps=(step, *result.steps))


def _holds_hex(spec: TensorSpec) -> bool:
    """Whether hex can only be its stored values."""
    return spec.dtype.kind == "u" or (spec.dtype.kind == "i" and not values.is_quantized(spec))


def _wrong_count(numbers: _Numbers, spec: TensorSpec) -> InputError:
    return InputError(
        f"it has {numbers.array.size:,} numbers, but input {spec} takes {spec.size:,}"
    )
