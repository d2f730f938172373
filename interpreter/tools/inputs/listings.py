"""One input's numbers as programs list them: in a C array, in hex, or wrapped at any width."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

import numpy as np

from motelite._numbers import (
    COMMENT,
    DECIMAL,
    parse_c_number,
    parse_hex,
    parse_number,
    split_words,
)
from motelite._text import open_text
from motelite.interpreter import values
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import Input, InputBinding
from motelite.interpreter.tools.inputs.files import open_file, read_text
from motelite.interpreter.tools.inputs.images import from_packed_pixels
from motelite.interpreter.tools.inputs.tables import TABLE_ENDINGS
from motelite.schema.c_source import CArray, CSource, c_items
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

C_ENDINGS = (".h", ".hpp", ".c", ".cc", ".cpp", ".ino", ".inc")
_C_DEFINITION = re.compile(r"\][\w\s]{0,80}+=\s*+\{")
_C_TYPES = {
    "uint8": r"uint8_t|u8|unsigned\s+char|byte",
    "int8": r"int8_t|s8|q7_t|char",
    "int16": r"int16_t|q15_t|(?<!unsigned )short",
    "uint16": r"uint16_t|u16|unsigned\s+short",
    "int32": r"int32_t|q31_t|(?<!unsigned )int",
}
_VALUE = re.compile(rf"[+-]?0x[0-9a-f]+|{DECIMAL.pattern}", re.VERBOSE)
_HEX_BYTE = re.compile(r"[0-9a-f]{2}")
_EMPTY_CELL = re.compile(r"[,;][ \t]*+[,;][ \t,;]*+[^\s,;]")
_DECIMAL_COMMAS = re.compile(r"\d,\d++[;\t]-?\d|\d[;\t]-?\d++,\d")
_MAX_CHARACTERS = 64  # With more for each byte of the tensor, a file is a table of many samples.
_TITLE_CHARACTERS = 4096


@dataclass(frozen=True)
class _Numbers:
    array: Array
    hex_digits: int = 0  # The widest number has this many. It is 0 if they are decimal.
    type: str = ""  # C declares this integer type.

    def lists_memory(self, spec: TensorSpec) -> bool:
        is_bytes = self.type == "uint8" or (self.hex_digits > 0 and self.array.max() <= 0xFF)
        return is_bytes and self.array.size == spec.nbytes != spec.size

    def lists_pixels(self, spec: TensorSpec) -> bool:
        """Whether each number is a pixel. Edge Impulse writes even a grey one as 0xRRGGBB."""
        is_packed = self.hex_digits > 0 or self.type == "uint16"
        if not is_packed or (spec.dtype.kind != "f" and spec.dtype.itemsize > 2):
            return False
        low, high = self.array.min(initial=0), self.array.max(initial=0)
        is_grey = self.array.size == spec.size and high > 0xFFFF
        return low >= 0 and high <= 0xFFFFFF and (3 * self.array.size == spec.size or is_grey)

    def require_fit(self, spec: TensorSpec) -> None:
        count = self.array.size
        if not (count == spec.size or self.lists_memory(spec) or self.lists_pixels(spec)):
            raise InputError(f"it has {count:,} numbers, but input {spec} takes {spec.size:,}")


def read_c_input(path: Path, binding: InputBinding, name: str | None = None) -> Input:
    """The array `name`, or else the only one that fits the input."""
    with open_text(open_file(path)) as file:
        binding.limits.check("file_bytes", path.stat().st_size, "the file's size")
        source = CSource(file)
    arrays = [each for each in source.arrays() if name in (None, each.name) and each.string is None]
    if not arrays and name is None and (listed := _read_list(source.code, binding, True)):
        return listed  # The file is meant to be included between braces.
    found, faults = [], []
    for array in arrays:
        try:
            found.append((array.name, _c_numbers(array, binding.spec)))
        except InputError as error:
            faults.append(f"array {array.name}: {error}")
    if len(found) > 1:
        names = ", ".join(name for name, _ in found[:8])
        raise InputError(f"several arrays fit the input ({names}); say which as FILE:ARRAY")
    if not found:
        raise InputError("; ".join(faults[:4]) or f"it defines no C array {name or 'of numbers'}")
    return conversion.after([f"array {found[0][0]}"], _to_input(found[0][1], binding))


def read_listing(path: Path, binding: InputBinding) -> Input | None:
    """None unless it is a text file that is not to be read as a table."""
    if path.suffix.lower() not in TABLE_ENDINGS or binding.options.columns or binding.options.hop:
        return None
    with open_text(open_file(path)) as file:
        most = _MAX_CHARACTERS * binding.spec.nbytes + _TITLE_CHARACTERS
        text = file.read(most)
    if _C_DEFINITION.search(text):
        return read_c_input(path, binding)
    return _read_list(text, binding) if len(text) < most else None


def read_hex(path: Path, binding: InputBinding) -> Input:
    words = split_words(COMMENT.sub("", read_text(path, binding.limits)))
    return _to_input(_hex_numbers(words, binding.spec), binding)


def _read_list(text: str, binding: InputBinding, is_c: bool = False) -> Input | None:
    """Reads numbers below any title, if they are in hex, in brackets or on unequal lines."""
    spec, text = binding.spec, COMMENT.sub("", text)
    if _DECIMAL_COMMAS.search(text) and "." not in text and "[" not in text:
        text = text.replace(",", ".")
    lines = list(filter(split_words, text.split("\n")))
    if bare := _bare_hex(lines, spec):
        return _to_input(_hex_numbers(bare, spec), binding)
    body = _below_title(lines, _VALUE)
    rows = list(map(split_words, body))
    words = [word for row in rows for word in row]
    if not words or not all(map(_VALUE.fullmatch, words)) or any(map(_EMPTY_CELL.search, body)):
        return None
    if any("x" in word for word in words):
        return _to_input(_hex_numbers(words, spec), binding)
    widths = [len(row) for row in rows]
    is_wrapped = len(set(widths)) > 1 and 2 * widths[0] > max(widths)
    is_flat = is_c or is_wrapped or any(bracket in body[0] for bracket in "[{")
    if not is_flat or len(words) != spec.size:
        return None
    if not is_wrapped and 1 < len(rows) < len(words):  # A matrix may be transposed.
        conversion.fitted_shape(spec, (len(rows), widths[0]))
    numbers = _parsed(words, parse_c_number if is_c else parse_number)
    return _to_input(_Numbers(numbers), binding)


def _below_title(lines: Sequence[str], value: re.Pattern[str]) -> list[str]:
    return list(dropwhile(lambda line: not value.fullmatch(split_words(line)[0]), lines))


def _bare_hex(lines: Sequence[str], spec: TensorSpec) -> list[str]:
    """Bytes with no 0x. Letters on the first of several lines may be titles, such as f0 and f1."""
    rows = list(map(split_words, _below_title(lines, _HEX_BYTE)))
    words = [word for row in rows for word in row]
    has_letters = not all(word.isdigit() for row in rows[1:] or rows for word in row)
    fits = len(words) in (spec.size, spec.nbytes) and all(map(_HEX_BYTE.fullmatch, words))
    return words if has_letters and fits else []


def _hex_numbers(words: Sequence[str], spec: TensorSpec) -> _Numbers:
    digits = max((len(word.rpartition("x")[2]) for word in words), default=0)
    if digits > 8:
        raise InputError("its hex numbers have more than 8 digits")
    try:
        return _Numbers(np.array(parse_hex(words, 8 * spec.dtype.itemsize), np.int64), digits)
    except ValueError as error:
        raise InputError(str(error)) from None


def _c_numbers(array: CArray, spec: TensorSpec) -> _Numbers:
    if not array.is_closed:
        raise InputError("it has no closing brace; is the file cut short?")
    items = c_items(array.items)
    parsed, digits = _parsed(items, parse_c_number), re.findall(r"0[xX](\w+)", array.items)
    is_hex = all("0x" in items[at].lower() for at in np.flatnonzero(parsed))
    types = (name for name, words in _C_TYPES.items() if re.search(rf"\b({words})\b", array.type))
    numbers = _Numbers(parsed, max(map(len, digits), default=0) if is_hex else 0, next(types, ""))
    numbers.require_fit(spec)
    return numbers


def _parsed(words: Sequence[str], parse: Callable[[str], float]) -> Array:
    try:
        distinct = {word: parse(word) for word in dict.fromkeys(words)}
    except ValueError as error:
        raise InputError(str(error)) from None
    is_huge = any(abs(number) >= 2**63 for number in distinct.values())
    return np.array([distinct[word] for word in words], float if is_huge else None)


def _to_input(numbers: _Numbers, binding: InputBinding) -> Input:
    spec, options, array = binding.spec, binding.options, numbers.array
    numbers.require_fit(spec)
    if numbers.lists_pixels(spec):
        return _from_pixels(numbers, binding)
    is_hex, is_told = numbers.hex_digits > 0, options.raw or options.real or options.normalization
    # Hex numbers for these can only be the tensor's own integers.
    holds_hex = spec.dtype.kind == "u" or (spec.dtype.kind == "i" and not values.is_quantized(spec))
    step = f"{array.size:,} {'hex numbers' if is_hex else 'numbers'}"
    if numbers.lists_memory(spec):
        array = array.astype(np.uint8).view(spec.dtype.newbyteorder("<"))
        step += " as its little-endian bytes"
    elif is_hex and spec.dtype == np.float32 and array.max() > 0xFFFFFF:
        array, step = array.astype(np.uint32).view(np.float32), step + " as the bits of floats"
    elif numbers.type == spec.dtype.name or (is_hex and holds_hex):
        array = conversion.from_stored(spec, array).windows
    elif is_hex and values.is_quantized(spec) and not is_told:
        raise InputError(
            f"its hex numbers may be the bits of input {spec}, or real values such as pixels; "
            "say --raw for the first, and --real, --mean or --std for the second"
        )
    result = conversion.convert(spec, array.reshape(1, *spec.shape), options)
    return conversion.after([step], result)


def _from_pixels(numbers: _Numbers, binding: InputBinding) -> Input:
    """Words of 16 bits are RGB565, and wider ones are 0xRRGGBB."""
    words = numbers.array.astype(np.int64)
    if numbers.type in ("uint16", "int16"):
        fields = ((16, words >> 11, 31), (8, words >> 5 & 63, 63), (0, words & 31, 31))
        words = np.sum([(255 * field + top // 2) // top << at for at, field, top in fields], axis=0)
        return conversion.after(["RGB565 expanded"], from_packed_pixels(words, binding))
    if numbers.type in ("uint8", "int8") or (numbers.hex_digits <= 4 and words.any()):
        raise InputError(
            f"its {words.size:,} numbers may be grey, RGB565 or 0xRRGGBB pixels; "
            "declare RGB565 as a uint16_t array, or write each pixel with six hex digits"
        )
    return from_packed_pixels(words, binding)
