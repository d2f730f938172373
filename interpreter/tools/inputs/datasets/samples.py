"""What every kind of dataset has in common."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from motelite.interpreter.tools.inputs.binding import InputBinding
from motelite.interpreter.tools.inputs.columns import normalized_name
from motelite.interpreter.tools.inputs.tables import as_number, is_number
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

# What a dataset says of a sample: a name or a number, a row of numbers, or nothing.
Label = str | float | Array | None

NO_LABELS = "`motelite run` takes samples that have no labels"
_MAX_SURVEYED = 4096


class Classes:
    """Finds the class that a dataset means by a name or a number."""

    def __init__(self, count: int, labels: Sequence[str] | None) -> None:
        self.count, self.labels = count, labels
        names = [normalized_name(label) for label in labels or ()]
        self._repeated = {name for name, uses in Counter(names).items() if uses > 1}
        self._by_name = {name: index for index, name in enumerate(names) if name}
        # With classes named 1 to 10, a number cannot also be a position.
        self._names_are_numbers = bool(names) and all(map(is_number, names))

    def index(self, label: Label) -> int:
        if isinstance(label, np.ndarray):
            if label.size != self.count or not _is_one_hot(label):
                raise InputError(f"its label is not a one-hot row of {self.count}")
            return int(label.argmax())
        if not isinstance(label, str):
            if label is None or not self._names_are_numbers:
                return self._position(math.nan if label is None else label)
            label = f"{label:g}"
        name = normalized_name(label)
        if name in self._by_name and name not in self._repeated:
            return self._by_name[name]
        if (number := as_number(name)) is not None and not self._names_are_numbers:
            return self._position(number)
        if self.labels is None:
            raise InputError(f"class {label!r} is a name, so the model needs --labels")
        problem = "more than once" if name in self._repeated else "nowhere"
        raise InputError(f"class {label!r} is {problem} in the labels")

    def knows(self, label: Label) -> bool:
        try:
            self.index(label)
        except InputError:
            return False
        return True

    def _position(self, number: float) -> int:
        if not 0 <= number < self.count or number % 1:
            raise InputError(f"class {number:g} is not one of the model's, 0 to {self.count - 1}")
        return int(number)


class LabelCounts:
    """How often each label occurs, which tells what a dataset is for before it is run."""

    def __init__(self, labels: Iterable[Label], titles: Sequence[str] = ()) -> None:
        self.titles = titles  # The labels' columns or arrays have these names.
        self.width = 0  # A label has this many values.
        self.total = 0
        self.is_binary = True  # All rows hold only 0 and 1.
        # A one-hot row counts as its class, and any other row as NaN.
        self.counts: Counter[str | float] = Counter()
        for label in labels:
            self.total += 1
            if label is None:
                continue
            self.width = label.size if isinstance(label, np.ndarray) else 1
            if isinstance(label, np.ndarray):
                self.is_binary &= bool(np.isin(label, (0, 1)).all())
                label = int(label.argmax()) if _is_one_hot(label) else math.nan
            if label in self.counts or len(self.counts) < _MAX_SURVEYED:
                self.counts[label] += 1

    @property
    def names(self) -> list[str]:
        """The labels that are not numbers, sorted, with one spelling of each."""
        spelled = [each for each, _ in self.counts.most_common() if isinstance(each, str)]
        unique = {normalized_name(each): each for each in reversed(spelled) if not is_number(each)}
        return sorted(name for name in unique.values() if name)

    @property
    def numbers(self) -> Counter[float]:
        found: Counter[float] = Counter()
        for each, count in self.counts.items():
            if (number := as_number(each) if isinstance(each, str) else each) is not None:
                found[number] += count
        return found


def _is_one_hot(row: Array) -> bool:
    """Label smoothing leaves a little for the other classes."""
    return bool(row.min() >= 0 and abs(row.sum() - 1) < 0.01 and row.max() > 0.5)


@dataclass(frozen=True)
class DatasetSpec:
    """What a dataset is read for."""

    bindings: Sequence[InputBinding]
    classes: Classes  # The model has these if it is a classifier.
    label_column: str | None
    needs_labels: bool


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    label: Label
    content: Path | Sequence[Array] | InputError  # There is an array for each input.
    kind: str = "arrays"  # The arrays came from this kind of file, as in `Input`.


@dataclass(frozen=True)
class Dataset:
    kind: str  # "arrays", "tables" or "folder"
    count: int  # For windows, the number of samples is an estimate.
    # The argument says whether the labels are classes, which no window may mix.
    samples: Callable[[bool], Iterator[Sample]]
    labels: LabelCounts
    note: str  # This says how it was read.
