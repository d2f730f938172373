"""Tables of many samples: a sample on each row, or a reading on each row, cut into windows."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from operator import mul
from pathlib import Path
from typing import NamedTuple

import numpy as np

from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.columns import LABEL_WORDS, Columns, plain_name
from motelite.interpreter.tools.inputs.destination import Destination, Input
from motelite.interpreter.tools.inputs.tables import TextRow, TextTable
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

TABLE_ENDINGS = (".csv", ".tsv", ".txt")
# How well a number of columns suits an input. A flat one could be filled by almost any.
NO_FIT, DIVIDES, FITS = range(3)
_MOST_CHANNELS = 32  # that are taken to be a sensor's when nothing else says so


class RowSpan(NamedTuple):
    """The rows of one sample."""

    name: str
    numbers: Array | InputError
    last_row: TextRow


class SensorTable:
    """The columns of a table that go into an input, when those in `truth` are set aside."""

    def __init__(self, columns: Columns, destination: Destination, truth: Sequence[int]) -> None:
        self.columns, self.truth = columns, truth
        self._spec, self._options = destination.spec, destination.options
        self._axes = [extent for extent in self._spec.shape if extent != 1]
        if self._options.columns:
            choices = [columns.find(self._options.columns)]
        else:  # the time is a feature only if the model cannot do without it
            with_time = [column for column in columns.numeric if column not in truth]
            choices = [[c for c in with_time if c not in columns.times], with_time]
        self.used = max(choices, key=self._fit)
        self.fit = self._fit(self.used)
        self.length = self._spec.size // len(self.used) if self.fit else 0  # of a window, in rows
        self.hop = self._options.hop or self.length
        self.rows_read = self.short_stretches = 0

    @property
    def steps(self) -> list[str]:
        times = [column for column in self.columns.times if column not in self.used]
        steps = [self.columns.describe(self.used)]
        steps += [f"time in {self.columns.describe(times)} left out"] * bool(times)
        if self.length > 1:
            steps.append(f"windows of {self.length:,} rows, {self.hop:,} apart")
        elif self.hop > 1:
            steps.append(f"one row in {self.hop:,}")
        return steps + ["channels first"] * self._is_channels_first(self.used)

    @property
    def cautions(self) -> list[str]:
        if self._options.columns:
            return []
        times = [c for c in self.columns.times if c in self.used and self.columns.titles[c]]
        fed = f"the time in {self.columns.describe(times)} is fed to the model, to fill its input"
        return [fed] * bool(times) + self.columns.order_warnings(self.used)

    def misfit(self) -> InputError:
        spec, table = self._spec, self.columns.table
        wanted = f"{spec.size:,}"
        if len(self._axes) > 1:
            wanted += f", or {self._axes[-1]:,} for each reading"
        return InputError(
            f"its rows give {len(self.used):,} values ({self.columns.describe(self.used)}), but "
            f"input {spec} takes {wanted}; --columns picks others{table.comma_hint}"
        )

    def spans(self, same: Sequence[int] = ()) -> Iterator[RowSpan]:
        """No window spans a damaged row, or a change in the columns `same`."""
        table = self.columns.table
        recent: deque[tuple[int, Sequence[float]]] = deque(maxlen=self.length)
        stretch, count = None, 0  # what the latest rows have in common, and how many have it
        for row in islice(table.rows(), int(has_numbered_header(table)), None):
            self.rows_read += 1
            try:
                numbers = table.numbers(row, self.used)
            except InputError as error:
                count = 0
                yield RowSpan(f"line {row.line}", error, row)
                continue
            if (common := [plain_name(row.cells[column]) for column in same]) != stretch:
                self.short_stretches += 0 < count < self.length
                stretch, count = common, 0
            recent.append((row.line, numbers))
            count += 1
            if count >= self.length and (count - self.length) % self.hop == 0:
                yield RowSpan(self._name(recent[0][0], row), self._arranged(recent), row)
        self.short_stretches += 0 < count < self.length

    def _name(self, first_line: int, last: TextRow) -> str:
        lines = f"lines {first_line}-{last.line}" if self.length > 1 else f"line {last.line}"
        times = [last.cells[column] for column in self.columns.times[:1] if column not in self.used]
        return " at ".join([lines, *times])

    def _arranged(self, rows: Sequence[tuple[int, Sequence[float]]]) -> Array:
        numbers = np.array([numbers for _, numbers in rows])
        if self._is_channels_first(self.used):
            return numbers.T
        return numbers[0] if self.length == 1 else numbers

    def _fit(self, used: Sequence[int]) -> int:
        if not used or not self._spec.size:
            return NO_FIT
        whole_rows = {self._spec.size, *accumulate(reversed(self._axes), mul)}
        if len(used) in whole_rows or self._is_channels_first(used):
            return FITS
        is_told = self._options.hop or self._options.columns or self.columns.times
        divides = len(self._axes) == 1 and self._spec.size % len(used) == 0
        return DIVIDES if divides and (is_told or len(used) <= _MOST_CHANNELS) else NO_FIT

    def _is_channels_first(self, used: Sequence[int]) -> bool:
        """Bare numbers may as well be a matrix that was saved the wrong way round."""
        is_log = bool(self.columns.table.header or self.columns.times or self._options.columns)
        return is_log and len(self._axes) == 2 and self._axes[0] == len(used) != self._axes[1]


def has_numbered_header(table: TextTable) -> bool:
    """Whether the first row is 0, 1, 2..., as pandas heads columns that have no names."""
    numbered = table.head[0].cells == list(map(str, range(table.width)))
    has_fractions = any(not cell.isdecimal() for row in table.head for cell in row.cells)
    return table.header is None and numbered and table.width > 1 and has_fractions


def without_truth(columns: Columns, destination: Destination) -> SensorTable:
    """The readings of a table whose true answers, if it has any, are not wanted."""
    titled = columns.titled_truths()
    surely = [each for each in titled if not columns.is_beside(each[0], "x")]
    choices = [SensorTable(columns, destination, truth) for truth in (*surely, [], *titled)]
    return max(choices, key=lambda choice: choice.fit)


def open_sensor_table(path: Path, destination: Destination) -> SensorTable | None:
    """None if the file can only be the numbers of one tensor, in whatever rows they stand."""
    table, options, spec = TextTable(path, LABEL_WORDS), destination.options, destination.spec
    readings = without_truth(Columns(table), destination)
    is_told = options.columns or options.hop
    rows = sum(1 for _ in islice(table.rows(), 2 * max(readings.length, spec.size) + 1))
    is_one_tensor = (rows - has_numbered_header(table)) * len(readings.columns.numeric) == spec.size
    if not readings.fit:
        if is_told or (table.header and not is_one_tensor and len(readings.used) > 1):
            raise readings.misfit()
        return None
    if is_told or table.header:
        return readings
    # Without titles, a row too many is likelier a mistake than the start of a second window.
    is_log = readings.columns.times or rows >= 2 * readings.length
    return readings if is_log and not is_one_tensor else None


def read_sensor_table(readings: SensorTable, destination: Destination) -> Input:
    """All of the table's samples. Each is a window of the result."""
    names, windows, times, size = [], [], [], 8 * destination.spec.size
    for name, numbers, last_row in readings.spans():
        if isinstance(numbers, InputError):
            raise InputError(f"{name}: {numbers}")
        names.append(name)
        windows.append(numbers)
        times.append(readings.columns.seconds(last_row))
        destination.limits.check("tensor_bytes", size * len(names), "its windows' size in bytes")
    if not windows:
        raise too_short(readings, destination)
    steps = [f"{readings.rows_read:,} row{'s' * (readings.rows_read > 1)}", *readings.steps]
    if truth := [column for column in readings.truth if column not in readings.used]:
        steps.append(f"{readings.columns.describe(truth)} left out")
    ends = readings.length + readings.hop * np.arange(len(windows))
    if unused := readings.rows_read - ends[-1]:
        steps.append(f"last {unused:,} row{'s' * int(unused > 1)} left out")
    if rate := destination.options.sample_rate:
        times = (ends / rate).tolist()
    return replace(
        conversion.after(steps, conversion.convert_samples(np.array(windows), destination)),
        names=names,
        times=None if None in times else np.array(times),
        is_table=True,
        cautions=tuple(readings.cautions),
    )


def too_short(readings: SensorTable, destination: Destination) -> InputError:
    return InputError(
        f"it has {readings.rows_read:,} rows, but input {destination.spec} takes "
        f"{readings.length:,} rows of {readings.columns.describe(readings.used)}"
    )
