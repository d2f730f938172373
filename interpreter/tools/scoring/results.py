"""What every evaluation has, whatever the task. A subclass for each task keeps its figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Truth
from motelite.interpreter.tools.scoring.requirements import Requirement
from motelite.interpreter.tools.scoring.running import Outcome
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_EXAMPLES = 100
_MOST_UNREADABLE = 0.05  # of the samples; beyond that, the figures are not the dataset's


class _PredictionFields(NamedTuple):
    sample: str
    true: Any
    predicted: Any = None
    score: float | None = None
    against: Any = None  # what the second network predicted
    error: str | None = None


class Prediction(_PredictionFields):
    """One sample's result. With an `error` it has nothing else but, perhaps, the truth.

    `true`, `predicted` and `against` are class numbers or, in a regression, tuples of values.
    """

    scores: tuple[float, ...] = ()  # all that the classifier gave. It is no field of the tuple.


@dataclass
class Case:
    """What is known of a sample before it is run."""

    name: str
    true: Any = None
    error: str | None = None
    times: Array | None = None  # if it is a recording, the second at which each window ends


class Evaluation:
    """Unreadable samples are in no figure but their own.

    `first_unreadable` and `first_disagreements` keep 100 examples each.
    """

    task: str

    def __init__(
        self, samples: int, classes: Classes, networks: Sequence[Network], **settings: Any
    ) -> None:
        self.samples, self.labels, self._classes = samples, classes.labels, classes
        self.evaluated = self.unreadable = self.disagreements = 0
        self.first_unreadable: list[Prediction] = []
        self.first_disagreements: list[Prediction] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        rest = networks[1:]
        self._against: Any = type(self)(samples, classes, rest, **settings) if rest else None

    @property
    def against(self) -> Self | None:
        """The second network's figures."""
        second: Self | None = self._against
        return second

    @property
    def metrics(self) -> dict[str, float]:
        """The figures by name. One that the dataset leaves undefined is NaN."""
        raise NotImplementedError

    def failures(self, *requirements: str | Requirement) -> list[str]:
        """What fails: any of the requirements, such as "mae<=0.1", or too much being unreadable."""
        wanted = [Requirement.of(each) if isinstance(each, str) else each for each in requirements]
        metrics = self.metrics
        failed = [failure for each in wanted if (failure := each.failure(metrics))]
        if self.unreadable > _MOST_UNREADABLE * self.samples:
            failed.append(
                f"{self.unreadable:,} of {self.samples:,} samples are unreadable, "
                f"which is more than {_MOST_UNREADABLE:.0%}"
            )
        return failed

    def plot(self) -> "Figure":
        from motelite.interpreter.tools.scoring.plot import plot_evaluation

        return plot_evaluation(self)

    def name_of(self, index: int) -> str:
        return (self.labels[index] if self.labels else "") or str(index)

    def __getattr__(self, name: str) -> Any:
        """Each task has figures of its own, which a type checker cannot know of."""
        raise AttributeError(f"the result of the task {self.task!r} has no {name!r}")

    def __repr__(self) -> str:
        return f"<Evaluation: {self.headline()}>"

    def _repr_html_(self) -> str:
        sides = [self, self.against] if self.against else [self]
        figures = [each.metrics for each in sides]
        rows = [[name, *(shown(each[name]) for each in figures)] for name in figures[0]]
        metrics = Grid(["metric", "value", "against"][: 1 + len(sides)], rows, ["metric"])
        tables = "".join(table.as_html() for table in self.tables())
        return tables + metrics.as_html(self.headline(), *self.warnings)

    # What `evaluate` and the command line use.

    positions: Sequence[int] = (0,)  # of the outputs that are scored
    is_reconstruction = False

    def truth_of(self, label: Truth) -> Any:
        """A dataset's label as the task understands it."""
        return self._classes.index(label)

    def is_ready_after(self, outcomes: Sequence[Outcome]) -> bool:
        """Sees the first outcomes before they are added, for as long as it says False."""
        return True

    def add(self, cases: Sequence[Case], outcomes: Sequence[Sequence[Outcome]]) -> list[Prediction]:
        """`outcomes` are each network's, for the cases that have no error."""
        each_case = zip(*outcomes, strict=True)
        added = [self._add(case, [case.error] if case.error else next(each_case)) for case in cases]
        self.samples = max(self.samples, self.evaluated + self.unreadable)
        return added

    def doubts(self) -> list[str]:
        """Reasons to distrust the figures, once all samples are in."""
        return []

    def tables(self) -> list[Grid]:
        return []

    def remarks(self) -> list[str]:
        """Lines that go above the headline."""
        return []

    def summary(self) -> str:
        """The main figures."""
        raise NotImplementedError

    def headline(self) -> str:
        unreadable = f"; {self.unreadable:,} unreadable" * bool(self.unreadable)
        return f"{self.summary()} ({self._count()}{unreadable})"

    def details(self) -> dict[str, Any]:
        """What the JSON has for this task alone."""
        return {}

    def _judge(self, case: Case, scores: Array) -> Prediction:
        """Count one sample, which has a row of scores for each of its windows."""
        raise NotImplementedError

    def _count(self) -> str:
        return f"{self.evaluated:,} sample{'s' * (self.evaluated != 1)}"

    def _add(self, case: Case, outcomes: Sequence[Outcome]) -> Prediction:
        scores = [each for each in outcomes if not isinstance(each, str)]
        if error := next((each for each in outcomes if isinstance(each, str)), None):
            self.unreadable += 1
            failed = Prediction(case.name, case.true, error=error)
            self.first_unreadable += [failed] * (self.unreadable <= _MOST_EXAMPLES)
            return failed
        self.evaluated += 1
        own = self._judge(case, scores[0])
        if self.against is None:
            return own
        both = own._replace(against=self.against._add(case, scores[1:]).predicted)
        both.scores = own.scores
        if isinstance(both.predicted, int) and both.predicted != both.against:
            self.disagreements += 1
            self.first_disagreements += [both] * (self.disagreements <= _MOST_EXAMPLES)
        return both


def share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def shown(value: float, form: str = ".4g") -> str:
    return "-" if math.isnan(value) else format(value, form)
