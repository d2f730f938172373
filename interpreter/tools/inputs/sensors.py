"""A table as an input: one tensor, a sample on each row, or readings that are cut into windows."""

import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from operator import mul

import numpy as np

from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import Input, InputBinding
from motelite.interpreter.tools.inputs.columns import Columns, normalized_name
from motelite.interpreter.tools.inputs.tables import TextRow
from motelite.interpreter.tools.writing.tables import counted
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

# How well a number of columns suits an input. Merely dividing a flat input's size is weak evidence.
NO_FIT, DIVIDES, FITS = range(3)
_MAX_CHANNELS = 32  # Up to this many columns may be a sensor's channels, with no other sign of it.
_GAP = 10  # This many usual intervals without a reading are a gap.

# These are a sample's name, the numbers in its rows, and the last of those rows.
Window = tuple[str, Array | InputError, TextRow]


def fit(columns: Columns, count: int, binding: InputBinding) -> int:
    spec, options = binding.spec, binding.options
    if not count or not spec.size:
        return NO_FIT
    axes = [extent for extent in spec.shape if extent != 1]
    whole_rows = {spec.size, *accumulate(reversed(axes), mul)}
    if count in whole_rows or _is_channels_first(columns, count, binding):
        return FITS
    is_log = options.hop or options.columns or columns.times or count <= _MAX_CHANNELS
    return DIVIDES if len(axes) == 1 and spec.size % count == 0 and is_log else NO_FIT


def _is_channels_first(columns: Columns, count: int, binding: InputBinding) -> bool:
    """Bare numbers do not count, as they may be a matrix that was saved transposed."""
    axes = [extent for extent in binding.spec.shape if extent != 1]
    is_log = bool(columns.table.header or columns.times or binding.options.columns)
    return is_log and len(axes) == 2 and axes[0] == count != axes[1]


def feature_columns(columns: Columns, binding: InputBinding, labels: Sequence[int]) -> list[int]:
    if binding.options.columns:
        return columns.find(binding.options.columns)
    left_out = set(labels)
    return [column for column in columns.features if column not in left_out]


class SensorTable:
    """The columns of a table that go into an input. They must fit it in exactly one way.

    `labels` are the columns of labels. None means that the table may have some, which are unused.
    """

    def __init__(
        self, columns: Columns, binding: InputBinding, labels: Sequence[int] | None = None
    ) -> None:
        self.columns, self.labels, self._binding = columns, labels or (), binding
        table, size, options = columns.table, binding.spec.size, binding.options
        rows = sum(1 for _ in islice(table.rows(), 2 * size + 2))
        untitled_times = [at for at in columns.times if not table.header and table.is_numeric(at)]
        matrix = sorted([*untitled_times, *columns.features])
        self._header_rows = int(table.has_numbered_header(rows, size // max(len(matrix), 1)))
        rows -= self._header_rows
        is_matrix = not (labels or options.columns or options.hop) and rows * len(matrix) == size
        if is_matrix and not (table.header and fit(columns, len(matrix), binding)):
            self.used, self.length = matrix, rows
        else:
            self.used = self._choose(labels)
            self.length = size // len(self.used)  # A window has this many rows.
        self.hop = options.hop or self.length
        self.rows_read = 0
        # The titles that picked the columns are kept, unless any of those is untitled.
        titles = [columns.titles[column].casefold() for column in self.used]
        self.titles = titles if all(titles) and not options.columns else []
        self._channels_first = _is_channels_first(columns, len(self.used), binding)
        # Without titles or times, a row too many is likelier an error than a second window.
        is_log = table.header or columns.times or options.hop or options.columns or labels
        if rows < self.length or (not is_log and self.length < rows < 2 * self.length):
            raise InputError(
                f"it has {rows:,} rows, but input {binding.spec} takes {self.length:,} rows of "
                f"{columns.describe(self.used)}{table.comma_hint}"
            )

    def _choose(self, labels: Sequence[int] | None) -> list[int]:
        columns, binding = self.columns, self._binding
        if (empty := columns.empty_axes()) and not binding.options.columns:
            raise InputError(f"column {empty[0]} has no values; --columns picks the others")
        titled = columns.titled_labels() if labels is None else []
        doubtful = [each for each in titled if columns.is_beside(each[0], "x")]
        sure = labels or [at for each in titled if each not in doubtful for at in each]
        used = feature_columns(columns, binding, sure)
        choices = [used]
        if not binding.options.columns and used:
            ends = used[:1] if sure else [used[0], used[-1]]
            doubtful += [[at] for at in dict.fromkeys(ends) if columns.may_be_no_feature(at)]
            choices += [feature_columns(columns, binding, [*sure, *each]) for each in doubtful]
        best = max(fit(columns, len(each), binding) for each in choices)
        choices = [each for each in choices if fit(columns, len(each), binding) == best]
        if not best:
            raise InputError(
                f"its rows give {len(used):,} values ({columns.describe(used)}), which do not fit "
                f"input {binding.spec}; --columns picks others{columns.table.comma_hint}"
            )
        if not binding.options.columns:
            # A time or a row number that would complete each row may stand for a missing column.
            extras = [] if best == FITS else [*columns.times, *columns.row_numbers]
            if len(used) + 1 == binding.spec.size:
                choices += [sorted([*used, at]) for at in extras if columns.table.is_numeric(at)]
            choices.append(columns.in_title_order(choices[0]))
        if len(flags := dict.fromkeys(map(tuple, choices))) > 1:
            raise InputError(
                f"its columns fit input {binding.spec} in more than one way; give those that the "
                f"model takes, in its order: {' or '.join(map(columns.flag, flags))}"
            )
        return choices[0]

    @property
    def steps(self) -> list[str]:
        columns = self.columns
        steps = [columns.describe(self.used)]
        left_out = {*columns.times, *columns.features} - {*self.used, *self.labels}
        if left_out:
            steps.append(f"{columns.describe(sorted(left_out))} left out")
        if self.length > 1:
            steps.append(f"windows of {self.length:,} rows, {self.hop:,} apart")
        elif self.hop > 1:
            steps.append(f"one row in {self.hop:,}")
        if self._channels_first:
            steps.append("channels first")
        return steps

    def windows(self, are_classes: bool = False) -> Iterator[Window]:
        """No window spans a damaged row, a gap in time, or a change in labels that are classes."""
        columns, table = self.columns, self.columns.table
        is_timed = self.length > 1 and not set(columns.times) & set(self.used)
        interval = columns.usual_interval() if is_timed else None
        recent: deque[tuple[int, Sequence[float]]] = deque(maxlen=self.length)
        last_row: TextRow | None = None
        last_label, count, gaps, short_rows = None, 0, 0, 0
        for row in islice(table.rows(), self._header_rows, None):
            self.rows_read += 1
            try:
                numbers = table.numbers(row, self.used)
            except InputError as error:
                count = 0
                yield f"line {row.line}", error, row
                continue
            label = [normalized_name(row.cells[column]) for column in self.labels if are_classes]
            step = columns.interval(last_row.cells, row.cells) if interval and last_row else None
            is_gap = bool(interval and step and not -interval <= step <= _GAP * interval)
            if is_gap or label != last_label:
                short_rows += count if count < self.length else 0
                gaps, count = gaps + is_gap, 0
            last_label, last_row, count = label, row, count + 1
            recent.append((row.line, numbers))
            if count >= self.length and (count - self.length) % self.hop == 0:
                yield self._window(recent, row)
        if short_rows := short_rows + (count if count < self.length else 0):
            lost = (
                f"{short_rows:,} of its {self.rows_read:,} rows give no sample, as they lie "
                f"between {'gaps in time' if gaps else 'changes of label'} in stretches that are "
                f"shorter than a window of {self.length:,} rows"
            )
            if 2 * short_rows > self.rows_read:
                raise InputError(lost)
            warnings.warn(f"{table.path}: {lost}", stacklevel=1)

    def _window(self, rows: Sequence[tuple[int, Sequence[float]]], last: TextRow) -> Window:
        lines = f"lines {rows[0][0]}-{last.line}" if self.length > 1 else f"line {last.line}"
        times = [last.cells[column] for column in self.columns.times[:1] if column not in self.used]
        numbers = np.array([each for _, each in rows] if self.length > 1 else rows[0][1])
        return " at ".join([lines, *times]), numbers.T if self._channels_first else numbers, last


def read_table(columns: Columns, binding: InputBinding) -> Input:
    """All of the table's samples. Each is a window of the result."""
    table, rate = SensorTable(columns, binding), binding.options.sample_rate
    names, windows, times, size = [], [], [], 8 * binding.spec.size
    for name, numbers, last_row in table.windows():
        if isinstance(numbers, InputError):
            raise InputError(f"{name}: {numbers}")
        names.append(name)
        windows.append(numbers)
        end = table.rows_read
        times.append(end / rate if rate else columns.seconds(last_row))
        binding.limits.check("tensor_bytes", size * len(names), "its windows' size in bytes")
    if not windows:
        raise InputError(f"it has no {table.length:,} rows without a gap in time between them")
    steps = [counted(table.rows_read, "row"), *table.steps]
    if unused := table.rows_read - end:
        steps.append(f"last {counted(unused, 'row')} left out")
    return replace(
        conversion.after(steps, conversion.convert_samples(np.array(windows), binding)),
        names=names if len(names) > 1 else None,
        times=None if None in times else np.array(times),
        kind="tables",
        titles=table.titles,
    )
