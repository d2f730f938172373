"""How far a model's outputs are from the true values. Only sums are kept, and points to plot."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.datasets.samples import Label, LabelCounts
from motelite.interpreter.tools.inputs.tables import as_number
from motelite.interpreter.tools.scoring import plot
from motelite.interpreter.tools.scoring.metrics import format_metric, ratio
from motelite.interpreter.tools.scoring.results import Case, Evaluation, Prediction
from motelite.interpreter.tools.scoring.tasks import Task, named_outputs, output_flags
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_PLOTTED = 6
_MAX_POINTS = 4096
_MAX_LISTED = 20
_NUMBERED_OUTPUT = re.compile(r"output_(\d+)")


class Regression(Evaluation):
    """`by_value` has the figures of each value that the model gives, and `metrics` those of all."""

    task = "regress"

    def __init__(self, task: Task, networks: Sequence[Network]) -> None:
        super().__init__(task, networks)
        labels = task.dataset.labels
        outputs = _scored_outputs(networks[0], labels, task.output)
        self.positions = list(outputs.values())
        sizes = {name: networks[0].outputs[at].size for name, at in outputs.items()}
        self.value_names = [
            name if size == 1 else f"{name}[{at}]"
            for name, size in sizes.items()
            for at in range(size)
        ]
        self._titles = labels.titles if len(labels.titles) == labels.width else None
        self._absolute, self._squared, self._largest = np.zeros((3, labels.width))
        self._mean, self._spread = np.zeros((2, labels.width))  # These are of the labels.
        self._worst_sample = ""
        self.points: list[Array] = []  # Every `_stride`th label and output is plotted.
        self._stride = 1

    @property
    def by_value(self) -> list[dict[str, Any]]:
        titles: Sequence[str | None] = self._titles or (None,) * len(self.value_names)
        return [
            {"output": name, "truth": title, **self._figures(slice(at, at + 1))}
            for at, (name, title) in enumerate(zip(self.value_names, titles, strict=True))
        ]

    @property
    def metrics(self) -> dict[str, float]:
        return self._figures(slice(None))

    def parse_label(self, label: Label) -> tuple[float, ...]:
        number = as_number(label) if isinstance(label, str) else label
        if number is None:
            raise InputError(f"its true value {label!r} is not a number")
        target = tuple(np.ravel(number).astype(float).tolist())
        if not all(map(math.isfinite, target)):
            raise InputError("its true value is not finite")
        return target

    def plot(self) -> "Figure":
        plotted = self.by_value[:_MAX_PLOTTED]
        figure, panels = plot.panels(len(plotted))
        sides = {name: np.array(side.points) for name, side in self.sides.items() if side.points}
        for at, (axes, value) in enumerate(zip(panels, plotted, strict=True)):
            pairs = (points[:, :, at].T for points in sides.values())
            dots = [axes.scatter(true, given, 14, alpha=0.6, linewidths=0) for true, given in pairs]
            start = sum(axes.get_xlim()) / 2
            axes.axline((start, start), slope=1, color="grey", linestyle=":", linewidth=1)
            name = plot.label(value["truth"] or value["output"])
            title = f"{name}: MAE {format_metric(value['mae'])}, R² {format_metric(value['r2'])}"
            axes.set(title=title, xlabel="true", ylabel="predicted")
            if len(dots) > 1:
                axes.legend(dots, list(map(plot.label, sides)), loc="upper left")
        return figure

    def tables(self) -> list[Grid]:
        if len(self.value_names) == 1:
            return []
        listed = self.by_value
        if len(listed) > _MAX_LISTED:
            listed = sorted(listed, key=lambda each: -each["mae"])[:_MAX_LISTED]
        rows = [
            [name, title or "", *map(format_metric, figures)]
            for name, title, *figures in (each.values() for each in listed)
        ]
        first = "output" if len(listed) == len(self.value_names) else "worst outputs"
        return [Grid([first, "label", "MAE", "RMSE", "R2", "largest"], rows, [first, "label"])]

    def remarks(self) -> list[str]:
        largest = format_metric(self.metrics["max_error"])
        return [f"largest error {largest}, in sample {self._worst_sample}"]

    def summary(self) -> str:
        mae, rmse, r2, _ = map(format_metric, self.metrics.values())
        return f"mean absolute error {mae}, RMSE {rmse}, R2 {r2}"

    def details(self) -> dict[str, Any]:
        return {"by_value": self.by_value}

    def _count_failure(self, case: Case) -> None:
        self._absolute[:] = self._squared[:] = self._largest[:] = np.inf
        self._worst_sample = case.name

    def _judge(self, case: Case, scores: Array) -> Prediction:
        true, predicted = np.array(case.true), scores.mean(axis=0, dtype=np.float64)
        errors = np.abs(predicted - true)
        largest = float(errors.max())
        if largest > self._largest.max() or not self._worst_sample:
            self._worst_sample = case.name
        with np.errstate(over="ignore", invalid="ignore"):
            self._absolute += errors
            self._squared += errors**2
            np.maximum(self._largest, errors, out=self._largest)
            # Welford's update, which stays exact for values that are large and close together.
            step = true - self._mean
            self._mean += step / self.evaluated
            self._spread += step * (true - self._mean)
        if (self.evaluated - 1) % self._stride == 0:
            self.points.append(np.array([true[:_MAX_PLOTTED], predicted[:_MAX_PLOTTED]]))
            if len(self.points) > _MAX_POINTS:
                self.points, self._stride = self.points[::2], 2 * self._stride
        return Prediction(case.name, case.true, tuple(predicted.tolist()), largest)

    def _figures(self, chosen: slice) -> dict[str, float]:
        squared, spread = self._squared[chosen], self._spread[chosen]
        count, varies = self.evaluated * len(squared), spread > 0  # R2 needs labels that vary.
        unexplained = sum(map(ratio, squared[varies].tolist(), spread[varies].tolist()))
        return {
            "mae": ratio(float(self._absolute[chosen].sum()), count),
            "rmse": math.sqrt(ratio(float(squared.sum()), count)),
            "r2": 1 - ratio(unexplained, int(varies.sum())),
            "max_error": float(self._largest[chosen].max()),
        }


def _scored_outputs(network: Network, labels: LabelCounts, output: str | None) -> dict[str, int]:
    """The name and position of each output that the labels are for, in the labels' order."""
    named = dict(network.entry.output_positions)
    if output:
        names = {position: name for name, position in named.items()}
        choices = [[names[position] for position in named_outputs(network, output)]]
    elif labels.titles and set(labels.titles) <= set(named):
        choices = [list(labels.titles)]
    else:
        choices = [[name] for name in named]
        # The converter shuffles a Keras model's outputs, but numbers them in the signature.
        if len(named) > 1 and all(map(_NUMBERED_OUTPUT.fullmatch, named)):
            choices.append(sorted(named, key=lambda name: (len(name), name)))
    sizes = {name: network.outputs[position].size for name, position in named.items()}
    fitting = [each for each in choices if sum(map(sizes.__getitem__, each)) == labels.width]
    if len(fitting) == 1:
        return {name: named[name] for name in fitting[0]}
    remedy = "--label-column takes several columns or arrays"
    if len(named) > 1:
        remedy = f"give {output_flags(network)}, or several names in the labels' order"
    given = ", ".join(f"{size} in {name!r}" for name, size in sizes.items())
    raise InputError(f"each label has {labels.width} values, and the model gives {given}; {remedy}")
