"""Which lines of a log are which tensor's values. docs/formats.md has the rules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeVar

from motelite.interpreter.tools.debugging.compare.dump_names import LayerNames
from motelite.interpreter.tools.debugging.compare.dump_values import Listing
from motelite.interpreter.tools.debugging.compare.glimpses import Checksum
from motelite.interpreter.tools.debugging.compare.log_lines import DECIMAL, Line
from motelite.schema.errors import InputError
from motelite.schema.tensor import TensorSpec

# An address, gdb's $1, y[3] or "row 3". Any other label may be a remark's, as in "time: 3".
_PLACE = re.compile(
    r"(?:0x)?[0-9a-f]*\d[0-9a-f]*(?: <.*>)?|\$\d+|[^\[\]]*(?:\[[\d, ]+\])+|[a-z ]+\d+", re.I
)
_INDEX = re.compile(r"(?:[^\[\]]*\[ *)?(\d{1,9}) *\]?")
_NUMBERED = re.compile(r"\W*(?:tensor|op|operator|node|layer)\W*\d", re.IGNORECASE)
_DESCRIBING = re.compile(r"\b(?:size|shape|dims|scale|zp|zero.?point)$", re.IGNORECASE)
_NUMBER_FIRST = re.compile(r"[^\w\s:=]{0,3}\d[^:=]*$")
_CHECKSUM = re.compile(r"(?:(.*)[\s:=,(])?crc-?32[\s:=]+(?:0x)?([0-9a-f]{1,8})\)?", re.IGNORECASE)
_EMPTY_CELL = re.compile(r"(?:^|[,;]) ?[,;] ?[-\d]")
_LONGEST_LABEL = 1000
_Shown = TypeVar("_Shown", Listing, Checksum)


@dataclass(frozen=True)
class Section:
    """The lines under each of one tensor's headings. A board that loops prints it many times."""

    printings: Sequence[Sequence[Line]]

    def content(self, spec: TensorSpec) -> Listing | Checksum:
        """The tensor's values; failing that, its checksum, or else its first values."""
        wholes = {lines[0].number: _whole(lines, spec) for lines in self.printings if lines}
        checksums = {
            line.number: Checksum(int(found[2], 16))
            for lines in self.printings
            for line in lines
            if (found := _checksum_in(line))
        }
        if found_once := _the_one(wholes) or _the_one(checksums):
            return found_once
        starts = {lines[0].number: _first_values(lines, spec) for lines in self.printings if lines}
        if start := _the_one(starts):
            return start
        raise InputError("it has no numbers")

    @property
    def is_one_number(self) -> bool:
        return sum(len(line.words) for lines in self.printings for line in lines) == 1


def sections(lines: Iterable[Line], names: LayerNames) -> dict[int, Section]:
    """By tensor. What stands before the first heading is left out."""
    found: dict[int, list[list[Line]]] = defaultdict(list)
    tensor, has_begun = None, False
    for line in lines:
        checksum = _checksum_in(line)
        if _NUMBERED.match(line.label) and _DESCRIBING.search(line.label):
            line = replace(line, words=())  # a heading, but its numbers are not values
        title = (checksum[1] or "") if checksum else line.label if line.has_values else line.text
        heading = names.heading(f"line {line.number}", title[:_LONGEST_LABEL])
        if heading is not None:
            if heading != tensor or not line.has_values:  # it may label each of its lines
                found[heading].append([])
            tensor, has_begun = heading, False
            line = line if _is_element(line) else replace(line, label="")
        elif _ends_section(line, has_begun):
            tensor = None
        if tensor is not None and (heading is None or line.has_values or checksum):
            found[tensor][-1].append(line)
            has_begun |= line.has_values
    printed = {tensor: list(filter(_has_numbers, own)) for tensor, own in found.items()}
    return {tensor: Section(own) for tensor, own in printed.items() if own}


def _has_numbers(lines: Sequence[Line]) -> bool:
    return any(line.has_values or line.is_garbled or _checksum_in(line) for line in lines)


def _is_element(line: Line) -> bool:
    """As `output[3] = 5` is, and `tensor[3]: 5` is not."""
    return _index(line) is not None and not _NUMBERED.match(line.label)


def _ends_section(line: Line, has_begun: bool) -> bool:
    """A heading of something else, such as an op's weights."""
    if _NUMBERED.match(line.label):
        return True
    return has_begun and not line.words and not _PLACE.fullmatch(line.label)


def _checksum_in(line: Line) -> re.Match[str] | None:
    return _CHECKSUM.fullmatch(line.text) if len(line.text) <= _LONGEST_LABEL else None


def _is_plain(line: Line) -> bool:
    return not line.label or bool(_PLACE.fullmatch(line.label[-_LONGEST_LABEL:]))


def _kind(line: Line) -> tuple[str, str]:
    label = re.sub(r"(?:0x)?[0-9a-f]*\d[0-9a-f]*+|<.*", "", line.label[-100:].lower())
    return line.tag, line.label if line.label.startswith("$") else label


def _runs(lines: Iterable[Line]) -> list[list[Line]]:
    """Lines of values that follow one another and are labelled alike."""
    runs: list[list[Line]] = []
    before = None
    for line in lines:
        if line.has_values and not _checksum_in(line):
            if before and _kind(before) == _kind(line) and _index(line) != 0:
                runs[-1].append(line)
            else:
                runs.append([line])
            before = line
        else:
            if before and line.is_cut and not line.words:
                runs[-1][-1] = replace(before, is_cut=True)
            before = None
    return runs


def _index(line: Line) -> int | None:
    match = _INDEX.fullmatch(line.label[-_LONGEST_LABEL:]) if len(line.words) == 1 else None
    return int(match[1]) if match and not re.fullmatch("0[0-9]{3,}", line.label) else None


def _listing(run: Sequence[Line], spec: TensorSpec) -> Listing:
    """Up to any "...", and without a first column that only counts."""
    rows = run[: len(list(takewhile(lambda line: not line.is_cut, run))) + 1]
    words = [word for line in rows for word in line.words]
    is_memory = bool(rows) and all(line.is_memory for line in rows)
    is_paired = not is_memory and all(len(line.words) == 2 for line in rows)
    if is_paired and _counts(words[::2]):
        if len(rows) > 1 and len(words) == spec.size:
            raise InputError(
                f"from line {rows[0].number} it may be {len(rows):,} rows of index and value, or "
                f"all {spec.size:,} values; print them as y[0] = 5, or one on each line"
            )
        if len(rows) > 1 or spec.size == 1:
            words = words[1::2]
    elif is_paired and len(rows) == spec.size > 1 and _counts(words[1::2]):
        words = words[::2]
    return Listing(words, is_memory)


def _counts(words: Sequence[str]) -> bool:
    whole = [word.removesuffix(".0") for word in words]
    return any(whole == [str(at + first) for at in range(len(words))] for first in (0, 1))


def _whole(lines: Sequence[Line], spec: TensorSpec) -> Listing | None:
    """All the likely lines, or else one run or line, which may be repeated, or else all lines."""
    runs = _runs(lines)
    likely = [line for run in _likeliest(runs) for line in run]
    if (listing := _listing(likely, spec)).fills(spec):
        return listing
    is_repeated = spec.size > 1 and all(len(line.words) == spec.size for line in likely)
    for parts in (_likeliest(runs), runs, [[line] for line in likely if is_repeated]):
        listings = {part[0].number: _listing(part, spec) for part in parts}
        if found := _the_one({at: each for at, each in listings.items() if each.fills(spec)}):
            return found
    # Labelled lines count too, but not one such as "time: 3" after the others.
    last = likely[-1].number if likely else 0
    labelled = [line for run in runs for line in run if line.number <= last or len(line.words) > 1]
    reread = [replace(line, words=line.other_reading) for line in likely]
    readings = (_listing(part, spec) for part in (labelled, reread))
    return next((each for each in readings if each.fills(spec)), _beside_remarks(lines, spec))


def _likeliest(runs: list[list[Line]]) -> list[list[Line]]:
    return [run for run in runs if all(map(_is_plain, run))] or runs


def _beside_remarks(lines: Sequence[Line], spec: TensorSpec) -> Listing | None:
    """Rows of an index, a value and some words, such as a class's name."""
    numbers = (list(filter(DECIMAL.fullmatch, line.words)) for line in lines)
    rows = [row for row in numbers if len(row) == 2]
    is_table = len(rows) == spec.size > 1 and _counts([index for index, _ in rows])
    return Listing([value for _, value in rows]) if is_table else None


def _first_values(lines: Sequence[Line], spec: TensorSpec) -> Listing | None:
    """Only if no value can have been lost before the last one."""
    runs = _runs(lines)
    chosen = _likeliest(runs)
    start = chosen[0][0].number if chosen else 0
    for line in lines:
        is_lost_row = line.odd and line.number < start and _NUMBER_FIRST.match(line.text)
        if line.is_garbled or is_lost_row:
            raise InputError(f"line {line.number} has {line.odd!r:.40}, which is not a number")
        if line.has_values and _EMPTY_CELL.search(line.text):
            raise InputError(f"line {line.number} has an empty cell")
    if not chosen:
        return None
    run, listing = chosen[0], _listing(chosen[0], spec)
    is_clear = _is_plain(run[0]) or len(listing.words) > 1
    is_clear &= all(len(line.other_reading) == len(line.words) for line in run)
    longer = [each for each in runs if len(_listing(each, spec).words) > len(listing.words)]
    other = next((each for each in chosen + longer if _listing(each, spec) != listing), None)
    if other or not is_clear:
        count = sum(len(line.words) for each in chosen for line in each)
        cause = f"it has {count:,} values, but {spec} has {spec.size:,}"
        if other:
            cause += f"; those from line {other[0].number} may go on from those at line "
            cause += f"{run[0].number}, or be something else"
        raise InputError(cause)
    indices = [str(_index(line)) for line in run]
    if "None" not in indices and not (_counts(indices) and indices[0] == "0"):
        raise InputError(f"it has only some values, and from line {run[0].number} not the first")
    return listing


def _the_one(by_line: Mapping[int, _Shown | None]) -> _Shown | None:
    """What a log says of a tensor, however often it says so."""
    given = {number: each for number, each in by_line.items() if each}
    first = next(iter(given), 0)
    for number, each in given.items():
        if each != given[first]:
            raise InputError(f"lines {first} and {number} give it differently; keep only one run")
    return given.get(first)
