"""How well an autoencoder's error, or a model's own single score, tells anomalies from the rest."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.datasets.samples import Label
from motelite.interpreter.tools.scoring import plot
from motelite.interpreter.tools.scoring.metrics import detection_metrics, format_metric, ratio
from motelite.interpreter.tools.scoring.results import WORST, Case, Evaluation, Prediction
from motelite.interpreter.tools.scoring.tasks import Task, may_reconstruct, scored_output
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PERCENTILES = {"least": 0, "median": 50, "95%": 95, "99%": 99, "largest": 100}
_INVERTED = 0.3  # An AUC so far below chance means that the labels are the other way round.


class AnomalyDetection(Evaluation):
    """Class 0 is the normal samples, and class 1 the anomalies. Unlabelled ones count as normal."""

    task = "anomaly"

    def __init__(self, task: Task, networks: Sequence[Network]) -> None:
        network = networks[0]
        self.positions = [position := scored_output(network, task.output)]
        self.is_reconstruction = may_reconstruct(network, position)
        if not self.is_reconstruction and network.outputs[position].size != 1:
            raise InputError(
                f"{network.entry.source}: its output {network.outputs[position]} is neither one "
                f"score nor a reconstruction of its input {network.inputs[0]}"
            )
        super().__init__(task, networks)
        self.labels = ["normal", "anomaly"]
        self.score_name = "mean squared error" if self.is_reconstruction else "score"
        self._confusion = np.zeros((2, 2), int)  # It stays empty unless a threshold is given.

    @property
    def metrics(self) -> dict[str, float]:
        """Only a given threshold is used, since the best one is fitted to the test labels."""
        threshold = math.nan if self._given_threshold is None else self._given_threshold
        accuracy = ratio(int(self._confusion.trace()), int(self._confusion.sum()))
        metrics = self._roc_metrics() | {"threshold": threshold, "accuracy": accuracy}
        return metrics | detection_metrics(self._confusion)

    def parse_label(self, label: Label) -> int | None:
        return None if label is None else min(self._classes.index(label), 1)

    def finish(self) -> None:
        super().finish()
        if not (roc := self.roc):
            self.warnings.append("there is no AUC, as that needs both normal samples and anomalies")
        elif (auc := roc.area()) < _INVERTED and self._classes.labels is None and not self.failed:
            raise InputError(
                f"samples with label 1 score lower than the rest (AUC {auc:.2f}); give "
                "--labels 1,0 if label 1 is the normal one, or else --labels 0,1"
            )

    def plot(self) -> "Figure":
        figure, panels = plot.panels(2 if self.roc else 1)
        plot.draw_anomaly_scores(
            panels[0], self._scores, self.score_name, self.metrics["threshold"]
        )
        if self.roc:
            plot.draw_roc(panels[1], self)
        return figure

    def tables(self) -> list[Grid]:
        rows = [
            [each["label"], each["samples"], *(format_metric(each[name]) for name in _PERCENTILES)]
            for each in self.details()["classes"]
        ]
        return [Grid([self.score_name, "samples", *_PERCENTILES], rows, [self.score_name])]

    def remarks(self) -> list[str]:
        metrics = self.metrics
        best = f"best threshold on this dataset {format_metric(metrics['best_threshold'], '')}"
        if self._given_threshold is None:
            return [f"{best}; --threshold gives the accuracy at one chosen on other data"]
        found, flagged = (
            format_metric(metrics[name], ".2%") for name in ("recall", "false_positive_rate")
        )
        cut = f"threshold {self._given_threshold}"
        return [f"{cut}: finds {found} of anomalies, and flags {flagged} of normal samples", best]

    def summary(self) -> str:
        auc, partial, _ = (format_metric(each, ".4f") for each in self._roc_metrics().values())
        return f"AUC {auc}, partial AUC {partial}"

    def details(self) -> dict[str, Any]:
        classes = [
            {"index": index, "label": self.name_of(index), "samples": len(scores)}
            | {
                name: float(np.percentile(scores, percent, method="inverted_cdf"))
                for name, percent in _PERCENTILES.items()
            }
            for index, scores in enumerate(self._scores)
            if scores
        ]
        return {"classes": classes}

    def _count_failure(self, case: Case) -> None:
        self._judge(case, np.array(-WORST if case.true else WORST))

    def _judge(self, case: Case, scores: Array) -> Prediction:
        score, predicted = float(scores.mean(dtype=np.float64)), None
        self._scores[case.true or 0].append(score)
        if self._given_threshold is not None:
            predicted = int(score >= self._given_threshold)
            self._confusion[case.true or 0, predicted] += 1
        return Prediction(case.name, case.true, predicted, score)
