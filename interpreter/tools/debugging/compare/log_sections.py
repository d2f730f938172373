"""Which lines of a log are which tensor's values. docs/mismatch.md has the rules."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from motelite._numbers import DECIMAL
from motelite.interpreter.tools.debugging.compare.differences import Checksum
from motelite.interpreter.tools.debugging.compare.dump_names import LayerNames
from motelite.interpreter.tools.debugging.compare.dump_values import Listing
from motelite.interpreter.tools.debugging.compare.log_lines import MAX_LABEL_LENGTH, Line
from motelite.schema.errors import InputError
from motelite.schema.tensor import TensorSpec

# This fits an address, gdb's $1, y[3] or "row 3". Other labels may be remarks, like "time: 3".
_PLACE = re.compile(
    r"(?:0x)?[0-9a-f]*\d[0-9a-f]*(?: <.*>)?|\$\d+|[^\[\]]*(?:\[[\d, ]+\])+|[a-z ]+\d+", re.I
)
_INDEX = re.compile(r"(?:[^\[\]]*\[ *)?(\d{1,9}) *\]?")
_NUMBERED = re.compile(r"\W*(?:tensor|op|operator|node|layer)\W*\d", re.IGNORECASE)
_DESCRIBING = re.compile(r"[\s,:](?:size|shape|dims|scale|zp|zero.?point)$", re.IGNORECASE)
_NUMBER_FIRST = re.compile(r"[^\w\s:=]{0,3}\d[^:=]*$")
_CHECKSUM = re.compile(r"(?:(.*)[\s:=,(])?crc-?32[\s:=]+(?:0x)?([0-9a-f]{1,8})\)?", re.IGNORECASE)
_EMPTY_CELL = re.compile(r"(?:^|[,;]) ?[,;] ?[-\d]")
_MAX_REMARKS = 100_000  # A heading may have this many lines besides those of the values.


class Section:
    """What a log says of one tensor.

    A board that loops prints it many times. Only one printing is in memory at a time, and all of
    them must agree. An error is kept until the tensor is asked for.
    """

    def __init__(self, spec: TensorSpec) -> None:
        self.spec, self.count = spec, 0
        self.has_numbers = False
        self._lines: list[Line] = []
        self._found: dict[type, tuple[int, Listing | Checksum]] = {}  # Each has its line number.
        self._error = self._damage = ""

    def add(self, line: Line) -> None:
        if len(self._lines) < _MAX_REMARKS + self.spec.nbytes:
            self._lines.append(line)
        elif line.has_values:
            self._error = f"line {line.number} is far past the end of {self.spec}; shorten the log"

    def end_printing(self) -> None:
        lines, self._lines = self._lines, []
        has_numbers = any(x.has_values or x.is_garbled or _checksum_in(x) for x in lines)
        self.has_numbers |= bool(self._error) or has_numbers
        if self._error or not has_numbers:
            return
        self.count += sum(len(line.words) for line in lines)
        try:
            for line in lines:
                if checksum := _checksum_in(line):
                    self._keep(line.number, Checksum(int(checksum[2], 16)))
            self._keep(lines[0].number, _all_values(lines, self.spec) or self._start(lines))
        except InputError as error:
            self._error = str(error)

    def content(self) -> Listing | Checksum:
        """The tensor's values; failing that, its checksum, or else its first values."""
        self.end_printing()
        _, listing = self._found.get(Listing, (0, None))
        if self._error:
            raise InputError(self._error)
        if isinstance(listing, Listing) and listing.fills(self.spec):
            return listing
        if Checksum in self._found:
            return self._found[Checksum][1]
        if self._damage or listing is None:
            raise InputError(self._damage or "it has no numbers")
        return listing

    def _start(self, lines: Sequence[Line]) -> Listing | None:
        try:
            return _first_values(lines, self.spec)
        except InputError as error:  # Another printing may be whole.
            self._damage = self._damage or str(error)
            return None

    def _keep(self, number: int, new: Listing | Checksum | None) -> None:
        if new is None:
            return
        first, old = self._found.setdefault(type(new), (number, new))
        agrees = old == new
        if isinstance(old, Listing) and isinstance(new, Listing) and not agrees:
            short, long = sorted((old, new), key=lambda each: len(each.words))
            kept = short.words[:-1]  # The log may have been cut within the last number.
            agrees = not short.fills(self.spec) and kept == long.words[: len(kept)]
            agrees &= len(short.words) < len(long.words)
            self._found[Listing] = first, long
        if not agrees:
            raise InputError(f"lines {first} and {number} give it differently; keep only one run")


def sections(
    lines: Iterable[Line], names: LayerNames, specs: Mapping[int, TensorSpec]
) -> tuple[dict[int, Section], list[str]]:
    """The sections by tensor, and the other headings that look like some layer's."""
    found: dict[int, Section] = {}
    unknown: dict[str, int] = {}  # This counts the values under each heading that names no layer.
    tensor, has_begun, other = None, False, ""
    for line in lines:
        checksum = _checksum_in(line)
        title = (checksum[1] or "") if checksum else line.label if line.has_values else line.text
        heading = names.heading(title[:MAX_LABEL_LENGTH])
        if heading is not None:
            if _DESCRIBING.search(line.label):
                line = replace(line, words=())  # Its numbers are not values.
            if tensor is not None and (heading != tensor or not line.has_values):
                found[tensor].end_printing()  # A heading may also label each of its lines.
            if heading not in found:
                found[heading] = Section(specs[heading])
            tensor, has_begun = heading, False
            if _index(line) is None or _NUMBERED.match(line.label):
                line = replace(line, label="")  # Only an element's, as in `output[3] = 5`, stays.
        elif tensor is not None:
            # A heading of something else, such as an op's weights, ends the section.
            is_title = has_begun and not line.words and not _PLACE.fullmatch(line.label)
            if is_title or _NUMBERED.match(line.label):
                found[tensor].end_printing()
                tensor = None
        if tensor is not None and (heading is None or line.has_values or checksum):
            found[tensor].add(line)
            has_begun |= line.has_values
        elif tensor is None and len(unknown) < _MAX_REMARKS:
            if (
                not line.has_values
                or (line.label and not _PLACE.fullmatch(line.label))
                or _NUMBERED.match(line.label)
            ):
                unknown[other := line.label or line.text] = 0
            unknown[other] = unknown.get(other, 0) + (len(line.words) if line.has_values else 0)
    if tensor is not None:
        found[tensor].end_printing()
    sizes = {specs[tensor].size for tensor in names.activations} - {0, 1, 2}
    skipped = [
        heading
        for heading, count in unknown.items()
        if (count in sizes or (count > 2 and _NUMBERED.match(heading)))
        and not names.is_parameter(heading)
    ]
    return {tensor: each for tensor, each in found.items() if each.has_numbers}, skipped


def _checksum_in(line: Line) -> re.Match[str] | None:
    return _CHECKSUM.fullmatch(line.text) if len(line.text) <= MAX_LABEL_LENGTH else None


def _is_unlabelled(line: Line) -> bool:
    return not line.label or bool(_PLACE.fullmatch(line.label))


def _kind(line: Line) -> tuple[str, str]:
    label = re.sub(r"(?:0x)?[0-9a-f]*\d[0-9a-f]*+|<.*", "", line.label[-100:].lower())
    return line.tag, line.label if line.label.startswith("$") else label


def _blocks(lines: Iterable[Line]) -> list[list[Line]]:
    """Lines of values that follow one another and are labelled alike."""
    blocks: list[list[Line]] = []
    before = None
    for line in lines:
        if line.has_values and not _checksum_in(line):
            if before and _kind(before) == _kind(line) and _index(line) != 0:
                blocks[-1].append(line)
            else:
                blocks.append([line])
            before = line
        else:
            if before and line.is_cut and not line.words:
                blocks[-1][-1] = replace(before, is_cut=True)
            before = None
    return blocks


def _index(line: Line) -> int | None:
    match = _INDEX.fullmatch(line.label) if len(line.words) == 1 else None
    return int(match[1]) if match and not re.fullmatch("0[0-9]{3,}", line.label) else None


def _listing(block: Sequence[Line], spec: TensorSpec) -> Listing:
    """The values up to any "...", without a column that only counts the rows."""
    rows = block[: len(list(takewhile(lambda line: not line.is_cut, block))) + 1]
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


def _all_values(lines: Sequence[Line], spec: TensorSpec) -> Listing | None:
    """Tries the unlabelled lines, then one block or line that may be repeated, then all."""
    blocks = _blocks(lines)
    likely = [line for block in _likeliest(blocks) for line in block]
    if (listing := _listing(likely, spec)).fills(spec):
        return listing
    is_repeated = spec.size > 1 and all(len(line.words) == spec.size for line in likely)
    for parts in (_likeliest(blocks), blocks, [[line] for line in likely if is_repeated]):
        listings = {part[0].number: _listing(part, spec) for part in parts}
        whole = {at: each for at, each in listings.items() if each.fills(spec)}
        for at, each in whole.items():
            if each != whole[first := next(iter(whole))]:
                raise InputError(f"lines {first} and {at} give it differently; keep only one run")
        if whole:
            return next(iter(whole.values()))
    # Labelled lines count too, but not one such as "time: 3" after the others.
    last = likely[-1].number if likely else 0
    labelled = [
        line for block in blocks for line in block if line.number <= last or len(line.words) > 1
    ]
    reread = [replace(line, words=line.regrouped) for line in likely]
    for part in (labelled, reread):
        if (listing := _listing(part, spec)).fills(spec):
            return listing
    # Each row may have an index, a value and some words, such as a class's name.
    numbers = (list(filter(DECIMAL.fullmatch, line.words)) for line in lines)
    rows = [row for row in numbers if len(row) == 2]
    is_table = len(rows) == spec.size > 1 and _counts([index for index, _ in rows])
    return Listing([value for _, value in rows]) if is_table else None


def _likeliest(blocks: list[list[Line]]) -> list[list[Line]]:
    return [block for block in blocks if all(map(_is_unlabelled, block))] or blocks


def _first_values(lines: Sequence[Line], spec: TensorSpec) -> Listing | None:
    """The first values, unless one before the last may have been lost."""
    blocks = _blocks(lines)
    chosen = _likeliest(blocks)
    start = chosen[0][0].number if chosen else 0
    for line in lines:
        is_lost_row = line.non_number and line.number < start and _NUMBER_FIRST.match(line.text)
        if line.is_garbled or is_lost_row:
            raise InputError(f"line {line.number} has {line.non_number!r:.40}, not a number")
        if line.has_values and _EMPTY_CELL.search(line.text):
            raise InputError(f"line {line.number} has an empty cell")
    if not chosen:
        return None
    block, listing = chosen[0], _listing(chosen[0], spec)
    is_clear = _is_unlabelled(block[0]) or len(listing.words) > 1
    is_clear &= all(len(line.regrouped) == len(line.words) for line in block)
    longer = [each for each in blocks if len(_listing(each, spec).words) > len(listing.words)]
    other = next((each for each in chosen + longer if _listing(each, spec) != listing), None)
    if other or not is_clear:
        count = sum(len(line.words) for each in chosen for line in each)
        cause = f"it has {count:,} values, but {spec} has {spec.size:,}"
        if other:
            cause += f"; those from line {other[0].number} may go on from those at line "
            cause += f"{block[0].number}, or be something else"
        raise InputError(cause)
    indices = [str(_index(line)) for line in block]
    if "None" not in indices and not (_counts(indices) and indices[0] == "0"):
        raise InputError(f"it has only some values, and from line {block[0].number} not the first")
    return listing
