"""What every evaluation has, whatever the task. A subclass for each task keeps its figures."""

import math
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.datasets.samples import Label
from motelite.interpreter.tools.scoring.metrics import Roc, format_metric, roc_of
from motelite.interpreter.tools.scoring.requirements import Requirement
from motelite.interpreter.tools.scoring.running import Outcome
from motelite.interpreter.tools.scoring.tasks import Task
from motelite.interpreter.tools.writing.pages import as_html
from motelite.interpreter.tools.writing.tables import Grid, counted
from motelite.kernels.runtimes import arithmetic_named
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WORST = 1e300  # This stands in for the score of a sample on which the model failed.
_MAX_EXAMPLES = 100
_LOWER_IS_BETTER = re.compile("mae|rmse|error|false|miss")
_MAX_UNREADABLE = 0.05  # Beyond this fraction, the figures are not the dataset's.


class _PredictionFields(NamedTuple):
    sample: str
    true: Any
    predicted: Any = None
    score: float | None = None
    against: Any = None  # The second network predicted this.
    error: str | None = None


class Prediction(_PredictionFields):
    """One sample's result. It has an `error` if it was unreadable, or the model failed on it.

    `true`, `predicted` and `against` are class numbers or, in a regression, tuples of values.
    """

    scores: tuple[float, ...] = ()  # A classifier gave these. They are not a field of the tuple.


@dataclass
class Case:
    """What is known of a sample before it is run."""

    name: str
    true: Any = None
    error: str | None = None
    times: Array | None = None  # In a recording, each window ends at this second.


class Evaluation:
    """A sample on which the model fails counts as wrong. An unreadable one is in no metric.

    The lists of examples keep the first 100.
    """

    task: str
    positions: Sequence[int]  # These outputs are scored.
    is_reconstruction = False
    against: Self | None = None  # These are the second network's figures.

    def __init__(self: Self, task: Task, networks: Sequence[Network]) -> None:
        self.samples, self._classes = task.dataset.count, task.classes
        self.labels = task.classes.labels
        self.evaluated = self.unreadable = self.failed = self.disagreements = 0
        self.first_unreadable: list[Prediction] = []
        self.first_disagreements: list[Prediction] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._given_threshold, self._first_failure = task.threshold, ""
        self._scores = (array("d"), array("d"))  # Each of two classes keeps its scores for an ROC.
        settings = networks[0].settings
        self._names = (
            Path(networks[0].entry.source).stem,
            arithmetic_named(settings.arithmetic).name,
        )
        self.against = type(self)(task, networks[1:]) if networks[1:] else None

    @property
    def roc(self) -> Roc | None:
        """None unless there are two classes, and both have samples."""
        return roc_of(*self._scores)

    @property
    def metrics(self) -> dict[str, float]:
        """The figures by name. One that the dataset leaves undefined is NaN."""
        raise NotImplementedError

    def failures(self, *requirements: str | Requirement) -> list[str]:
        """The requirements, such as "mae<=0.1", that fail. None is met on part of a dataset."""
        wanted = [Requirement.of(each) if isinstance(each, str) else each for each in requirements]
        metrics = self.metrics
        for name, theirs in self.against.metrics.items() if self.against else ():
            drop = round(theirs - metrics.get(name, math.nan), 12)  # Floats make 1% of 1.0000001%.
            metrics[f"{name}_drop"] = -drop if _LOWER_IS_BETTER.search(name) else drop
        failed = [failure for each in wanted if (failure := each.failure(metrics))]
        allowed = 0 if wanted or self.against else _MAX_UNREADABLE * self.samples
        if self.unreadable > allowed:
            failed.append(f"{self.unreadable:,} of {self.samples:,} samples are unreadable")
        return failed

    def plot(self) -> "Figure":
        raise NotImplementedError

    @property
    def sides(self) -> dict[str, Self]:
        """This result and the second network's, by the names of their models."""
        if not (other := self.against):
            return {self._names[0]: self}
        names = next(
            (pair for pair in zip(self._names, other._names, strict=True) if len({*pair}) > 1),
            ("this", "the other"),
        )
        return dict(zip(names, (self, other), strict=True))

    def name_of(self, index: int) -> str:
        return (self.labels[index] if self.labels else "") or str(index)

    def __getattr__(self, name: str) -> Any:
        """Each task has figures of its own, which a type checker cannot know of."""
        raise AttributeError(f"the result of the task {self.task!r} has no {name!r}")

    def __repr__(self) -> str:
        return f"<Evaluation: {self.headline()}>"

    def _repr_html_(self) -> str:
        figures = [each.metrics for each in self.sides.values()]
        rows = [[name, *(format_metric(each[name]) for each in figures)] for name in figures[0]]
        metrics = Grid(["metric", *self.sides], rows, ["metric"])
        return "".join(map(as_html, self.tables())) + as_html(
            metrics, self.headline(), *self.warnings
        )

    # What `evaluate` and the command line use.

    def parse_label(self, label: Label) -> Any:
        """A dataset's label as the task understands it."""
        return self._classes.index(label)

    def add(self, cases: Sequence[Case], outcomes: Sequence[Sequence[Outcome]]) -> list[Prediction]:
        """`outcomes` are each network's, for the cases that have no error."""
        each_case = zip(*outcomes, strict=True)
        added = [self._add(case, [case.error] if case.error else next(each_case)) for case in cases]
        self.samples = max(self.samples, self.evaluated + self.unreadable)
        return added

    def finish(self) -> None:
        """Once all samples are in, refuse figures that are probably wrong, or warn of a limit."""
        self.samples = self.evaluated + self.unreadable
        for each, which in ((self, "the model"), (self.against, "the other model")):
            if each and each.failed:
                self.warnings.append(
                    f"{which} failed on {each.failed:,} samples, which count as wrong; "
                    f"the first is {each._first_failure}"
                )

    def tables(self) -> list[Grid]:
        return []

    def remarks(self) -> list[str]:
        """Lines that go above the headline."""
        return []

    def summary(self) -> str:
        """The main figures."""
        raise NotImplementedError

    def headline(self) -> str:
        unreadable = f"; {self.unreadable:,} unreadable" if self.unreadable else ""
        return f"{self.summary()} ({self._count()}{unreadable})"

    def details(self) -> dict[str, Any]:
        """What the JSON has for this task alone."""
        return {}

    def _judge(self, case: Case, scores: Array) -> Prediction:
        """Count one sample, which has a row of scores for each of its windows."""
        raise NotImplementedError

    def _count_failure(self, case: Case) -> None:
        """Count a sample on which the model gave no answer as the worst possible."""
        raise NotImplementedError

    def _roc_metrics(self) -> dict[str, float]:
        roc = self.roc
        figures = (roc.area(), roc.partial_area(), roc.best_threshold()) if roc else [math.nan] * 3
        return dict(zip(("auc", "partial_auc", "best_threshold"), figures, strict=True))

    def _count(self) -> str:
        return counted(self.evaluated, "sample")

    def _add(self, case: Case, outcomes: Sequence[Outcome]) -> Prediction:
        if case.error:
            self.unreadable += 1
            own = Prediction(case.name, case.true, error=case.error)
            if self.unreadable <= _MAX_EXAMPLES:
                self.first_unreadable.append(own)
            return own
        self.evaluated += 1
        if isinstance(outcome := outcomes[0], str):
            self.failed += 1
            self._first_failure = self._first_failure or f"{case.name}: {outcome}"
            self._count_failure(case)
            own = Prediction(case.name, case.true, error=outcome)
        else:
            own = self._judge(case, outcome)
        if self.against is None:
            return own
        other = self.against._add(case, outcomes[1:])
        both = own._replace(against=other.predicted)
        both.scores = own.scores
        differs = isinstance(own.predicted, int) and own.predicted != other.predicted
        if differs or bool(own.error) != bool(other.error):
            self.disagreements += 1
            if self.disagreements <= _MAX_EXAMPLES:
                self.first_disagreements.append(both)
        return both
