"""A dataset in a CSV file: samples or a sensor's readings, with their labels beside them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from motelite.interpreter.tools.inputs.columns import LABEL_WORDS, Columns
from motelite.interpreter.tools.inputs.datasets.samples import (
    NO_LABELS,
    Dataset,
    DatasetSpec,
    Label,
    LabelCounts,
    Sample,
)
from motelite.interpreter.tools.inputs.sensors import FITS, SensorTable, feature_columns, fit
from motelite.interpreter.tools.inputs.tables import TextRow, TextTable, is_number
from motelite.schema.errors import InputError


def open_table(path: Path, spec: DatasetSpec) -> Dataset:
    asked = (spec.label_column or "").strip()
    words = [*LABEL_WORDS, asked.casefold()] if asked[:1].isalpha() else LABEL_WORDS
    columns = Columns(text := TextTable(path, words))
    table = SensorTable(columns, spec.bindings[0], _label_columns(columns, spec) or None)
    if set(table.labels) & set(table.used):
        raise InputError("--columns has the labels among the model's inputs")
    counts = LabelCounts(
        (_label_if_readable(text, row, table.labels) for row in text.rows()),
        [columns.titles[column] or f"column {column + 1}" for column in table.labels],
    )
    steps = [f"samples from line {text.first_line}", *table.steps]
    if table.labels:
        steps.append(f"labels in {columns.describe(table.labels)}")
    count = max(0, counts.total - table.length) // table.hop + 1
    return Dataset("tables", count, partial(table_samples, table), counts, ", ".join(steps))


def table_samples(table: SensorTable, are_classes: bool = False) -> Iterator[Sample]:
    """A window's label is that of its last row."""
    for name, numbers, row in table.windows(are_classes):
        try:
            if isinstance(numbers, InputError):
                raise numbers
            label = _label(table.columns.table, row, table.labels)
        except InputError as error:
            yield Sample(name, None, error)
        else:
            yield Sample(name, label, [numbers.astype(np.float64)], "tables")


def _label(table: TextTable, row: TextRow, columns: Sequence[int]) -> Label:
    if len(columns) > 1:
        return np.array(table.numbers(row, columns), np.float64)
    if not columns:
        return None
    if len(row.cells) != table.width or is_number(row.cells[columns[0]]):
        table.numbers(row, columns)  # This refuses a damaged row.
    return row.cells[columns[0]]


def _label_if_readable(table: TextTable, row: TextRow, columns: Sequence[int]) -> Label:
    with suppress(InputError):
        return _label(table, row, columns)
    return None


def _label_columns(columns: Columns, spec: DatasetSpec) -> list[int]:
    """Those that are named, or titled as labels, or else the only ones that can hold them."""
    binding = spec.bindings[0]
    if asked := spec.label_column:
        return columns.find([asked] if asked in columns.titles else asked.split(","))

    def fit_without(labels: Sequence[int]) -> int:
        return fit(columns, len(feature_columns(columns, binding, labels)), binding)

    marked = columns.titled_labels()
    outputs = list(binding.network.entry.output_positions)
    if all(name.isidentifier() and name in columns.titles for name in outputs):
        marked.append(columns.find(outputs))
    if len(columns.texts) == 1:
        marked.append(columns.texts)
    if not spec.needs_labels:  # Without a need for labels, y may be an axis.
        marked = [each for each in marked if fit_without(each) >= fit_without([])]
    if marked:
        return max(marked, key=fit_without)
    if not spec.needs_labels and fit_without([]) == FITS:
        return []
    used = set(feature_columns(columns, binding, [])) if binding.options.columns else set()
    spare = [column for column in columns.features if column not in used]
    ends = [at for at in dict.fromkeys(spare[:1] + spare[-1:]) if fit_without([at])]
    possible = ends if len(spare) == 1 else [at for at in ends if _has_classes(columns, at, spec)]
    if len(possible) == 1 or not spec.needs_labels:
        return possible if len(possible) == 1 else []
    flags = " or ".join(f"--label-column {at + 1}" for at in ends) or "--label-column"
    raise InputError(
        f"no column is titled `label`; name the labels with {flags}, or note that {NO_LABELS}"
    )


def _has_classes(columns: Columns, column: int, spec: DatasetSpec) -> bool:
    """A corner pixel is always 0, so a column of classes must also vary."""
    cells, table = columns.cells(column), columns.table
    known = sum(spec.classes.knows(cell) or not is_number(cell) for cell in cells)
    rows = (row.cells for row in table.rows() if len(row.cells) == table.width)
    return known >= 0.9 * len(cells) and any(row[column] != cells[0] for row in rows)
