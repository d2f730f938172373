"""The lines of a saved serial log, without what monitors, loggers and debuggers add to them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from motelite._numbers import COMMENT, DECIMAL, is_number, split_words
from motelite.schema.c_source import c_unescape
from motelite.schema.errors import InputError

_TERMINAL_CODES = re.compile(r"[\x1b\u241b]\[[0-9;?]*+[A-Za-z]|[\0-\x08\x0e-\x1f\x7f]")
_PREFIX = re.compile(
    r"""\s*+(?:
      \[(?=[^\[\]]*?\d:\d\d)[^\[\]]*+\]                      # a time in brackets
    | (?:\d++[-/.]\d++[-/.]\d++[ T_])? \d++:\d\d:\d\d(?:[.,:]\d++)*+
      (?:\s[AP]M)? (?:\s?(?:->|[-:>|](?=\s)))?               # a time, and perhaps a date
    | \[\s*+\d[\d.]*+\s*+\](?=\s*+(?:[^\s\[\],;]|\[[A-Z]))   # seconds or ticks since boot
    | \[(?:[A-Z]|(?=[^\[\]]*?[g-wyzG-WYZ:])[^\[\]]++)\](?=\s*+[^\s\],])  # a level, a source file
    | \d\d?>(?=\s|$)                                         # RTT's terminal
    | (?P<logger>[EWIDV]\s\([\d:.]++\)|<[a-z]++>) \s[^\s:]++: # ESP-IDF's or Zephyr's level and tag
    | \w++:~\$                                               # a shell's prompt
    )""",
    re.VERBOSE,
)
_PAIR = re.compile(r"[\s,;|]*+[^\s:=][^:=]*+[:=]\s*+([^\s,;|:=]++)")
_MEMORY_ROW = re.compile(
    r"""\s*+(?:(?:0x)?[0-9a-f]{4,16}:\s|(?:0x)?[0-9a-f]{8}\s{2,3})?
    (?P<bytes>(?:(?:[0-9a-f]{2})++\s{1,2}){1,64})""",
    re.VERBOSE | re.IGNORECASE,
)
_GDB_MEMORY = re.compile(r"\s*0x[0-9a-f]++(?: <.*>)?:((?:\s++0x(?:[0-9a-f]{2}){1,8}+)++)\s*")
_GDB_VALUE = re.compile(r"\s*\$\d+ = ")
# An unclosed string matches too. If it failed, scanning would take quadratic time.
_GDB_ITEM = re.compile(
    r"""(?:"(?P<string>(?:[^"\\]|\\.)*+)"? | '(?P<character>[^'\\]|\\.\d{0,2})'
    | (?P<word>[-+\w]++(?:\.[-+\w]++)?) (?:\s'(?:[^'\\]|\\.\d{0,2})')?)
    (?:\s<repeats\s(?P<repeats>\d{1,9})\stimes>)?""",
    re.VERBOSE,
)
MAX_LABEL_LENGTH = 1000
_MAX_REPEATED = 1 << 22  # gdb's <repeats N times> may stand for this many values in one file.


@dataclass(frozen=True, slots=True)
class Line:
    """`label` is all up to the last `:` or `=`, and `words` are what follows it, in lower case."""

    number: int
    label: str
    words: Sequence[str]
    text: str = ""
    non_number: str = ""  # This is the first word that is not a number.
    tag: str = ""  # It names the logger's module.
    is_memory: bool = False  # The words are bytes in memory order, whatever the tensor's type.
    is_cut: bool = False  # "..." follows the words.

    @property
    def has_values(self) -> bool:
        return bool(self.words) and not self.non_number

    @property
    def is_garbled(self) -> bool:
        """Whether it was probably a line of values, before noise or a message broke into it."""
        numbers = sum(bool(DECIMAL.fullmatch(word)) for word in self.words)
        return bool(self.non_number) and 2 * numbers > len(self.words)

    @property
    def regrouped(self) -> Sequence[str]:
        """The values, if the line is like `cat: 3, dog: 5`, or like `0,5;1,25`."""
        cells = re.findall(r'[^\s;"]+', self.text.replace('","', " ").replace(",", "."))
        if re.search('[;\t"]', self.text) and all(map(DECIMAL.fullmatch, cells)):
            return cells
        words, at = [], 0
        while pair := _PAIR.match(self.text, at):
            words.append(pair[1].lower())
            at = pair.end()
        is_whole = not self.text[at:].strip(" ,;|") and all(map(is_number, words))
        return words if is_whole and words else self.words


def log_lines(text: Iterable[str]) -> Iterator[Line]:
    """The lines that are not blank, one at a time."""
    budget, was_memory = _MAX_REPEATED, False
    wrapped = ""  # This is the label of a gdb value that goes on in the next line.
    for number, written in enumerate(text, 1):
        clean, at, tag = _TERMINAL_CODES.sub("", written.rstrip("\n")), 0, ""
        while prefix := _PREFIX.match(clean, at):
            at, tag = prefix.end(), prefix[0].split()[-1] if prefix["logger"] else tag
        bare = clean[at:]
        if memory := _memory_row(bare):
            line = Line(number, "", memory, tag=tag, is_memory=True)
        elif was_memory and re.fullmatch("[0-9a-f]{8}", bare):
            continue  # hexdump ends with the length.
        elif (value := _GDB_VALUE.match(bare)) or wrapped:
            label, start = (value[0].strip(" ="), value.end()) if value else (wrapped, 0)
            line = _gdb_line(number, label, bare[start:].strip(), budget)
            wrapped = label if bare.rstrip().endswith(",") else ""
            budget -= max(0, len(line.words) - len(bare))
        else:
            line = _text_line(number, COMMENT.sub("", bare).strip(), tag)
        was_memory = line.is_memory
        if line.words or line.label:
            yield line


def _text_line(number: int, text: str, tag: str) -> Line:
    start = max(text.rfind(":"), text.rfind("=")) + 1
    listed, ellipsis, _ = text[start:].partition("...")
    is_cut = bool(ellipsis) or listed.endswith((" -", ",-"))  # The capture stopped after a sign.
    words = split_words(listed.removesuffix("-") if is_cut else listed)
    non_number = next((word for word in dict.fromkeys(words) if not is_number(word)), "")
    label = text[:start].strip(" \t:=")[:MAX_LABEL_LENGTH]
    return Line(number, label, words, text, non_number, tag, is_cut=is_cut)


def _memory_row(line: str) -> list[str]:
    """The bytes of a row of gdb's, or of xxd and its like, which repeat them as characters."""
    if (words := _GDB_MEMORY.fullmatch(line)) and ":\t" in line:
        content = b"".join(bytes.fromhex(word[2:])[::-1] for word in words[1].split())
        return content.hex(" ").split()
    row = _MEMORY_ROW.match(line)
    groups = list(re.finditer(r"\S+", row["bytes"])) if row else []
    while row and groups:  # The characters may start like one more group.
        content = bytes.fromhex("".join(group[0] for group in groups))
        shown = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in content).replace(" ", "")
        rest = line[row.start("bytes") + groups.pop().end() :]
        is_xxd = ":" in row[0] and rest.startswith("  ") and rest.replace(" ", "") == shown
        if is_xxd or rest.replace(" ", "") in (f"|{shown}|", f"|{shown}"):
            return content.hex(" ").split()
    return []


def _gdb_line(number: int, label: str, value: str, budget: int) -> Line:
    """gdb prints an array of bytes as strings, and shortens runs of one value."""
    words: list[str] = []
    is_text = value.startswith(('"', "'"))
    for item in _GDB_ITEM.finditer(value):
        if item["word"]:
            found = [item["word"].lower()]
        else:
            literal = c_unescape((item["string"] or item["character"] or "").replace(r"\e", "\x1b"))
            found = [f"{ord(each):02x}" if ord(each) < 256 else each for each in literal]
        if len(words) + len(found) * int(item["repeats"] or 1) > budget + len(value):
            raise InputError(f"line {number} repeats a value too many times")
        words += found * int(item["repeats"] or 1)
    non_number = next((word for word in dict.fromkeys(words) if not is_number(word)), "")
    return Line(number, label, words, non_number=non_number, is_memory=is_text)
