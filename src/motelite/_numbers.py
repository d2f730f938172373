"""The one parser of numbers in text: C arrays, typed lists, and what a board printed.

A word that is not a number raises ValueError, with a message that quotes it.
"""

import re
import sys
from collections.abc import Sequence

INTEGER = re.compile(r"[+-]?[0-9]{1,30}")
HEX = re.compile(r"[+-]?0x[0-9a-f]+|[0-9a-f]+")
DECIMAL = re.compile(
    r"""[+-]?(?:(?P<digits>[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)
    (?:e(?P<tens>[+-]?[0-9]+) | \*2\^(?P<twos>-?[0-9]{1,3}))?  # MicroPrintf writes 5 as 1.25*2^2.
    |nan|inf)""",
    re.VERBOSE,
)
# "op #3" is a name, and #DIV/0! and #N/A are a spreadsheet's errors.
COMMENT = re.compile(r"(?:(?:(?<![a-zA-Z] )|(?!#\d))#(?![A-Z/0]++[!?]|N/A)|//|```).*")
# Parentheses do not separate words, since a spreadsheet may write -5 as (5).
_WORD = re.compile(r"""[^\s,;|\[\]{}"'`]+""")
_C_CAST = re.compile(r"^(?:\([a-z][\w\s:]*\)|static_cast<[\w\s:]+>|std::byte)")
_C_INTEGER = re.compile(r"([-+]?)\s*+(0x[0-9a-f]{1,16}|0b[01]{1,64}|[0-9]{1,23})[ul]{0,3}")


def split_words(text: str) -> list[str]:
    """The words between separators, in lower case. Equal words share their memory."""
    return [sys.intern(word[0]) for word in _WORD.finditer(text.lower().replace("\u2212", "-"))]


def is_number(word: str) -> bool:
    return bool(HEX.fullmatch(word) or DECIMAL.fullmatch(word))


def parse_number(word: str) -> int | float:
    """A decimal number."""
    if INTEGER.fullmatch(word):
        return int(word)
    if not DECIMAL.fullmatch(word):
        raise ValueError(f"{word!r:.40} is not a decimal number")
    mantissa, _, twos = word.partition("*2^")
    if (mantissa.lstrip("-"), twos) == ("1.0", "-127"):  # MicroPrintf writes zero this way.
        return 0.0
    return float(mantissa) * 2.0 ** int(twos or 0)


def parse_hex(words: Sequence[str], bits: int) -> list[int]:
    """Hex numbers of a type with so many bits. printf widens a negative byte to ffffff80."""
    is_prefixed = any("x" in word for word in words)
    for word in words:
        if not HEX.fullmatch(word):
            raise ValueError(f"{word!r:.40} is not a hex number")
        if is_prefixed and "x" not in word and word != "0":  # %#x prints zero with no prefix.
            raise ValueError(f"it mixes numbers that start with 0x and {word!r:.40}")
    widened = range(2**32 - 2 ** (bits - 1), 2**32) if bits < 32 else range(0)
    numbers = (int(word, 16) for word in words)
    return [number - 2**32 if number in widened else number for number in numbers]


def parse_c_number(item: str) -> int | float:
    """A C literal, which may have a cast, a suffix and digit separators. 010 is octal."""
    literal = _C_CAST.sub("", item.strip().lower()).strip("() \t\n").replace("'", "")
    if match := _C_INTEGER.fullmatch(literal):
        sign, digits = match.groups()
        return int(sign + digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    return parse_number(literal.rstrip("fl"))
