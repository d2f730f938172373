"""How well an autoencoder's error, or a model's own lone score, tells anomalies from the rest."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from motelite.interpreter.network import Network, entry_of
from motelite.interpreter.tools.inputs.datasets.samples import Classes, Truth
from motelite.interpreter.tools.scoring.results import Case, Evaluation, Prediction, share, shown
from motelite.interpreter.tools.scoring.roc import Roc, ScoresByClass, detection_metrics
from motelite.interpreter.tools.scoring.tasks import may_reconstruct
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_PERCENTILES = {"least": 0, "median": 50, "95%": 95, "99%": 99, "largest": 100}


class AnomalyDetection(Evaluation):
    """Class 0 is the normal samples, and class 1 the anomalies. Unlabelled ones count as normal."""

    task = "anomaly"

    def __init__(
        self,
        samples: int,
        classes: Classes,
        networks: Sequence[Network],
        threshold: float | None = None,
    ) -> None:
        network = networks[0]
        self.is_reconstruction = may_reconstruct(network)
        if not self.is_reconstruction and network.outputs[0].size != 1:
            raise InputError(
                f"{entry_of(network).source}: its output {network.outputs[0]} is neither one "
                f"score nor a reconstruction of its input {network.inputs[0]}"
            )
        super().__init__(samples, classes, networks, threshold=threshold)
        self.labels = ["normal", "anomaly"]
        self.scores, self._given_threshold = ScoresByClass(), threshold
        self.score_name = "mean squared error" if self.is_reconstruction else "score"

    @property
    def roc(self) -> Roc | None:
        """None unless both classes have samples."""
        return self.scores.roc()

    @property
    def metrics(self) -> dict[str, float]:
        metrics = self.scores.metrics()
        given = self._given_threshold
        threshold = metrics["best_threshold"] if given is None else given
        confusion = self.scores.counts_at(threshold) * (not math.isnan(threshold))
        accuracy = share(int(confusion.trace()), int(confusion.sum()))
        return (
            metrics | {"threshold": threshold, "accuracy": accuracy} | detection_metrics(confusion)
        )

    def truth_of(self, label: Truth) -> int | None:
        return None if label is None else min(self._classes.index(label), 1)

    def doubts(self) -> list[str]:
        auc = self.scores.metrics()["auc"]
        if math.isnan(auc):
            return ["there is no AUC, as that needs both normal samples and anomalies"]
        return ["the anomalies score lower than the rest; is 1 the label of normal?"] * (auc < 0.3)

    def tables(self) -> list[Grid]:
        rows = [
            [each["label"], each["samples"], *(shown(each[name]) for name in _PERCENTILES)]
            for each in self.details()["classes"]
        ]
        return [Grid([self.score_name, "samples", *_PERCENTILES], rows, [self.score_name])]

    def remarks(self) -> list[str]:
        metrics = self.metrics
        if math.isnan(metrics["threshold"]):
            return []
        cuts = [f"threshold {self._given_threshold}"] * (self._given_threshold is not None)
        best = f"best threshold {shown(metrics['best_threshold'], '')}"
        return [
            f"{cuts[0] if cuts else best}: finds {shown(metrics['recall'], '.2%')} of anomalies, "
            f"and flags {shown(metrics['false_positive_rate'], '.2%')} of normal samples",
            *[best] * len(cuts),
        ]

    def summary(self) -> str:
        auc, partial, _ = (shown(each, ".4f") for each in self.scores.metrics().values())
        return f"AUC {auc}, partial AUC {partial}"

    def details(self) -> dict[str, Any]:
        classes = [
            {"index": index, "label": self.name_of(index), "samples": len(scores)}
            | {
                name: float(np.percentile(scores, percent, method="inverted_cdf"))
                for name, percent in _PERCENTILES.items()
            }
            for index, scores in enumerate(map(self.scores.of_class, (0, 1)))
            if len(scores)
        ]
        return {"classes": classes}

    def _judge(self, case: Case, scores: Array) -> Prediction:
        score, threshold = float(scores.mean(dtype=np.float64)), self._given_threshold
        self.scores.add(case.true or 0, score)
        predicted = None if threshold is None else int(score >= threshold)
        return Prediction(case.name, case.true, predicted, score)
