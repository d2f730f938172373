"""CSV files as spreadsheets and people save them, read a row at a time."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from motelite._text import open_text
from motelite.interpreter.tools.inputs.files import open_file
from motelite.schema.errors import InputError

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
_HEAD_ROWS = 100  # The layout is worked out from this many.
_SEPARATORS = "\t;|,"  # The comma is last, as it may be a decimal mark beside the others.
_MIN_NUMBERED_TITLES = 8  # A row of data hardly counts up from 0 for so long.
_QUOTED = re.compile(r'"[^"]*"')
_FRACTION = re.compile(r"[-+\u2212]?\d*([.,])\d+(?:[eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")


class TextRow(NamedTuple):
    line: int
    cells: list[str]


def separator_of(lines: Iterable[str]) -> str | None:
    """The separator that most of the lines have."""
    bare = [_QUOTED.sub("", line).strip(" \r\n") for line in lines if _has_content(line)]
    for separator in _SEPARATORS:
        if 2 * sum(separator in line for line in bare) > len(bare):
            return separator
    # Title lines may outnumber the data.
    return next((each for each in _SEPARATORS if bare and each in bare[-1]), None)


def split_rows(lines: Iterable[str], separator: str | None) -> Iterator[TextRow]:
    """Rows that have something in them, without their empty last cells."""
    for number, line in enumerate(lines, start=1):
        if not _has_content(line):
            continue
        text = line.rstrip() if separator else " ".join(line.split())
        try:  # Each line is parsed alone, so that a stray quote cannot swallow the rows after it.
            cells = next(csv.reader([text], delimiter=separator or " ", skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"line {number}: {error}") from None
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield TextRow(number, cells)


class TextTable:
    """Rows of numbers, below any title and header.

    Titles 0, 1, 2... are a header too, beside an empty corner or one of `header_words`.
    `text` stands in for the file's own, if that is in another format.
    """

    def __init__(self, path: Path, header_words: Collection[str], text: str | None = None) -> None:
        self.path, self._text = path, text
        with self._open() as file:
            self.separator = separator_of(islice(filter(_has_content, file), _HEAD_ROWS))
            file.seek(0)
            head = list(islice(split_rows(file, self.separator), _HEAD_ROWS))
        numeric = [row for row in head if _is_data(row, header_words)]
        if not numeric:
            example = f"; line {head[-1].line} starts with {head[-1].cells[0]!r}" if head else ""
            raise InputError(f"it has no rows of numbers{example}")
        widths = Counter(len(row.cells) for row in reversed(numeric))
        self.width = widths.most_common(1)[0][0]
        self.first_line = next(row.line for row in numeric if not _is_title(row, self.width))
        self.head = [row for row in head if row.line >= self.first_line]
        self._cells = [cell for row in self.head for cell in row.cells]
        self.above = [row for row in head if row.line < self.first_line]
        headers = [row.cells for row in self.above if len(row.cells) >= self.width]
        self.header = headers[-1] if headers else None
        self._spelling = self._number_spelling()
        titles = self.above[-1].cells if self.above and not self.header else ()
        if 2 * len(titles) == self.width and self.comma_hint:
            raise InputError(
                f"its rows have two cells for each title, so {','.join(self.head[0].cells[:2])} "
                "may have a decimal comma; write decimal points, or give each column a title"
            )

    def rows(self) -> Iterator[TextRow]:
        with self._open() as file:
            yield from (r for r in split_rows(file, self.separator) if r.line >= self.first_line)

    def has_numbered_header(self, rows: int, rows_of_tensor: int) -> bool:
        """Whether the first row is 0, 1, 2..., as pandas titles columns that have no names."""
        if self.header or self.head[0].cells != list(map(str, range(self.width))):
            return False
        has_fractions = not all(map(str.isdecimal, self._cells))
        is_wide = self.width >= _MIN_NUMBERED_TITLES and rows != rows_of_tensor
        return is_wide or (has_fractions and self.width > 1) or rows - 1 == rows_of_tensor > 1

    def opening_cells(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.head if column < len(row.cells)]

    def is_numeric(self, column: int) -> bool:
        return any(map(is_number, self.opening_cells(column)))

    @property
    def comma_hint(self) -> str:
        """Unquoted decimal commas split each number in two, which shows only as a wrong count."""
        is_possible = self.separator == "," and not any("." in cell for cell in self._cells)
        return "; if its commas are decimal marks, use points" if is_possible else ""

    def numbers(self, row: TextRow, columns: Sequence[int]) -> list[int] | list[float]:
        if len(row.cells) != self.width:
            counts = f"it has {len(row.cells)} cells, and most have {self.width}"
            raise InputError(counts + self.comma_hint)
        cells = [row.cells[column].translate(self._spelling) for column in columns]
        with suppress(ValueError):
            return list(map(int, cells))
        with suppress(ValueError):
            return list(map(float, cells))
        column = columns[list(map(as_number, cells)).index(None)]
        cell = row.cells[column]
        cause = "is not a plain number"
        if is_number(cell):
            cause = "has a thousands separator, or another decimal mark than the rest"
        raise InputError(f"column {column + 1} " + (f"({cell!r}) {cause}" if cell else "is empty"))

    def _open(self) -> TextIO:
        return open_text(open_file(self.path)) if self._text is None else io.StringIO(self._text)

    def _number_spelling(self) -> dict[int, str]:
        """How to respell a cell for `float`. A file has one decimal mark, and the other fails."""
        fractions = list(filter(None, map(_FRACTION.fullmatch, self._cells)))
        clear = [fraction for fraction in fractions if not _THOUSANDS.fullmatch(fraction[0])]
        marks = Counter(fraction[1] for fraction in clear or fractions)
        if not marks:
            return str.maketrans({"\u2212": "-", ",": "."})
        mark = marks.most_common(1)[0][0]
        if not clear and (mark == ",") != (self.separator == ";"):
            # A file that writes 1200 as 1.200 would also have small integers, and no long ones.
            cells = (cell.lstrip("-+\u2212") for cell in self._cells)
            digits = [len(cell) for cell in cells if cell.isdecimal()]
            if mark == "," or (digits and max(digits) <= 3):
                raise InputError(
                    f"{fractions[0][0]!r} may have a decimal mark or a thousands separator; "
                    "save the numbers with decimal points, commas between them, and no grouping"
                )
            warnings.warn(
                f"{self.path}: the point in numbers like {fractions[0][0]} is taken as a decimal "
                "mark, not as a thousands separator",
                stacklevel=1,
            )
        return str.maketrans({"\u2212": "-", ".": "?", ",": "?"} | {mark: "."})


def as_number(cell: str) -> float | None:
    """With either decimal mark, and either minus sign."""
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    return as_number(cell) is not None


def _is_data(row: TextRow, header_words: Collection[str]) -> bool:
    filled = [cell for cell in row.cells if cell]
    numbers = list(filter(is_number, filled))
    is_titled = not row.cells[0] or any(cell.casefold() in header_words for cell in filled)
    is_header = is_titled and numbers == list(map(str, range(len(numbers))))
    return not is_header and 2 * len(numbers) >= len(filled)


def _is_title(row: TextRow, width: int) -> bool:
    """Such as "Run,3" or "2024". A row of numbers that lacks a cell or two is damaged data."""
    count = len(row.cells)
    return 2 * count <= width or (count < width and not is_number(row.cells[0]))


def _has_content(line: str) -> bool:
    """A comment starts with "# ". Without the space it may be a spreadsheet's #DIV/0!."""
    return line.split(maxsplit=1)[:1] not in ([], ["#"]) and not line.startswith("```")
