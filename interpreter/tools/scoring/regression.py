"""How far a model's outputs are from the true values. Only sums are kept, and points to plot."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from motelite.interpreter.network import Network, entry_of
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Truth, TruthCounts
from motelite.interpreter.tools.inputs.tables import as_number
from motelite.interpreter.tools.scoring.results import Case, Evaluation, Prediction, share, shown
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

MOST_PLOTTED = 6  # values of a sample
_MOST_POINTS = 4096
_MOST_LISTED = 20
_NUMBERED_OUTPUT = re.compile(r"output_(\d+)")


class Regression(Evaluation):
    """`by_value` has the figures of each value that the model gives, and `metrics` those of all."""

    task = "regress"

    def __init__(
        self, samples: int, classes: Classes, networks: Sequence[Network], truths: TruthCounts
    ) -> None:
        super().__init__(samples, classes, networks, truths=truths)
        outputs = _scored_outputs(networks[0], truths)
        self.positions = list(outputs.values())
        sizes = {name: networks[0].outputs[at].size for name, at in outputs.items()}
        self.value_names = [
            name if size == 1 else f"{name}[{at}]"
            for name, size in sizes.items()
            for at in range(size)
        ]
        self._titles = truths.titles if len(truths.titles) == truths.width else None
        self._absolute, self._squared, self._largest = np.zeros((3, truths.width))
        self._mean, self._spread = np.zeros((2, truths.width))  # of the true values
        self._worst_sample = ""
        self.points: list[Array] = []  # true and predicted values of every `_stride`th sample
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

    def truth_of(self, label: Truth) -> tuple[float, ...]:
        number = as_number(label) if isinstance(label, str) else label
        if number is None:
            raise InputError(f"its true value {label!r} is not a number")
        truth = tuple(np.ravel(number).astype(float).tolist())
        if not all(map(math.isfinite, truth)):
            raise InputError("its true value is not finite")
        return truth

    def tables(self) -> list[Grid]:
        if len(self.value_names) == 1:
            return []
        listed = self.by_value
        if len(listed) > _MOST_LISTED:
            listed = sorted(listed, key=lambda each: -each["mae"])[:_MOST_LISTED]
        rows = [
            [name, title or "", *map(shown, figures)]
            for name, title, *figures in (each.values() for each in listed)
        ]
        first = "output" if len(listed) == len(self.value_names) else "worst outputs"
        return [Grid([first, "truth", "MAE", "RMSE", "R2", "largest"], rows, [first, "truth"])]

    def remarks(self) -> list[str]:
        return [f"largest error {shown(self.metrics['max_error'])}, in sample {self._worst_sample}"]

    def summary(self) -> str:
        mae, rmse, r2, _ = map(shown, self.metrics.values())
        return f"mean absolute error {mae}, RMSE {rmse}, R2 {r2}"

    def details(self) -> dict[str, Any]:
        return {"by_value": self.by_value}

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
            self.points.append(np.array([true[:MOST_PLOTTED], predicted[:MOST_PLOTTED]]))
            if len(self.points) > _MOST_POINTS:
                self.points, self._stride = self.points[::2], 2 * self._stride
        return Prediction(case.name, case.true, tuple(predicted.tolist()), largest)

    def _figures(self, chosen: slice) -> dict[str, float]:
        squared, spread = self._squared[chosen], self._spread[chosen]
        count, varies = self.evaluated * len(squared), spread > 0  # R2 needs a truth that varies
        unexplained = sum(map(share, squared[varies].tolist(), spread[varies].tolist()))
        return {
            "mae": share(float(self._absolute[chosen].sum()), count),
            "rmse": math.sqrt(share(float(squared.sum()), count)),
            "r2": 1 - share(unexplained, int(varies.sum())),
            "max_error": float(self._largest[chosen].max()),
        }


def _scored_outputs(network: Network, truths: TruthCounts) -> dict[str, int]:
    """The position of each output that the true values are for, in their order."""
    named = dict(entry_of(network).output_positions)
    # The converter shuffles a Keras model's outputs, but numbers them in the signature.
    numbers = {name: _NUMBERED_OUTPUT.fullmatch(name) for name in named}
    places = {name: int(match[1]) for name, match in numbers.items() if match}
    order = sorted(named, key=(places if len(places) == len(named) else named).__getitem__)
    for names in (truths.titles, order, order[:1]):
        is_known = set(names) <= set(named)
        if is_known and sum(network.outputs[named[name]].size for name in names) == truths.width:
            return {name: named[name] for name in names}
    sizes = " + ".join(str(network.outputs[named[name]].size) for name in order)
    raise InputError(
        f"it has {truths.width} true values for each sample, but the model gives {sizes}; "
        "--label-column takes several columns or arrays"
    )
