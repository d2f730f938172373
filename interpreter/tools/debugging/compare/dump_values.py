"""A tensor's values from what a board wrote: its bytes, or numbers in hex or decimal."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec

_COMMENT = re.compile(r"(?:#|//).*")
_SEPARATORS = re.compile(r"""[\s,;|\[\]{}"'`]+""")  # not (), which may mean a minus
_HEX = re.compile(r"[+-]?0x[0-9a-f]+|[0-9a-f]+")
_WHOLE = re.compile(r"[+-]?[0-9]{1,30}")
_DECIMAL = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf)")
_LONGEST_WORD = 16  # hex digits; a longer run of them is a string of bytes


@dataclass(frozen=True)
class Listing:
    """The numbers of a text file, as they are written."""

    words: Sequence[str]
    title: str = ""  # the last line that was passed over before them

    @classmethod
    def of(cls, content: bytes, expected: int) -> "Listing":
        """Opening lines like `size: 10` are a title if the `expected` count follows them."""
        if b"\0" in content:
            raise InputError("it is not UTF-8 text; save it as that, or name raw bytes .bin")
        words: list[str] = []
        title, labelled = "", 0
        for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
            _, label, unlabelled = _COMMENT.sub("", line).replace("=", ":").rpartition(":")
            found = [word for word in _SEPARATORS.split(unlabelled.lower()) if word]
            odd = [word for word in found if not (_HEX.fullmatch(word) or _DECIMAL.fullmatch(word))]
            if not odd:
                labelled += len(found) if label and labelled == len(words) else 0
                words += found
            elif len(words) > labelled:
                raise InputError(f"line {number} has {odd[0]!r:.40}, which is not a number")
            else:
                title = f"line {number} was taken for a title, as it has {odd[0]!r:.40}"
        return cls(words[labelled:] if len(words) - labelled == expected else words, title)

    def evident_base(self, spec: TensorSpec) -> int | None:
        """16 or 10, if the words could not be in the other."""
        decimal = _DECIMAL if spec.dtype.kind in "fc" else _WHOLE
        hex_only = (_HEX.fullmatch(word) and not decimal.fullmatch(word) for word in self.words)
        if any(hex_only):
            return 16
        too_long = spec.dtype.itemsize == 1 and any(len(word) == 3 for word in self.words)
        return 10 if too_long or not all(map(_HEX.fullmatch, self.words)) else None

    def base(self, spec: TensorSpec, neighbours: Collection[int]) -> int:
        """`neighbours` has the bases in which the same board evidently wrote other dumps."""
        if base := self.evident_base(spec):
            return base
        if len(neighbours) == 1:
            return min(neighbours)
        if {len(word) for word in self.words} == {2 * spec.dtype.itemsize}:
            raise InputError("its numbers may be hex or decimal; end its name in .hex or .dec")
        return 10

    @cached_property
    def is_prefixed(self) -> bool:
        return any("x" in word for word in self.words)

    def values(self, spec: TensorSpec, base: int) -> Array:
        if base == 16 and self._is_bytes(spec):
            return from_bytes(bytes.fromhex(self._digits), spec)
        if len(self.words) != spec.size:
            hint = f"; {self.title}" if self.title else ""
            raise InputError(f"it has {len(self.words):,} values, but {_needs(spec)}{hint}")
        for word in self.words:
            if not (_HEX if base == 16 else _DECIMAL).fullmatch(word):
                raise InputError(f"{word!r:.40} is not {'hex' if base == 16 else 'decimal'}")
            if self.is_prefixed and "x" not in word and word != "0":  # %#x prints 0 bare
                raise InputError(f"it mixes numbers that start with 0x and {word!r:.40}")
        if base == 16:
            return _from_bits([int(word, 16) for word in self.words], spec)
        numbers = [int(word) if _WHOLE.fullmatch(word) else float(word) for word in self.words]
        return from_numbers(np.array(numbers, object), spec)

    @property
    def _digits(self) -> str:
        return "".join(word.removeprefix("0x") for word in self.words)

    def _is_bytes(self, spec: TensorSpec) -> bool:
        """Whether it lists the tensor's memory, and not its values."""
        widths = {len(word.removeprefix("0x")) for word in self.words}
        is_string = max(widths, default=0) > _LONGEST_WORD
        is_listed = widths == {2} and len(self.words) == spec.nbytes
        return (is_string or is_listed) and bool(re.fullmatch("(?:[0-9a-f]{2})*+", self._digits))


def from_bytes(content: bytes, spec: TensorSpec) -> Array:
    if len(content) != spec.nbytes:
        raise InputError(f"it has {len(content):,} bytes, but {spec} takes {spec.nbytes:,}")
    stored = np.frombuffer(content, spec.dtype.newbyteorder("<"))
    return stored.astype(spec.dtype).reshape(spec.shape)


def from_numbers(numbers: Array, spec: TensorSpec) -> Array:
    """An integer may be written signed or unsigned: 255 and -1 are the same byte."""
    if numbers.size != spec.size:
        raise InputError(f"it has {numbers.size:,} values, but {_needs(spec)}")
    if numbers.dtype.kind in "SU" or (numbers.dtype.kind == "c" and spec.dtype.kind != "c"):
        raise InputError(f"it holds {numbers.dtype}, but should be {spec}")
    if spec.dtype.kind in "fc" or numbers.dtype == spec.dtype:
        with np.errstate(all="ignore"):
            return numbers.astype(spec.dtype).reshape(spec.shape)
    listed = numbers.ravel().tolist()
    for number in listed:
        if number % 1 != 0:
            raise InputError(f"it has {number}, but {spec} needs the stored integers")
    return _from_integers(list(map(int, listed)), spec)


def _from_bits(words: list[int], spec: TensorSpec) -> Array:
    """printf widens a negative byte to ffffff80. A float is written as its bits."""
    if spec.dtype.kind == "c":
        raise InputError(f"{spec} can only be read from its bytes")
    bits = 8 * spec.dtype.itemsize
    widened = range(2**32 - 2 ** (bits - 1), 2**32) if bits < 32 else range(0)
    return _from_integers([word - 2**32 * (word in widened) for word in words], spec)


def _from_integers(numbers: list[int], spec: TensorSpec) -> Array:
    count = 256**spec.dtype.itemsize
    low, high = min(numbers, default=0), max(numbers, default=0)
    if low < -count // 2 or high >= (count // 2 if low < 0 else count):
        span = " to ".join(
            f"{end}" if end.bit_length() <= 128 else "far more" for end in (low, high)
        )
        raise InputError(f"its values run from {span}, which {spec} cannot hold")
    unsigned = np.array([number % count for number in numbers], f"<u{spec.dtype.itemsize}")
    return from_bytes(unsigned.tobytes(), spec)


def _needs(spec: TensorSpec) -> str:
    return f"{spec} has {spec.size:,}"
