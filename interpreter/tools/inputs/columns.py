"""What the columns of a table are for: features, the time, row numbers, or labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise, starmap

from motelite.interpreter.tools.inputs.tables import TextRow, TextTable, as_number, is_number
from motelite.schema.errors import InputError

# The usual names of a column or an array of labels, likeliest first.
LABEL_WORDS = ("label", "labels", "class", "target", "targets", "category", "y")
_NUMBERED_LABEL = re.compile(rf"({'|'.join(LABEL_WORDS)})[ _]?\d+")
_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "micros", "microseconds"), 1e-6),
    "ns": 1e-9,
}
_TIME_WORDS = "t|ts|time|stamp|date|elapsed|epoch|unix|utc|uptime|ticks?"
# The count of words is bounded, as "ts" is also "t" and "s", which would backtrack exponentially.
_TIME_TITLE = re.compile(rf"(?:(?:{_TIME_WORDS}|{'|'.join(_SECONDS_IN)})[\W_]*+){{1,5}}")
_DATE_OR_CLOCK = re.compile(r"\d{1,2}:\d\d|\d{1,4}([-/.])\d\d?\1\d{1,4}")
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")
_ROW_NUMBER_TITLES = ("#", "index", "unnamed: 0")
_STARTS_WITH_LETTER = re.compile(r"[^\W\d]")
_DIGIT_FIRST = re.compile(r"[-+\u2212]?[.,]?\d")
_RANGE = re.compile(r"(\D*)(\d{1,6})-\1(\d{1,6})")
_AXIS = re.compile(r"[xyz](?=\W*+$|\s*+[(\[])|^[xyz](?=[\W_])")
_UNIT = re.compile(r"-|[(\[].*[)\]]|[^/%°²]*+[/%°²].*|[^\W\d]{0,3}|unit.*")
_MIN_UNTITLED_TIMES = 8  # This many rising values in a row are hardly readings.
_MAX_SHOWN = 12


def normalized_name(label: str) -> str:
    """The same text for all the ways in which people write one name."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split())


class Columns:
    """Columns go by their index from 0. What each holds is judged from the opening rows."""

    def __init__(self, table: TextTable) -> None:
        self.table = table
        self.titles = _titles(table)[: table.width]
        self._keys = [title.casefold() for title in self.titles]
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for column, key in enumerate(self._keys):
            self._places[key].append(column)
        self._rows = [row.cells for row in table.head if len(row.cells) == table.width]
        self.times: list[int] = []
        self.row_numbers: list[int] = []
        self.texts: list[int] = []
        self.features: list[int] = []
        first = min(next(at for at, cell in enumerate(row.cells) if cell) for row in table.head)
        for column in range(first, table.width):
            if self._is_row_number(column):
                self.row_numbers.append(column)
            elif self._is_time(column, first):
                self.times.append(column)
            else:
                (self.texts if self._is_text(column) else self.features).append(column)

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

    def interval(self, earlier: Sequence[str], later: Sequence[str]) -> float | None:
        """The time between two rows in the table's own unit, which is enough to find a gap."""
        texts = [" ".join(cells[column] for column in self.times) for cells in (earlier, later)]
        with suppress(ValueError, TypeError):
            start, end = (datetime.fromisoformat(text.replace("/", "-")) for text in texts)
            if not texts[0].isdecimal():  # Eight digits would pass for a date.
                return (end - start).total_seconds()
        if all(clocks := [_CLOCK.search(text) for text in texts]):
            first, last = (
                3600 * int(each[1]) + 60 * int(each[2]) + (as_number(each[3] or "0") or 0)
                for each in filter(None, clocks)
            )
            return (last - first) % (24 * 3600)
        before, after = (as_number(cells[self.times[0]]) for cells in (earlier, later))
        return None if before is None or after is None else after - before

    def usual_interval(self) -> float | None:
        """Readings may come in bursts, so this is nearer the longest step than the median."""
        found = starmap(self.interval, pairwise(self._rows)) if self.times else ()
        if not (steps := sorted(step for step in found if step and step > 0)):
            return None
        return min(steps[9 * (len(steps) - 1) // 10], 100 * steps[len(steps) // 2])

    def titled_labels(self) -> list[list[int]]:
        """The columns that are titled as labels are: one each, or a series such as y1, y2."""
        found = [self._places[word][:1] for word in LABEL_WORDS if word in self._places]
        series = defaultdict(list)
        for column, key in enumerate(self._keys):
            if numbered := _NUMBERED_LABEL.fullmatch(key):
                series[numbered[1]].append(column)
        found += series.values()
        # Beside x and z, y is an axis of a sensor.
        return [each for each in found if not all(self.is_beside(each[0], axis) for axis in "xz")]

    def is_beside(self, column: int, axis: str) -> bool:
        """Whether a column is titled y, or y1, and another is titled the same for `axis`."""
        return self._keys[column].startswith("y") and axis + self._keys[column][1:] in self._places

    def may_be_no_feature(self, column: int) -> bool:
        """Whether a column looks like an identifier, a counter, or classes that seldom change."""
        key, cells = self._keys[column], self.cells(column)
        changes = sum(earlier != later for earlier, later in pairwise(cells))
        is_steady = 2 < len(cells) > 4 * changes and all(map(str.isdecimal, cells))
        is_counter = len(cells) > 3 and self._rises_evenly(column)
        is_at_its_end = is_counter if column == self.features[0] else is_steady
        return key == "id" or (is_at_its_end and not self._is_axis(key))

    def empty_axes(self) -> list[str]:
        """Titles such as accZ that have nothing below them."""
        titles = enumerate(self.table.header or ())
        empty = (title for at, title in titles if at >= self.table.width or not any(self.cells(at)))
        return [title for title in empty if self._is_axis(title.casefold())]

    def find(self, names: Sequence[str | int]) -> list[int]:
        """By title or by number from 1. "2-5" and "p0-p63" stand for all that is between."""
        return [column for name in names for column in self._find(str(name).strip())]

    def describe(self, columns: Sequence[int]) -> str:
        names = [self.titles[column] or str(column + 1) for column in columns]
        if len(names) > _MAX_SHOWN:
            return f"{len(names):,} columns {', '.join(names[:_MAX_SHOWN])} ... {names[-1]}"
        return f"{'column' if len(names) == 1 else 'columns'} {', '.join(names)}"

    def flag(self, columns: Sequence[int]) -> str:
        """The option that picks these columns, in a form that can be pasted into a shell."""
        names = [self.titles[column] for column in columns]
        if not all(
            name.isidentifier() and len(self._places[name.casefold()]) == 1 for name in names
        ):
            names = [str(column + 1) for column in columns]
        if len(names) <= _MAX_SHOWN:
            return f"--columns {','.join(names)}"
        span = f"{names[0]}-{names[-1]}"
        if (ends := _RANGE.fullmatch(span)) and _range_names(ends) == names:
            return f"--columns {span}"
        if list(columns) == list(range(columns[0], columns[-1] + 1)):
            return f"--columns {columns[0] + 1}-{columns[-1] + 1}"
        return f"--columns {','.join(names)}"

    def in_title_order(self, columns: Sequence[int]) -> list[int]:
        """Titles that differ only in a number or an axis are sorted: p1, p2, p10, or x, y, z."""
        series = defaultdict(list)
        for place, column in enumerate(columns):
            key = _AXIS.sub(lambda axis: f"#{ord(axis[0])}", self._keys[column])
            numbers = [int(digits) for digits in re.findall(r"\d{1,9}", key)]
            series[re.sub(r"\d+", "0", key)].append((numbers, place))
        ordered = list(columns)
        for members in series.values():
            for (_, place), (_, source) in zip(members, sorted(members), strict=True):
                ordered[place] = columns[source]
        return ordered

    def _rises_evenly(self, column: int) -> bool:
        numbers = [as_number(cell) or 0 for cell in self.cells(column)]
        steps = sorted(later - earlier for earlier, later in pairwise(numbers))
        middle = steps[len(steps) // 5 : len(steps) - len(steps) // 5]
        return not middle or 0 < middle[-1] < 2 * middle[0]

    def _is_axis(self, key: str) -> bool:
        """Whether another column has the same title but for an x, y or z."""
        return any(_AXIS.sub(axis, key) in self._places.keys() - {key} for axis in "xyz")

    def _find(self, name: str) -> list[int]:
        key = name.casefold()
        if key.isdecimal():
            if not 1 <= int(key) <= self.table.width:
                raise InputError(
                    f"its rows have nothing in column {key}; they have 1 to {self.table.width}"
                )
            return [int(key) - 1]
        if key and key in self._places:
            if len(self._places[key]) > 1:
                raise InputError(f"several columns are headed {name!r}; give its number")
            return self._places[key]
        if ends := _RANGE.fullmatch(key):
            return self.find(_range_names(ends))
        has = self.describe(range(self.table.width)) if self.table.header else "no titles"
        raise InputError(f"no column is headed {name!r}; it has {has}")

    def _is_row_number(self, column: int) -> bool:
        key = self._keys[column]
        if key == "id":  # It may as well be a motor's direct current.
            numbers = [as_number(cell) or 0 for cell in self.cells(column)]
            return {later - earlier for earlier, later in pairwise(numbers)} == {1}
        return key in _ROW_NUMBER_TITLES or bool(self.table.header and not key and not column)

    def _is_text(self, column: int) -> bool:
        """Whether a column has no numbers, as one of names or remarks does."""
        if self.table.header:
            return not any(map(_DIGIT_FIRST.match, self.table.opening_cells(column)))
        cells = self.cells(column)
        return all(_STARTS_WITH_LETTER.match(cell) and not is_number(cell) for cell in cells)

    def _is_time(self, column: int, first: int) -> bool:
        cells, key = self.cells(column), self._keys[column]
        numbers = [number for number in map(as_number, cells) if number is not None]
        if not numbers:
            return all(map(_DATE_OR_CLOCK.search, cells)) or bool(_TIME_TITLE.fullmatch(key))
        steps = [later - earlier for earlier, later in pairwise(numbers)]
        if self.table.header is None:
            is_first = column == first < self.table.width - 1
            return is_first and len(numbers) >= _MIN_UNTITLED_TIMES and min(steps) > 0
        if key == "t":  # It may be a temperature.
            return self._rises_evenly(column)
        # Time goes back only when a new recording starts.
        mostly_rises = 4 * sum(step < 0 for step in steps) <= len(steps)
        return bool(_TIME_TITLE.fullmatch(key)) and (mostly_rises or "time" in key)


def _range_names(ends: re.Match[str]) -> list[str]:
    first, last = int(ends[2]), int(ends[3])
    digits = len(ends[2]) if ends[2].startswith("0") else 1
    step = 1 if first <= last else -1
    return [f"{ends[1]}{number:0{digits}}" for number in range(first, last + step, step)]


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
