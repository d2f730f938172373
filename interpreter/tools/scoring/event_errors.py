"""False accepts against misses, over thresholds."""

from collections.abc import Sequence

import numpy as np

from motelite.interpreter.tools.scoring.events import stretches
from motelite.interpreter.tools.scoring.results import share, shown
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.tensor import Array

PROBABILITIES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.97, 0.99)


class EventErrors:
    """At each threshold, the events in background recordings, and the others that have none."""

    def __init__(self, thresholds: Sequence[float]) -> None:
        self.thresholds = sorted(set(thresholds))
        self.false_accepts = np.zeros(len(self.thresholds), np.int64)
        self.misses = np.zeros(len(self.thresholds), np.int64)
        self.seconds_accepted = np.zeros(len(self.thresholds))
        self.positives, self.seconds = 0, 0.0

    def add_positive(self, scores: Array) -> None:
        self.positives += 1
        self.misses += float(scores.max()) < np.array(self.thresholds)

    def add_background(self, scores: Array, times: Array) -> None:
        """`scores` has a column for each class of event."""
        self.seconds += times[-1]
        for at, threshold in enumerate(self.thresholds):
            is_high = scores >= np.float64(threshold)
            self.seconds_accepted[at] += is_high.any(axis=1).mean() * times[-1]
            for column in np.flatnonzero(is_high.any(axis=0)):
                self.false_accepts[at] += len(stretches(scores[:, column], times, threshold))

    def rows(self) -> list[dict[str, float]]:
        counts = zip(
            self.thresholds, self.false_accepts.tolist(), self.misses.tolist(), strict=True
        )
        return [
            {
                "threshold": threshold,
                "false_accepts": false_accepts,
                "false_accepts_per_hour": share(3600 * false_accepts, float(self.seconds)),
                "misses": misses,
                "miss_rate": share(misses, self.positives),
            }
            for threshold, false_accepts, misses in counts
        ]

    def table(self) -> Grid:
        forms = (".4g", ",", ",.2f", ",", ".2%")
        rows = [list(map(shown, row.values(), forms)) for row in self.rows()]
        return Grid(["threshold", "false accepts", "an hour", "misses", "miss rate"], rows)
