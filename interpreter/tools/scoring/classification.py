"""A classifier's figures: counts by class and, for two classes, what a threshold trades."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from motelite.interpreter.network import Network, entry_of, has_state, settings_of
from motelite.interpreter.tools.inputs.datasets import Classes
from motelite.interpreter.tools.inputs.streaming import overall_scores
from motelite.interpreter.tools.scoring.event_errors import EventErrors
from motelite.interpreter.tools.scoring.events import event_classes
from motelite.interpreter.tools.scoring.outputs import gives_probabilities
from motelite.interpreter.tools.scoring.results import Case, Evaluation, Prediction, share, shown
from motelite.interpreter.tools.scoring.roc import Roc, ScoresByClass, detection_metrics
from motelite.interpreter.tools.scoring.running import Outcome
from motelite.interpreter.tools.scoring.tasks import classes_of_output
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_TOP_COUNTS = (2, 3, 5, 10)
_MOST_LISTED = 20  # classes across a matrix, or mistakes in a list
_ENOUGH_TO_TELL = 4096  # so many logits are never all between 0 and 1
_MUCH_BETTER = 0.2  # in accuracy


class Classification(Evaluation):
    """`confusion[true, predicted]` counts samples."""

    task = "classify"

    def __init__(
        self,
        samples: int,
        classes: Classes,
        networks: Sequence[Network],
        threshold: float | None = None,
    ) -> None:
        network, count = networks[0], classes.count
        if (own := classes_of_output(network)) != count:
            problem = f"it has {own} classes, and the other model {count}"
            problem = problem if own else "this is no classifier: its first output is not a vector"
            raise InputError(f"{entry_of(network).source}: {problem}")
        limits = settings_of(network).limits
        limits.check("tensor_bytes", 8 * count**2, "the confusion matrix's size in bytes")
        super().__init__(samples, classes, networks, threshold=threshold)
        self.confusion = np.zeros((count, count), np.int64)
        self.events: EventErrors | None = None  # if the samples are recordings
        self._ranks = np.zeros(count, np.int64)  # how often the true class came in each place
        self._scores = ScoresByClass()
        self._given_threshold, self._width = threshold, network.outputs[0].size
        # The class that each of the model's scores is for. A class number is no score.
        self.scored_classes = range(count) if self._width == count else [1] * (count == 2)
        self._is_streaming = has_state(network)
        self._is_probability, self._previewed = gives_probabilities(network), 0
        self._has_background = len(event_classes(classes.labels, count)) < count

    @property
    def correct(self) -> int:
        return int(self.confusion.trace())

    @property
    def accuracy(self) -> float:
        return self.correct / max(self.evaluated, 1)

    @property
    def accuracy_against(self) -> float | None:
        """The second network's accuracy."""
        return self.against.accuracy if self.against else None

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

    @property
    def threshold(self) -> float:
        if self._given_threshold is not None:
            return self._given_threshold
        return 0.0 if self._is_probability is False else 0.5

    @property
    def roc(self) -> Roc | None:
        """None unless there are two classes, and both have samples."""
        return self._scores.roc()

    @property
    def metrics(self) -> dict[str, float]:
        count, within = len(self.confusion), self._ranks.cumsum().tolist()
        metrics = {"accuracy": self.accuracy}
        if count == self._width:
            tops = (top for top in _TOP_COUNTS if top < count)
            metrics |= {f"top{top}": share(within[top - 1], self.evaluated) for top in tops}
        metrics["macro_f1"] = share(float(np.nansum(self.f1)), len(self.classes_seen))
        if count == 2:
            metrics |= {"threshold": self.threshold, **detection_metrics(self.confusion)}
            metrics |= self._scores.metrics()
        if self.events:
            metrics |= self.events.metrics()
        return metrics

    def commonest_mistakes(self, count: int) -> list[tuple[int, int]]:
        """Pairs of a true class and the class that it was taken for."""
        pairs = [(true, got) for true, got in np.argwhere(self.confusion).tolist() if true != got]
        return sorted(pairs, key=lambda pair: -self.confusion[pair])[:count]

    def is_ready_after(self, outcomes: Sequence[Outcome]) -> bool:
        """If the model does not show that it gives logits, a score beyond 0 to 1 does."""
        if self._is_probability is not None or len(self.confusion) > 2:
            return True
        self._previewed += len(outcomes)
        if any(e.min() < 0 or e.max() > 1 for e in outcomes if not isinstance(e, str)):
            self._is_probability = False
        elif self._previewed >= _ENOUGH_TO_TELL:
            self._is_probability = True
        return self._is_probability is not None

    def doubts(self) -> list[str]:
        doubts = []
        seen = np.flatnonzero(self.support).tolist()
        likeliest = self.confusion[seen].argmax(axis=1)
        accuracy = share(self.confusion[seen, likeliest].sum(), self.evaluated)
        if len(set(likeliest)) == len(seen) > 1 and accuracy > self.accuracy + _MUCH_BETTER:
            moved = [
                f"{self.name_of(t)} is {at}"
                for t, at in zip(seen, likeliest, strict=True)
                if t != at
            ]
            doubts.append(
                f"the accuracy would be {accuracy:.2%} if the model's classes were in another "
                f"order, where {', '.join(moved[:_MOST_LISTED])}; --labels sets the order"
            )
        if self.events:
            doubts += self.events.doubts()
        if self._given_threshold is not None and len(self.confusion) > 2 and not self.events:
            doubts.append("--threshold does nothing here: it is for two classes, or for events")
        return doubts

    def tables(self) -> list[Grid]:
        shares = np.column_stack([self.support, self.precision, self.recall, self.f1])
        figures = [
            [self.name_of(at), *map(shown, shares[at], (".0f", ".3f", ".3f", ".3f"))]
            for at in self.classes_seen
        ]
        by_class = Grid(["class", "samples", "precision", "recall", "F1"], figures, ["class"])
        return [by_class, self._confusion_table(), *(self.events.tables() if self.events else [])]

    def remarks(self) -> list[str]:
        metrics, remarks = self.metrics, []
        if tops := [
            f"top-{k} {metrics[f'top{k}']:.2%}" for k in _TOP_COUNTS if f"top{k}" in metrics
        ]:
            remarks.append(", ".join(tops))
        if "auc" in metrics:
            is_logit = self._is_probability is False
            score = ("logit" if self._width == 1 else "lead in logits") if is_logit else "score"
            auc, best = shown(metrics["auc"], ".4f"), shown(metrics["best_threshold"], "")
            remarks.append(
                f"class {self.name_of(1)}: {score} cut at {self.threshold:g}; "
                f"AUC {auc}, best threshold {best}"
            )
        if self.events:
            remarks.append(str(self.events))
        return remarks

    def summary(self) -> str:
        return f"accuracy {self.accuracy:.2%}"

    def details(self) -> dict[str, Any]:
        details: dict[str, Any] = {"correct": self.correct, "accuracy": self.accuracy}
        details |= {"classes": self._class_figures(), "confusion": self.confusion}
        if self.against:
            details["accuracy_against"] = self.accuracy_against
        if self.events:
            details |= self.events.details()
        return details

    def _count(self) -> str:
        return f"{self.correct:,} of {self.evaluated:,}"

    def _judge(self, case: Case, scores: Array) -> Prediction:
        row = scores[0] if len(scores) == 1 else overall_scores(scores, self._is_streaming)
        listed, count = row.tolist(), len(self.confusion)
        if count == 2:
            predicted, score = self._cut(listed)
            self._scores.add(case.true, float(self._evidence(row)))
        elif count > self._width:  # the model ends in ARG_MAX
            predicted, score = int(listed[0]), None
        else:
            predicted = listed.index(score := max(listed))
            own = listed[case.true]  # of equal scores, the first wins
            self._ranks[np.count_nonzero(row > own) + listed[: case.true].count(own)] += 1
        self.confusion[case.true, predicted] += 1
        if case.times is not None:
            self._count_events(case, scores, case.times)
        prediction = Prediction(case.name, case.true, predicted, score)
        prediction.scores = tuple(listed)
        return prediction

    def _evidence(self, scores: Array) -> Array:
        """How strongly each row speaks for class 1 of 2."""
        if self._width == 2 and self._is_probability is False:
            return scores[..., 1].astype(np.float64) - scores[..., 0]
        return scores[..., -1]

    def _cut(self, row: list[float]) -> tuple[int, float]:
        """One of two classes, and its score."""
        if self._width == 1:
            row = [-row[0] if self._is_probability is False else 1 - row[0], row[0]]
        predicted = int(row[1] > row[0])
        if self._given_threshold is not None:
            predicted = int(self._evidence(np.array(row)) >= self._given_threshold)
        return predicted, row[predicted]

    def _count_events(self, case: Case, scores: Array, times: Array) -> None:
        is_logit, count = self._is_probability is False, len(self.confusion)
        if not self._has_background or (count > 2 and not self._is_probability):
            return  # nothing could be a false accept, or no one threshold suits all classes
        if count == 2:
            evidence = self._evidence(scores)
            scores = np.column_stack([-evidence if is_logit else 1 - evidence, evidence])
        self.events = self.events or EventErrors(self._classes, self.threshold, is_logit)
        self.events.add(case.name, case.true, scores, times)

    def _class_figures(self) -> list[dict[str, Any]]:
        shares = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        support = self.support.tolist()
        return [
            {"index": at, "label": self.name_of(at), "samples": support[at]}
            | {
                name: None if np.isnan(each[at]) else float(each[at])
                for name, each in shares.items()
            }
            for at in self.classes_seen
        ]

    def _confusion_table(self) -> Grid:
        seen = self.classes_seen
        if len(seen) > _MOST_LISTED:
            mistakes = self.commonest_mistakes(_MOST_LISTED)
            rows = [[*map(self.name_of, pair), self.confusion[pair]] for pair in mistakes]
            return Grid(["true", "mistaken for", "samples"], rows, ["true", "mistaken for"])
        corner = "true \\ predicted"
        rows = [
            [
                f"{true} {self.name_of(true)}" if self.labels else true,
                *(count or "." for count in self.confusion[true, seen]),
            ]
            for true in seen
        ]
        return Grid([corner, *map(str, seen)], rows, [corner])

    def _correct_share(self, totals: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.confusion.diagonal() / totals)
