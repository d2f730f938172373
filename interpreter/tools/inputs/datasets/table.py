"""A dataset in a CSV file: samples or a sensor's readings, with their true answers beside them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from motelite.interpreter.network import entry_of
from motelite.interpreter.tools.inputs.columns import LABEL_WORDS, Columns
from motelite.interpreter.tools.inputs.datasets.samples import (
    NO_TRUTH,
    Dataset,
    Sample,
    Truth,
    TruthCounts,
    Wanted,
)
from motelite.interpreter.tools.inputs.sensors import FITS, SensorTable, without_truth
from motelite.interpreter.tools.inputs.tables import TextRow, TextTable, is_number
from motelite.schema.errors import InputError


def open_table(path: Path, wanted: Wanted) -> Dataset:
    asked = (wanted.label_column or "").strip()
    table = TextTable(
        path, [*LABEL_WORDS, asked.casefold()] if asked[:1].isalpha() else LABEL_WORDS
    )
    readings = _readings(Columns(table), wanted)
    if not readings.fit:
        raise readings.misfit()
    if set(readings.truth) & set(readings.used):
        raise InputError("--columns has the labels among the model's inputs")
    columns, truth = readings.columns, readings.truth
    truths = TruthCounts(
        (_truth_if_readable(table, row, truth) for row in table.rows()),
        [columns.titles[column] or f"column {column + 1}" for column in truth],
    )
    notes = [f"samples from line {table.first_line}", *readings.steps]
    notes += [f"labels in {columns.describe(truth)}"] * bool(truth)
    warnings = readings.cautions

    def samples(are_classes: bool) -> Iterator[Sample]:
        yield from table_samples(readings, truth if are_classes else ())
        if readings.short_stretches:
            warnings.append(
                f"{readings.short_stretches:,} stretches of one label are shorter than a window of "
                f"{readings.length:,} rows, and give no sample"
            )

    count = max(0, truths.total - readings.length) // readings.hop + 1
    return Dataset(count, samples, truths, [", ".join(notes)], warnings)


def table_samples(readings: SensorTable, same: Sequence[int] = ()) -> Iterator[Sample]:
    """A window's true answer is that of its last row."""
    for name, numbers, row in readings.spans(same):
        try:
            if isinstance(numbers, InputError):
                raise numbers
            truth = _truth(readings.columns.table, row, readings.truth)
        except InputError as error:
            yield Sample(name, None, error)
        else:
            yield Sample(name, truth, [numbers.astype(np.float64)])


def _truth(table: TextTable, row: TextRow, columns: Sequence[int]) -> Truth:
    if len(columns) > 1:
        return np.array(table.numbers(row, columns), np.float64)
    if not columns:
        return None
    if len(row.cells) != table.width or is_number(row.cells[columns[0]]):
        table.numbers(row, columns)  # for its refusals
    return row.cells[columns[0]]


def _truth_if_readable(table: TextTable, row: TextRow, columns: Sequence[int]) -> Truth:
    with suppress(InputError):
        return _truth(table, row, columns)
    return None


def _readings(columns: Columns, wanted: Wanted) -> SensorTable:
    """The table, parted into what the model is given and the true answers."""
    destination = wanted.destinations[0]
    if asked := wanted.label_column:
        names = [asked] if asked in columns.titles else asked.split(",")
        return SensorTable(columns, destination, columns.find(names))
    marked = columns.titled_truths()
    with suppress(InputError):
        outputs = list(entry_of(destination.network).output_positions)
        marked += [columns.find(outputs)] * all(map(str.isidentifier, outputs))
    if len(columns.texts) == 1 and wanted.needs_truth:
        marked.append(columns.texts)
    choices = [SensorTable(columns, destination, truth) for truth in marked]
    best = max(choices, key=lambda choice: choice.fit, default=None)
    unlabelled = without_truth(columns, destination)
    if best and best.fit and (best.fit >= unlabelled.fit or wanted.needs_truth):
        return best
    if unlabelled.fit == FITS and not wanted.needs_truth:
        return unlabelled
    by_place = _by_place(columns, wanted)
    if by_place or (unlabelled.fit and not wanted.needs_truth):
        return by_place or unlabelled
    if unlabelled.fit:
        raise InputError(
            f"it has no column of labels; name one with --label-column, or note that {NO_TRUTH}"
        )
    return best or unlabelled


def _by_place(columns: Columns, wanted: Wanted) -> SensorTable | None:
    """With nothing to mark them, classes come first or last, and true values last."""
    destination = wanted.destinations[0]
    spare = [column for column in columns.numeric if column not in columns.times]
    if names := destination.options.columns:
        spare = [column for column in spare if column not in columns.find(names)]
    elif len(columns.numeric) == destination.spec.size + 1 > len(spare):
        spare = columns.numeric  # sorted classes, or a rising feature, only look like a time
    ends = [spare[-count:] for count in wanted.value_counts] or [spare[-1:]]
    for last in (SensorTable(columns, destination, truth) for truth in ends if truth):
        if not last.fit:
            continue
        if wanted.value_counts or len(spare) == 1:
            return last
        if (column := _likely_column(columns, (spare[0], spare[-1]), wanted)) is not None:
            return SensorTable(columns, destination, [column])
        if last.fit == FITS and wanted.needs_truth:
            raise InputError(
                "it is not clear which column has the labels; head it `label`, or give its number "
                f"with --label-column, such as {spare[0] + 1} or {spare[-1] + 1}"
            )
    return None


def _likely_column(columns: Columns, ends: Sequence[int], wanted: Wanted) -> int | None:
    """The one of `ends` that can hold classes, if there is just one."""

    def mostly_classes(cells: list[str]) -> bool:
        known = sum(wanted.classes.knows(cell) or not is_number(cell) for cell in cells)
        return known >= 0.9 * len(cells)

    likely = [column for column in ends if mostly_classes(columns.cells(column))]
    if len(likely) > 1:  # a corner pixel is always 0, but in a sorted file the class may be too
        seen: dict[int, set[str]] = {column: set() for column in likely}
        for row in columns.table.rows():
            for column in likely if len(row.cells) == columns.table.width else ():
                if len(seen[column]) < 2:
                    seen[column].add(row.cells[column])
        likely = [column for column in likely if len(seen[column]) > 1]
    return likely[0] if len(likely) == 1 else None
