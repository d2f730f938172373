"""How well a score separates two classes, at every threshold."""

import math
from array import array
from typing import NamedTuple

import numpy as np

from motelite.schema.tensor import Array

# Partial AUC covers the false positive rates up to this, as in DCASE's and MLPerf Tiny's scoring.
FEW_FALSE_POSITIVES = 0.1
WORST = 1e300  # This stands in for the score of a sample on which the model failed.


class Roc(NamedTuple):
    """Point N accepts the scores of `thresholds[N]` and above. Point 0 accepts none."""

    thresholds: Array
    false_positive_rates: Array
    true_positive_rates: Array

    def area(self) -> float:
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))

    def partial_area(self, limit: float = FEW_FALSE_POSITIVES) -> float:
        """Stretched so that, as for the whole area, chance gives 0.5 and a perfect score 1."""
        across, up = self.false_positive_rates, self.true_positive_rates
        end = int(np.searchsorted(across, limit, side="right"))
        at_limit = np.interp(limit, across[end - 1 : end + 1], up[end - 1 : end + 1])
        area = np.trapezoid([*up[:end], at_limit], [*across[:end], limit])
        chance = limit**2 / 2
        return float(0.5 + 0.5 * (area - chance) / (limit - chance))

    def best_threshold(self) -> float:
        """Where the true positive rate is furthest above the false one.

        It is a short decimal well between two scores, so that it can be typed in again.
        """
        best = 1 + int(np.argmax((self.true_positive_rates - self.false_positive_rates)[1:]))
        accepted = float(self.thresholds[best])
        refused = float(self.thresholds[best + 1]) if best + 1 < len(self.thresholds) else accepted
        middle, margin = (accepted + refused) / 2, (accepted - refused) / 4
        rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
        return next((each for each in rounded if abs(each - middle) <= margin), accepted)

    def __repr__(self) -> str:
        return f"<Roc: {len(self.thresholds):,} points, AUC {self.area():.4f}>"


class ScoresByClass:
    """The score of every sample, in 8 bytes each: class 0's, and class 1's."""

    def __init__(self) -> None:
        self._scores = (array("d"), array("d"))

    def add(self, true: int, score: float) -> None:
        self._scores[true].append(score)

    def of_class(self, true: int) -> Array:
        return np.array(self._scores[true])

    def roc(self) -> Roc | None:
        """None unless both classes have samples."""
        if not all(self._scores):
            return None
        negatives, positives = (np.sort(self.of_class(true)) for true in (0, 1))
        thresholds = np.union1d(negatives, positives)[::-1]
        rates = (
            1 - np.searchsorted(each, thresholds) / len(each) for each in (negatives, positives)
        )
        return Roc(np.append(np.inf, thresholds), *(np.append(0, each) for each in rates))

    def metrics(self) -> dict[str, float]:
        roc = self.roc()
        figures = (roc.area(), roc.partial_area(), roc.best_threshold()) if roc else [math.nan] * 3
        return dict(zip(("auc", "partial_auc", "best_threshold"), figures, strict=True))


def detection_metrics(confusion: Array) -> dict[str, float]:
    """How well class 1 of 2 is found."""
    (rejected, false_alarms), (misses, found) = confusion.astype(np.float64)
    with np.errstate(invalid="ignore"):
        return {
            "precision": float(found / (found + false_alarms)),
            "recall": float(found / (found + misses)),
            "f1": float(2 * found / (2 * found + false_alarms + misses)),
            "false_positive_rate": float(false_alarms / (false_alarms + rejected)),
        }
