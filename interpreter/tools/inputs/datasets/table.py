"""A dataset in a CSV file: a row for each sample, with its true class in one column."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from motelite.interpreter.tools.inputs.datasets.samples import LABEL_WORDS, Dataset, Sample, Wanted
from motelite.interpreter.tools.inputs.tables import TextTable, is_number
from motelite.schema.errors import InputError


def open_table(path: Path, wanted: Wanted) -> Dataset:
    asked = wanted.label_column and wanted.label_column.strip().casefold()
    words = [asked] if asked and not asked.isdecimal() else LABEL_WORDS
    table = TextTable(path, words)
    columns, spec = table.value_columns(), wanted.destinations[0].spec
    label = _named_column(table, asked, words) if asked or table.header else None
    if label is not None:
        if not 0 <= label < table.width:
            raise InputError(f"its rows have nothing in column {label + 1}")
        columns = sorted({label, *(column for column in columns if not table.is_text(column))})
    if len(columns) != spec.size + 1:
        raise InputError(
            f"its rows have {len(columns):,} cells, but need {spec.size + 1:,}: "
            f"{spec.size:,} for input {spec}, and one for the class{table.comma_hint}"
        )
    if label is None:
        label = _likely_column(table, columns, wanted)
    columns.remove(label)
    note = f"samples from line {table.first_line}, classes in column {label + 1}"
    count = sum(1 for _ in table.rows())
    return Dataset(count, _samples(table, columns, label), wanted.classes, note)


def _named_column(table: TextTable, asked: str | None, words: Sequence[str]) -> int | None:
    if asked and asked.isdecimal():
        return int(asked) - 1
    titles = [title.casefold() for title in table.header or ()]
    # Beside x and z, y is an axis of a sensor.
    is_axis = not asked and {"x", "z"} <= set(titles)
    found = [word for word in words if word in titles and not (word == "y" and is_axis)]
    if asked and not found:
        raise InputError(f"no column is headed {asked!r}")
    return titles.index(found[0]) if found else None


def _likely_column(table: TextTable, columns: Sequence[int], wanted: Wanted) -> int:
    """The first column or the last, if the opening rows show that just one can hold classes."""
    rows = [row.cells for row in table.head if len(row.cells) == table.width]
    ends = {column: [cells[column] for cells in rows] for column in (columns[0], columns[-1])}

    def mostly_classes(cells: list[str]) -> bool:
        known = sum(wanted.classes.knows(cell) or not is_number(cell) for cell in cells)
        return known >= 0.9 * len(cells)

    likely = [column for column, cells in ends.items() if mostly_classes(cells)]
    if len(likely) > 1:  # a corner pixel is always 0, but in a sorted file the class may be too
        seen: dict[int, set[str]] = {column: set() for column in likely}
        for row in table.rows():
            for column in likely if len(row.cells) == table.width else ():
                if len(seen[column]) < 2:
                    seen[column].add(row.cells[column])
        likely = [column for column in likely if len(seen[column]) > 1]
    if len(likely) != 1:
        raise InputError(
            "it is not clear which column has the classes; head it `label`, or give its number "
            f"with --label-column, such as {columns[0] + 1} or {columns[-1] + 1}"
        )
    return likely[0]


def _samples(table: TextTable, columns: Sequence[int], label: int) -> Iterator[Sample]:
    for row in table.rows():
        name = f"line {row.line}"
        try:
            numbers = np.array(table.numbers(row, columns), np.float64)
        except InputError as error:
            yield Sample(name, "", error)
        else:
            yield Sample(name, row.cells[label], [numbers])
