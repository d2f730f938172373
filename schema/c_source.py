"""The arrays that a C or C++ file defines, found without a compiler."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TextIO

from motelite._frozen import frozen
from motelite._numbers import parse_c_number

# Unclosed comments and strings match too. If they failed, scanning would be quadratic.
_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | "(?P<string>(?:[^"\\\n]|\\.)*+)"?
    | '(?<!\w')(?P<character>[^'\\\n]|\\[^\n]\w{0,2})'
    | ,(?P<run>(?:\s{0,80}+-?\w{1,4}+,){8,4096}+)""",
    re.VERBOSE | re.DOTALL,
)
_BLOCK = 1 << 20  # This many characters are read at a time.
_MARGIN = 16  # A token that ends this near the end of a block may be cut short.
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]+|[0-7]{1,3}|.)|[^\0-\x7f]", re.DOTALL)
_NAMED_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_NO_BYTE = chr(256)
_INITIALIZER = re.compile(
    r"""\{(?:\s*+\{){0,4}+
      (?P<items>[^{};]*+(?!\{) (?:\}[\s}]*+,(?:\s*+\{){1,5}+[^{};]*+)*+)  # then further rows
      (?P<closed>\})?
    | =\s*+(?P<strings>(?:"\d+"\s*+)++)""",
    re.VERBOSE,
)
_DIRECTIVE = re.compile(r"\#(?!\s*pragma)[^\n]*")
# These are directives and attributes.
_DECORATION = re.compile(r"\#[^\n]*|\[\[[^\[\]]*\]\]|(?:\b\w++\s*+)?\([^()]*\)")
_DECLARATORS = (
    re.compile(r"\b(?P<name>\w++)\s*+(?:\[(?P<length>[^\[\]]*)\]\s*+|\[[^=]*\])[\w\s]*+=?\s*$"),
    re.compile(
        r"""\b(?!template\b)\w++\s*+<[^<>,]*(?:,(?P<length>[^<>]*))?>
        [\w\s]*?\b(?P<name>\w++)[A-Z_\s]*+=?\s*$""",
        re.VERBOSE,
    ),
)
_DECLARATION_CHARACTERS = 400
_ATTRIBUTE_DEPTH = 5
_CONSTANT = re.compile(
    r"""\#\s*+define\s++(\w++)[ \t(]++(\w++)[ \t)]*+$
    | \b(\w++)\s*+=\s*+(\w++)\s*+;""",
    re.VERBOSE | re.MULTILINE,
)
_LENGTH_SUFFIXES = ("_len", "_length", "_size")


@frozen()
class CArray:
    name: str
    type: str  # These are the words before the name.
    length: str  # It is declared as a number, a constant's name or nothing.
    declaration: str  # This includes its attributes.
    items: str  # This is the text between the braces, with rows joined.
    string: str | None  # It takes the place of items, with a character for each byte.
    is_closed: bool


class CSource:
    """A file's `code`, without comments, and with each character literal as its number.

    `shorten` may replace each long run of small items, so that a huge file is never in memory.
    """

    def __init__(self, file: TextIO, shorten: Callable[[str], str] = str) -> None:
        self._strings: list[str] = []  # In the code, each is its index here.
        self._shorten = shorten
        self.code = "".join(self._simplified(file))

    def arrays(self) -> Iterator[CArray]:
        previous_end = 0
        for initializer in _INITIALIZER.finditer(self.code):
            start = max(previous_end, initializer.start() - _DECLARATION_CHARACTERS)
            previous_end = initializer.end()
            statement = re.split("[;{}]", self.code[start : initializer.start()])[-1]
            bare = statement
            for _ in range(_ATTRIBUTE_DEPTH):  # Nested parentheses take one pass for each level.
                bare = _DECORATION.sub(" ", bare)
            if declarator := next(filter(None, (f.search(bare) for f in _DECLARATORS)), None):
                literals = re.findall(r"\d+", initializer["strings"] or "")
                yield CArray(
                    name=declarator["name"],
                    type=bare[: declarator.start("name")],
                    length=(declarator["length"] or "").strip(),
                    declaration=_DIRECTIVE.sub("", statement),
                    items=(initializer["items"] or "").replace("{", "").replace("}", ""),
                    string="".join(self._strings[int(at)] for at in literals) if literals else None,
                    is_closed=bool(initializer["closed"] or literals),
                )

    def stated_lengths(self, array: CArray) -> Iterator[float]:
        """The declared size, and a constant such as xxd's `NAME_len`."""
        for stated in (array.length, *(array.name + suffix for suffix in _LENGTH_SUFFIXES)):
            with suppress(ValueError):
                yield parse_c_number(self._constants.get(stated, stated))

    @functools.cached_property
    def _constants(self) -> dict[str, str]:
        return {m[1] or m[3]: m[2] or m[4] for m in _CONSTANT.finditer(self.code)}

    def _simplified(self, file: TextIO) -> Iterator[str]:
        text, is_last = "", False
        while not is_last:
            block = file.read(max(_BLOCK, len(text)))
            is_last = not block
            text = (text + block).replace("\\\n", "")
            done, end = 0, len(text) if is_last else max(0, len(text) - _MARGIN)
            for token in _TOKEN.finditer(text):
                if token.end() > end:
                    end = min(end, token.start())
                    break
                yield text[done : token.start()] + self._replacement(token)
                done = token.end()
            yield text[done:end]
            text = text[end:]

    def _replacement(self, token: re.Match[str]) -> str:
        if token["run"] is not None:
            return f",{self._shorten(token['run'][:-1])},"
        if token["string"] is not None:
            self._strings.append(c_unescape(token["string"]))
            return f'"{len(self._strings) - 1}"'
        if token["character"] is not None:
            character = c_unescape(token["character"])
            return str(ord(character)) if len(character) == 1 else "?"
        return " "


def c_items(listing: str) -> list[str]:
    """The items between the commas. A trailing comma is allowed."""
    return listing.strip().removesuffix(",").split(",") if listing.strip() else []


def c_unescape(literal: str) -> str:
    """A character for each byte. Whatever is no byte becomes a character above 255."""
    return _ESCAPE.sub(_escaped, literal)


def _escaped(match: re.Match[str]) -> str:
    escape = match[1]
    if escape is None:  # Its bytes would depend on the compiler.
        return _NO_BYTE
    if escape[0] == "x" and escape != "x":
        return chr(min(int(escape[1:], 16), ord(_NO_BYTE)))
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    return _NAMED_ESCAPES.get(escape, escape)
