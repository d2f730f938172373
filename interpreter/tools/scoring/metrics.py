"""Figures that the tasks share, such as how well a score separates two classes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from motelite.schema.tensor import Array


class Roc(NamedTuple):
    """Point N accepts the scores of `thresholds[N]` and above. Point 0 accepts none."""

    thresholds: Array
    false_positive_rates: Array
    true_positive_rates: Array

    def area(self) -> float:
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))

    def partial_area(self, limit: float = 0.1) -> float:
        """Up to the false positive rate `limit`, whose default is DCASE's and MLPerf Tiny's.

        It is stretched so that, as for the whole area, chance gives 0.5 and a perfect score 1.
        """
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


def roc_of(negatives: Sequence[float], positives: Sequence[float]) -> Roc | None:
    if not negatives or not positives:
        return None
    ordered = np.sort(negatives), np.sort(positives)
    thresholds = np.union1d(*ordered)[::-1]
    rates = (1 - np.searchsorted(each, thresholds) / len(each) for each in ordered)
    return Roc(np.append(np.inf, thresholds), *(np.append(0, each) for each in rates))


def detection_metrics(confusion: Array) -> dict[str, float]:
    """How well class 1 of 2 is found."""
    (rejected, false_alarms), (misses, found) = confusion.tolist()
    return {
        "precision": ratio(found, found + false_alarms),
        "recall": ratio(found, found + misses),
        "f1": ratio(2 * found, 2 * found + false_alarms + misses),
        "false_positive_rate": ratio(false_alarms, false_alarms + rejected),
    }


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def format_metric(value: float, form: str = ".4g") -> str:
    return "-" if math.isnan(value) else format(value, form)
