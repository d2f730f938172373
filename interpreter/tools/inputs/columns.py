"""What the columns of a table are for: readings, the time, or the truth about each row."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from motelite.interpreter.tools.inputs.tables import TextRow, TextTable, as_number, is_number
from motelite.schema.errors import InputError

# What a column or an array of true answers is usually called, likeliest first.
LABEL_WORDS = ("label", "labels", "class", "target", "targets", "category", "y")
_NUMBERED_LABEL = re.compile(rf"({'|'.join(LABEL_WORDS)})[ _]?\d+")
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "micros", "microseconds"), 1e-6),
    "ns": 1e-9,
}
_TIME_WORDS = "t|ts|time|stamp|date|elapsed|epoch|unix|utc|uptime|ticks?"
_TIME_TITLE = re.compile(rf"(?:(?:{_TIME_WORDS}|{'|'.join(_SECONDS_IN)})[\W_]*)+")
_CLOCK = re.compile(r"\d{1,2}:\d\d|\d{1,4}([-/.])\d\d?\1\d{1,4}")
_STARTS_WITH_LETTER = re.compile(r"[^\W\d]")
_RANGE = re.compile(r"(\D*)(\d{1,6})-\1(\d{1,6})")
_AXIS = re.compile(r"[xyz](?=\W*$|\s*[(\[])|^[xyz](?=[\W_])")
_FEWEST_UNTITLED_TIMES = 8  # so many rising values in a row are hardly readings
_UNIT = re.compile(r"|-|[(\[].*[)\]]|.*[/%°²].*|[^\W\d]{1,3}|unit.*")
_MOST_SHOWN = 12


def plain_name(label: str) -> str:
    """The same for all the ways in which people write one name."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split())


class Columns:
    """Columns go by their index from 0. What each holds is judged from the opening rows."""

    def __init__(self, table: TextTable) -> None:
        self.table = table
        self.titles = _titles(table)[: table.width]
        self._keys = [title.casefold() for title in self.titles]
        self._rows = [row.cells for row in table.head if len(row.cells) == table.width]
        filled = table.value_columns()
        self.times = [column for column in filled if self._is_time(column, filled)]
        self.texts = [c for c in filled if c not in self.times and self._is_text(c)]
        clocks = [column for column in self.times if not is_number(self.cells(column)[0])]
        self.numeric = [column for column in filled if column not in (*self.texts, *clocks)]

    def cells(self, column: int) -> list[str]:
        return [cells[column] for cells in self._rows]

    def seconds(self, row: TextRow) -> float | None:
        """The time of a row, if some title gives its unit. A bare "timestamp" may have any."""
        for column in self.times:
            words = re.split(r"[\W_]+", self._keys[column])
            unit = next((_SECONDS_IN[word] for word in words if word in _SECONDS_IN), None)
            if unit and (time := as_number(row.cells[column])) is not None:
                return time * unit
        return None

    def titled_truths(self) -> list[list[int]]:
        """The columns that are headed as true answers are: one each, or a series such as y1, y2."""
        found = [[self._keys.index(word)] for word in LABEL_WORDS if word in self._keys]
        series = defaultdict(list)
        for column, key in enumerate(self._keys):
            if numbered := _NUMBERED_LABEL.fullmatch(key):
                series[numbered[1]].append(column)
        found += series.values()
        # Beside x and z, y is an axis of a sensor.
        return [each for each in found if not all(self.is_beside(each[0], axis) for axis in "xz")]

    def is_beside(self, column: int, axis: str) -> bool:
        """Whether a column is titled y, or y1, and another is titled the same for `axis`."""
        return self._keys[column].startswith("y") and axis + self._keys[column][1:] in self._keys

    def find(self, names: Sequence[str | int]) -> list[int]:
        """By title or by number from 1. "2-5" and "p0-p63" stand for all that is between."""
        return [column for name in names for column in self._find(str(name).strip())]

    def describe(self, columns: Sequence[int]) -> str:
        names = [self.titles[column] or str(column + 1) for column in columns]
        if len(names) > _MOST_SHOWN:
            return f"{len(names):,} columns {', '.join(names[:_MOST_SHOWN])} ... {names[-1]}"
        return f"column{'s' * (len(names) != 1)} {', '.join(names)}"

    def order_warnings(self, columns: Sequence[int]) -> list[str]:
        """Titles that differ only in a number or an axis, and do not rise: p1, p10, p2 or z, y."""
        series = defaultdict(list)
        for column in columns:
            key = _AXIS.sub(lambda axis: f"#{ord(axis[0])}", self._keys[column])
            place = [int(digits) for digits in re.findall(r"\d{1,9}", key)]
            series[re.sub(r"\d+", "0", key)].append((place, self.titles[column]))
        return [
            f"{first!r} comes before {second!r}, so the titles suggest another order than the "
            "file's, which is used; give the model's order with --columns"
            for members in series.values()
            for (earlier, first), (later, second) in pairwise(members)
            if earlier > later
        ][:1]

    def _find(self, name: str) -> list[int]:
        key = name.casefold()
        if key.isdecimal():
            if not 1 <= int(key) <= self.table.width:
                raise InputError(
                    f"its rows have nothing in column {key}; they have 1 to {self.table.width}"
                )
            return [int(key) - 1]
        if key and key in self._keys:
            if self._keys.count(key) > 1:
                raise InputError(f"several columns are headed {name!r}; give its number")
            return [self._keys.index(key)]
        if span := _RANGE.fullmatch(key):
            first, last = int(span[2]), int(span[3])
            digits = len(span[2]) if span[2].startswith("0") else 1
            step = 1 if first <= last else -1
            return self.find([f"{span[1]}{n:0{digits}}" for n in range(first, last + step, step)])
        has = self.describe(range(self.table.width)) if self.table.header else "no titles"
        raise InputError(f"no column is headed {name!r}; it has {has}")

    def _is_text(self, column: int) -> bool:
        if self.table.header:
            return self.table.is_text(column)
        cells = self.cells(column)
        return all(_STARTS_WITH_LETTER.match(cell) and not is_number(cell) for cell in cells)

    def _is_time(self, column: int, filled: Sequence[int]) -> bool:
        cells = self.cells(column)
        numbers = [number for number in map(as_number, cells) if number is not None]
        key = self._keys[column]
        if not numbers:
            return all(map(_CLOCK.search, cells)) or bool(_TIME_TITLE.fullmatch(key))
        steps = [later - earlier for earlier, later in pairwise(numbers)]
        if self.table.header is None:
            is_first = column == filled[0] and len(filled) > 1
            return is_first and len(numbers) >= _FEWEST_UNTITLED_TIMES and min(steps) > 0
        # A t may be a temperature, but time does not go back, except as a new recording starts.
        mostly_rises = 4 * sum(step < 0 for step in steps) <= len(steps)
        return bool(_TIME_TITLE.fullmatch(key)) and (mostly_rises or "time" in key)


def _titles(table: TextTable) -> list[str]:
    """Of two full rows above the numbers, the lower has the titles, unless it has their units."""
    headers = [row for row in table.above if len(row.cells) >= table.width][-2:]
    if len(headers) == 2 and headers[0].line + 1 == headers[1].line and table.width > 1:
        upper, lower = (sum(bool(_UNIT.fullmatch(cell)) for cell in row.cells) for row in headers)
        repeats = len(set(headers[1].cells)) < len(set(headers[0].cells))
        has_time = any(_TIME_TITLE.fullmatch(cell.casefold()) for cell in headers[0].cells)
        if repeats or (lower > upper and has_time):
            return headers[0].cells
    return table.header or [""] * table.width
