"""A classifier's figures: counts by class and, for two classes, what a threshold trades."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.streaming import overall_scores
from motelite.interpreter.tools.scoring import plot
from motelite.interpreter.tools.scoring.events import EventErrors, event_classes, is_background
from motelite.interpreter.tools.scoring.metrics import detection_metrics, format_metric, ratio
from motelite.interpreter.tools.scoring.outputs import gives_probabilities
from motelite.interpreter.tools.scoring.requirements import Requirement
from motelite.interpreter.tools.scoring.results import WORST, Case, Evaluation, Prediction
from motelite.interpreter.tools.scoring.tasks import (
    Task,
    classes_of_output,
    first_few,
    labels_flag,
    scored_output,
)
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOP_COUNTS = (2, 3, 5, 10)
_MAX_LISTED = 20  # A confusion matrix of more classes is shown as a list.
_MUCH_BETTER = 0.2  # Another order of the classes that gains this much accuracy is the real one.
_BEYOND_CHANCE = 10  # Chance does not make another order win by this many samples.


class Classification(Evaluation):
    """`confusion[true, predicted]` counts samples."""

    task = "classify"

    def __init__(self, task: Task, networks: Sequence[Network]) -> None:
        network, count, labels = networks[0], task.classes.count, task.classes.labels
        self.positions = [position := scored_output(network, task.output)]
        spec = network.outputs[position]
        if (own := classes_of_output(network, position)) != count:
            problem = f"it has {own} classes, and the other model {count}"
            problem = problem if own else f"this is no classifier: output {spec} is not a vector"
            raise InputError(f"{network.entry.source}: {problem}")
        limits = network.settings.limits
        limits.check("tensor_bytes", 8 * count**2, "the confusion matrix's size in bytes")
        is_class_number = spec.size == 1 and spec.dtype.kind in "biu" and spec.quantization is None
        self._width = spec.size
        self._is_probability = gives_probabilities(network, position) or is_class_number
        if spec.size == count - 1 == 1 and task.threshold is None and not self._is_probability:
            raise InputError(
                f"nothing says whether output {spec} is a logit or a value from 0 to 1; "
                "give --threshold 0 for a logit, or --threshold 0.5"
            )
        super().__init__(task, networks)
        usual = 0.5 if self._is_probability else 0.0
        self.threshold = usual if task.threshold is None else task.threshold
        self.confusion = np.zeros((count, count), np.int64)
        self.events: EventErrors | None = None  # Only recordings have events.
        # Each of the model's scores is for one of these classes. ARG_MAX leaves no scores.
        self.scored_classes = range(count) if spec.size == count else [1] if count == 2 else []
        self._ranks = np.zeros(count, np.int64)  # This counts the true class's place among scores.
        self._unanswered = np.zeros(count, np.int64)
        self._dataset_labels = list(task.dataset.labels.counts)
        self._is_streaming, self._is_order_assumed = network.has_state, task.is_order_assumed
        self._event_classes = event_classes(labels, count)
        self._names_background = any(map(is_background, labels or ()))
        if task.is_order_assumed and labels:
            self.notes.append(f"the classes are {first_few(labels)}; --labels sets another order")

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
        return np.asarray(self.confusion.sum(axis=1) + self._unanswered)

    @property
    def precision(self) -> Array:
        """For each class; NaN for one that was never predicted."""
        return self._correct_fraction(self.confusion.sum(axis=0))

    @property
    def recall(self) -> Array:
        """For each class; NaN for one that has no samples."""
        return self._correct_fraction(self.support)

    @property
    def f1(self) -> Array:
        return self._correct_fraction((self.confusion.sum(axis=0) + self.support) / 2)

    @property
    def classes_seen(self) -> list[int]:
        """The classes that some sample has, or was given."""
        return list(np.flatnonzero(self.support + self.confusion.sum(axis=0)).tolist())

    @property
    def metrics(self) -> dict[str, float]:
        count, within = len(self.confusion), self._ranks.cumsum().tolist()
        metrics = {"accuracy": self.accuracy}
        if count == self._width:
            tops = (top for top in _TOP_COUNTS if top < count)
            metrics |= {f"top{top}": ratio(within[top - 1], self.evaluated) for top in tops}
        metrics["macro_f1"] = ratio(float(np.nansum(self.f1)), len(self.classes_seen))
        if count == 2:
            metrics |= {"threshold": self.threshold, **detection_metrics(self.confusion)}
            metrics |= self._roc_metrics()
        if self.events:
            metrics |= self.events.metrics()
        return metrics

    def finish(self) -> None:
        super().finish()
        if self._given_threshold is not None and len(self.confusion) > 2 and not self.events:
            raise InputError("--threshold is for two classes, or for events in recordings")
        self.warnings += self.events.warnings() if self.events else []
        # A broken model can look like a wrong order of classes, so the better one is asked.
        max(self.sides.values(), key=lambda each: each.accuracy)._check_order(self.warnings)

    def _check_order(self, warnings: list[str]) -> None:
        order = self._best_order()
        moved = [at for at, true in enumerate(order) if at != true]
        gain = sum(self.confusion[order[at], at] - self.confusion[at, at] for at in moved)
        support = self.support
        is_decisive = gain >= max(_BEYOND_CHANCE, support[moved].sum() / 2) and all(
            2 * self.confusion[order[at], at] >= support[order[at]] for at in moved
        )
        if is_decisive or (self._is_order_assumed and gain > _MUCH_BETTER * self.evaluated):
            names, best = list(map(self.name_of, order)), (self.correct + gain) / self.evaluated
            better = f"accuracy is {self.accuracy:.2%}, but {best:.2%} in another order of classes"
            if self._is_order_assumed or self.labels is None:
                raise InputError(
                    f"{better}; give the model's own order with --labels FILE, or perhaps "
                    f"{labels_flag(names)}"
                )
            warnings.append(f"{better}: {first_few(names)}")

    def failures(self, *requirements: str | Requirement) -> list[str]:
        known = filter(self._classes.knows, self._dataset_labels) if requirements else ()
        lacking = sorted(
            {self._classes.index(each) for each in known} - {*np.flatnonzero(self.support)}
        )
        missing = f"no sample of {first_few(list(map(self.name_of, lacking)))} was scored"
        return super().failures(*requirements) + ([missing] if lacking else [])

    def _commonest(self) -> list[list[int]]:
        """Pairs of a true and a predicted class, by falling count. In a tie, right ones lead."""
        cells = np.argwhere(self.confusion).tolist()
        return sorted(cells, key=lambda c: (-self.confusion[c[0], c[1]], c[0] != c[1]))

    def _best_order(self) -> list[int]:
        """The true class that suits each output, with the largest counts paired first."""
        order: dict[int, int] = {}
        free = set(range(len(self.confusion)))
        for true, at in self._commonest():
            if true in free and at not in order:
                order[at] = true
                free.remove(true)
        order |= {at: at for at in free if at not in order}
        rest = iter(sorted(free - set(order.values())))
        return [order[at] if at in order else next(rest) for at in range(len(self.confusion))]

    def plot(self) -> "Figure":
        seen = self.classes_seen
        figure, panels = plot.panels(1 + bool(self.roc) + bool(self.events), len(seen))
        counts, names = self.confusion[np.ix_(seen, seen)], list(map(self.name_of, seen))
        plot.draw_confusion(panels[0], counts, names, self.headline())
        if self.roc:
            plot.draw_roc(panels[1], self)
        if self.events:
            plot.draw_event_errors(panels[-1], self.events)
        return figure

    def tables(self) -> list[Grid]:
        fractions = np.column_stack([self.support, self.precision, self.recall, self.f1])
        figures = [
            [self.name_of(at), *map(format_metric, fractions[at], (".0f", ".3f", ".3f", ".3f"))]
            for at in self.classes_seen
        ]
        by_class = Grid(["class", "samples", "precision", "recall", "F1"], figures, ["class"])
        return [by_class, self._confusion_table(), *(self.events.tables() if self.events else [])]

    def remarks(self) -> list[str]:
        metrics, remarks = self.metrics, []
        if tops := [top for top in _TOP_COUNTS if f"top{top}" in metrics]:
            remarks.append(", ".join(f"top-{top} {metrics[f'top{top}']:.2%}" for top in tops))
        if "auc" in metrics:
            score = "score" if self._is_probability or self._width == 1 else "lead over class 0"
            auc = format_metric(metrics["auc"], ".4f")
            best = format_metric(metrics["best_threshold"], "")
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
        fractions = {"precision": self.precision, "recall": self.recall, "f1": self.f1}
        support = self.support.tolist()
        classes = [
            {"index": at, "label": self.name_of(at), "samples": support[at]}
            | {name: None if np.isnan(x[at]) else float(x[at]) for name, x in fractions.items()}
            for at in self.classes_seen
        ]
        details: dict[str, Any] = {"correct": self.correct, "accuracy": self.accuracy}
        details |= {"classes": classes, "confusion": self.confusion}
        if self.against:
            details["accuracy_against"] = self.accuracy_against
        if self.events:
            details |= self.events.details()
        return details

    def _count(self) -> str:
        return f"{self.correct:,} of {self.evaluated:,}"

    def _judge(self, case: Case, scores: Array) -> Prediction:
        row = scores[0] if len(scores) == 1 else self._overall(scores)
        listed, count = row.tolist(), len(self.confusion)
        if count == 2:
            predicted, score = self._cut(listed)
            self._scores[case.true].append(float(self._evidence(row)))
        elif count > self._width:  # The model ends in ARG_MAX.
            predicted, score = int(listed[0]), None
        else:
            predicted = listed.index(score := max(listed))
            own = listed[case.true]  # Of equal scores, the first wins.
            self._ranks[np.count_nonzero(row > own) + listed[: case.true].count(own)] += 1
        self.confusion[case.true, predicted] += 1
        if case.times is not None:
            self._count_events(case, scores, case.times)
        prediction = Prediction(case.name, case.true, predicted, score)
        prediction.scores = tuple(listed)
        return prediction

    def _count_failure(self, case: Case) -> None:
        if len(self.confusion) > 2:
            self._unanswered[case.true] += 1
            return
        self.confusion[case.true, 1 - case.true] += 1
        self._scores[case.true].append(-WORST if case.true else WORST)

    def _overall(self, scores: Array) -> Array:
        """A word fills few of a recording's windows, so a mean would favour the background."""
        if self._names_background and self._is_probability and self._width > 1:
            peaks = scores[:, self._event_classes].max(axis=1)
            if peaks.max() >= self.threshold:
                return np.asarray(scores[peaks.argmax()])
            return np.asarray(scores.mean(axis=0))
        return overall_scores(scores, self._is_streaming)

    def _evidence(self, scores: Array) -> Array:
        """How strongly each row speaks for class 1 of 2."""
        if self._width == 2 and not self._is_probability:
            return scores[..., 1].astype(np.float64) - scores[..., 0]
        return scores[..., -1]

    def _cut(self, row: list[float]) -> tuple[int, float]:
        """One of two classes, and its score."""
        if self._width == 1:
            row = [1 - row[0] if self._is_probability else -row[0], row[0]]
        predicted = int(row[1] > row[0])
        if self._given_threshold is not None:
            predicted = int(self._evidence(np.array(row)) >= self._given_threshold)
        return predicted, row[predicted]

    def _count_events(self, case: Case, scores: Array, times: Array) -> None:
        is_logit, count = not self._is_probability, len(self.confusion)
        if len(self._event_classes) == count or (count > 2 and is_logit):
            return  # Nothing could be a false accept, or no one threshold suits all classes.
        if count == 2:
            evidence = self._evidence(scores)
            scores = np.column_stack([-evidence if is_logit else 1 - evidence, evidence])
        # A threshold between 0 and 1 shows that a single score is not a logit.
        is_logit &= not (self._width == 1 and 0 < self.threshold < 1)
        self.events = self.events or EventErrors(self._classes, self.threshold, is_logit)
        self.events.add(case.name, case.true, scores, times)

    def _confusion_table(self) -> Grid:
        seen = self.classes_seen
        if len(seen) > _MAX_LISTED:
            mistakes = [(true, at) for true, at in self._commonest() if true != at][:_MAX_LISTED]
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

    def _correct_fraction(self, totals: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.confusion.diagonal() / totals)
