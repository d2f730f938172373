"""False accepts against misses, over thresholds."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from motelite.interpreter.tools.inputs.datasets import Classes
from motelite.interpreter.tools.scoring.events import Event, event_classes, find_events
from motelite.interpreter.tools.scoring.results import format_metric, ratio
from motelite.interpreter.tools.writing.tables import Grid
from motelite.schema.tensor import Array

_PROBABILITIES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.97, 0.99)
_MAX_KEPT, _MAX_LISTED = 100, 20
_OFTEN_ON = 0.1  # Accepting more of the background than this makes a count misleading.


class EventErrors:
    """At each threshold, the events in background recordings, and the keywords that are missed."""

    def __init__(self, classes: Classes, threshold: float, is_logit: bool) -> None:
        usual = [round(math.log(p / (1 - p)), 2) if is_logit else p for p in _PROBABILITIES]
        self.thresholds = sorted({*usual, threshold})
        self.positives, self.seconds = 0, 0.0  # Keyword recordings, and seconds of background.
        self.first_false_accepts: list[tuple[str, Event]] = []
        self._threshold, self._labels = threshold, classes.labels
        self._classes = event_classes(classes.labels, classes.count)
        self._false_accepts, self._misses = np.zeros((2, len(self.thresholds)), np.int64)
        self._seconds_accepted = 0.0

    def add(self, sample: str, true: int, scores: Array, times: Array) -> None:
        """`scores` has a row for each window, and a column for each class."""
        if true in self._classes:
            self.positives += 1
            self._misses += float(scores[:, true].max()) < np.array(self.thresholds)
            return
        self.seconds += float(times[-1])
        highest = scores[:, self._classes].max(axis=1).astype(np.float64)
        self._seconds_accepted += float(np.mean(highest >= self._threshold) * times[-1])
        for at, threshold in enumerate(self.thresholds):
            if highest.max() < threshold:
                break
            events = find_events(scores, times, threshold, self._labels)
            self._false_accepts[at] += len(events)
            if threshold == self._threshold:
                self.first_false_accepts += [(sample, event) for event in events]
                del self.first_false_accepts[_MAX_KEPT:]

    def rows(self) -> list[dict[str, float]]:
        counts = self.thresholds, self._false_accepts.tolist(), self._misses.tolist()
        return [
            {
                "threshold": threshold,
                "false_accepts": false_accepts,
                "false_accepts_per_hour": ratio(3600 * false_accepts, self.seconds),
                "misses": misses,
                "miss_rate": ratio(misses, self.positives),
            }
            for threshold, false_accepts, misses in zip(*counts, strict=True)
        ]

    def metrics(self) -> dict[str, float]:
        row = self.rows()[self.thresholds.index(self._threshold)]
        return {name: row[name] for name in ("false_accepts_per_hour", "miss_rate")}

    def details(self) -> dict[str, Any]:
        first = [{"sample": name, **asdict(event)} for name, event in self.first_false_accepts]
        return {"thresholds": self.rows(), "first_false_accepts": first}

    def tables(self) -> list[Grid]:
        forms = (".4g", ",", ",.2f", ",", ".2%")
        rows = [list(map(format_metric, row.values(), forms)) for row in self.rows()]
        totals = Grid(["threshold", "false accepts", "an hour", "misses", "miss rate"], rows)
        listed = [
            [name, f"{event.time:.2f} s", event.label or event.index, f"{event.score:.4f}"]
            for name, event in self.first_false_accepts[:_MAX_LISTED]
        ]
        headers = ["false accept in", "time", "class", "score"]
        return [totals, Grid(headers, listed, headers[::2])] if listed else [totals]

    def warnings(self) -> list[str]:
        part = ratio(self._seconds_accepted, self.seconds)
        warning = (
            f"the score is above the threshold for {part:.0%} of the background, so the false "
            "accepts are long ones, and their number says little"
        )
        return [warning] if part > _OFTEN_ON else []

    def __str__(self) -> str:
        per_hour, missed = map(format_metric, self.metrics().values(), (",.2f", ".2%"))
        return (
            f"at {self._threshold:g}: {per_hour} false accepts an hour in {self.seconds / 60:,.1f} "
            f"minutes of background; {missed} of {self.positives:,} events missed"
        )
