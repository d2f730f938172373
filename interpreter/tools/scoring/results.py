"""What an evaluation finds. It keeps counts, so its size does not grow with the dataset."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from motelite.interpreter.tools.inputs.datasets import Classes
from motelite.schema.tensor import Array

_MOST_EXAMPLES = 100


class Prediction(NamedTuple):
    """One sample's result. With an `error` it has no classes but, perhaps, the true one."""

    sample: str
    true: int | None
    predicted: int | None = None
    score: float | None = None
    against: int | None = None  # the second network's class
    error: str | None = None

    def with_verdicts(self, *verdicts: tuple[int, float] | str) -> "Prediction":
        first, last = verdicts[0], verdicts[-1]
        if isinstance(first, str) or isinstance(last, str):
            return self._replace(error=str(first if isinstance(first, str) else last))
        return Prediction(self.sample, self.true, *first, last[0] if len(verdicts) > 1 else None)


class Evaluation:
    """`confusion[true, predicted]` counts samples. Unreadable ones are in no figure but their own.

    `first_unreadable` and `first_disagreements` keep 100 examples each.
    """

    def __init__(self, samples: int, classes: Classes, networks: int) -> None:
        self.samples, self.labels = samples, classes.labels
        self.confusion = np.zeros((classes.count, classes.count), np.int64)
        self.evaluated = self.unreadable = self.disagreements = 0
        self.first_unreadable: list[Prediction] = []
        self.first_disagreements: list[Prediction] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._correct_against = 0
        self._has_against = networks > 1

    def add(self, predictions: Iterable[Prediction]) -> None:
        for each in predictions:
            if each.error:
                self.unreadable += 1
                if self.unreadable <= _MOST_EXAMPLES:
                    self.first_unreadable.append(each)
                continue
            self.evaluated += 1
            self.confusion[each.true, each.predicted] += 1
            self._correct_against += each.against == each.true
            if each.against not in (None, each.predicted):
                self.disagreements += 1
                if self.disagreements <= _MOST_EXAMPLES:
                    self.first_disagreements.append(each)

    @property
    def correct(self) -> int:
        return int(self.confusion.trace())

    @property
    def accuracy(self) -> float:
        return self.correct / max(self.evaluated, 1)

    @property
    def accuracy_against(self) -> float | None:
        """The second network's accuracy."""
        return self._correct_against / max(self.evaluated, 1) if self._has_against else None

    @property
    def support(self) -> Array:
        """How many samples each class has."""
        return np.asarray(self.confusion.sum(axis=1))

    @property
    def precision(self) -> Array:
        """For each class; NaN for one that was never predicted."""
        return self._correct_share(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Array:
        """For each class; NaN for one that has no samples."""
        return self._correct_share(self.support)

    @property
    def f1(self) -> Array:
        return self._correct_share((self.confusion.sum(axis=0) + self.support) / 2)

    @property
    def classes_seen(self) -> list[int]:
        """The classes that some sample has, or was given."""
        return list(np.flatnonzero(self.support + self.confusion.sum(axis=0)).tolist())

    def commonest_mistakes(self, count: int) -> list[tuple[int, int]]:
        """Pairs of a true class and the class that it was taken for."""
        pairs = [(true, got) for true, got in np.argwhere(self.confusion).tolist() if true != got]
        return sorted(pairs, key=lambda pair: -self.confusion[pair])[:count]

    def name_of(self, index: int) -> str:
        return (self.labels[index] if self.labels else "") or str(index)

    def _correct_share(self, totals: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.confusion.diagonal() / totals)
