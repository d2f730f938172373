"""What every kind of dataset has in common."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from motelite.interpreter.tools.inputs.columns import plain_name
from motelite.interpreter.tools.inputs.destination import Destination
from motelite.interpreter.tools.inputs.tables import as_number, is_number
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

Item = TypeVar("Item")
# What a dataset says of a sample: a name or a number, a row of numbers, or nothing.
Truth = str | float | Array | None

NO_TRUTH = "`motelite run` takes samples that have no labels"
_CHUNK_SAMPLES, _CHUNK_VALUES = 1024, 1 << 18
_MOST_SURVEYED = 4096


class Classes:
    """Finds the class that a dataset means by a name or a number."""

    def __init__(self, count: int, labels: Sequence[str] | None) -> None:
        self.count, self.labels = count, labels
        names = [plain_name(label) for label in labels or ()]
        self._repeated = {name for name, uses in Counter(names).items() if uses > 1}
        self._by_name = {name: index for index, name in enumerate(names) if name}
        # With classes named 1 to 10, a number cannot also be a position.
        self._names_are_numbers = bool(names) and all(map(is_number, names))

    def index(self, label: Truth) -> int:
        if isinstance(label, np.ndarray):
            if label.size != self.count or not label.any():
                raise InputError(f"its label is not a one-hot row of {self.count}")
            return int(label.argmax())
        if not isinstance(label, str):
            return self._position(math.nan if label is None else label)
        name = plain_name(label)
        if name in self._by_name and name not in self._repeated:
            return self._by_name[name]
        if (number := as_number(name)) is not None and not self._names_are_numbers:
            return self._position(number)
        if self.labels is None:
            raise InputError(f"class {label!r} is a name, so the model needs --labels")
        problem = "more than once" if name in self._repeated else "nowhere"
        raise InputError(f"class {label!r} is {problem} in the labels")

    def knows(self, label: Truth) -> bool:
        try:
            self.index(label)
        except InputError:
            return False
        return True

    def _position(self, number: float) -> int:
        if not 0 <= number < self.count or number % 1:
            hint = "; does the dataset count from 1?" * (number == self.count)
            raise InputError(
                f"class {number:g} is not one of the model's, 0 to {self.count - 1}{hint}"
            )
        return int(number)


class TruthCounts:
    """How often each true answer occurs, which tells what a dataset is for before it is run."""

    def __init__(self, truths: Iterable[Truth], titles: Sequence[str] = ()) -> None:
        self.titles = titles  # of the columns or arrays
        self.width = 0  # how many values an answer has
        self.total = 0
        # A one-hot row counts as its class, and any other row as NaN.
        self.counts: Counter[str | float] = Counter()
        for truth in truths:
            self._add(truth)

    @property
    def names(self) -> list[str]:
        """The answers that are not numbers, sorted, with one spelling of each."""
        spelled = [each for each, _ in self.counts.most_common() if isinstance(each, str)]
        unique = {plain_name(each): each for each in reversed(spelled) if not is_number(each)}
        return sorted(name for name in unique.values() if name)

    @property
    def numbers(self) -> Counter[float]:
        found: Counter[float] = Counter()
        for each, count in self.counts.items():
            if (number := as_number(each) if isinstance(each, str) else each) is not None:
                found[number] += count
        return found

    def _add(self, truth: Truth) -> None:
        self.total += 1
        if truth is None:
            return
        self.width = np.size(truth) if isinstance(truth, np.ndarray) else 1
        if isinstance(truth, np.ndarray):
            is_one_hot = truth.min() >= 0 and abs(truth.sum() - 1) < 0.01 and truth.max() > 0.8
            truth = int(truth.argmax()) if is_one_hot else math.nan
        if truth in self.counts or len(self.counts) < _MOST_SURVEYED:
            self.counts[truth] += 1


@dataclass(frozen=True)
class Wanted:
    """What a dataset is read for."""

    destinations: Sequence[Destination]
    classes: Classes  # that the model has, if it is a classifier
    label_column: str | None
    needs_truth: bool = True
    value_counts: Sequence[int] = ()  # how many true values a sample has, if they are known to be

    @property
    def chunk_size(self) -> int:
        size = sum(destination.spec.size for destination in self.destinations)
        return max(1, min(_CHUNK_SAMPLES, _CHUNK_VALUES // max(size, 1)))


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    label: Truth
    content: Path | Sequence[Array] | InputError  # a file, an array for each input, or its fault


@dataclass(frozen=True)
class Dataset:
    count: int  # of samples; for windows it is an estimate
    # Given whether the truths are classes, which no window may mix.
    samples: Callable[[bool], Iterator[Sample]]
    truths: TruthCounts
    # How it was understood. Reading the samples may add to these.
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    sorts_names: bool = True  # without labels, its names are the classes in sorted order
    is_folder: bool = False


def chunks_of(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
