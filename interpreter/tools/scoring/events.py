"""Moments in a recording at which a score is high, such as a wake word being said."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.columns import normalized_name
from motelite.interpreter.tools.inputs.datasets import Classes
from motelite.interpreter.tools.scoring.metrics import format_metric, ratio
from motelite.interpreter.tools.scoring.outputs import Output, class_count, gives_probabilities
from motelite.interpreter.tools.writing.tables import Grid, counted
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

_QUIET_SECONDS = 1.0  # A score that dips for less than this is still the same event.
_BACKGROUND = re.compile(
    r"(silence|unknown|noise|background|background noise|ambient|others?|none|idle|neg|negatives?"
    r"|(not|non|no)[ -].+)"
)
_PROBABILITIES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.97, 0.99)
_MAX_KEPT, _MAX_LISTED = 100, 20
_OFTEN_ON = 0.1  # Accepting more of the background than this makes a count misleading.


@dataclass(frozen=True)
class Event:
    """`time` and `end` are those of the first and the last window that reach the threshold."""

    time: float
    end: float
    index: int
    label: str | None
    score: float  # This is its peak.


@dataclass(frozen=True)
class Events:
    found: Sequence[Event]
    threshold: float
    has_classes: bool

    def __str__(self) -> str:
        return f"{counted(len(self.found), 'event')} at {self.threshold:g} or above"


def is_background(label: str) -> bool:
    return bool(_BACKGROUND.fullmatch(normalized_name(label)))


def event_classes(labels: Sequence[str] | None, count: int) -> list[int]:
    """The classes that are not the absence of an event. Of two unnamed ones, that is class 1."""
    events = [at for at, label in enumerate(labels or ()) if not is_background(label)]
    if 0 < len(events) < count:
        return events
    return [1] if count == 2 else list(range(count))


def find_events(
    scores: Array, times: Array, threshold: float, labels: Sequence[str] | None
) -> list[Event]:
    """In order of time, from a row of class scores for each window."""
    found = []
    for index in event_classes(labels, scores.shape[1]):
        label = labels[index] if labels else None
        high = np.flatnonzero(scores[:, index] >= np.float64(threshold))
        is_apart = (np.diff(high) > 1) & (np.abs(np.diff(times[high])) > _QUIET_SECONDS)
        for windows in np.split(high, np.flatnonzero(is_apart) + 1) if high.size else ():
            start, end = float(times[windows[0]]), float(times[windows[-1]])
            found.append(Event(start, end, index, label, float(scores[windows, index].max())))
    return sorted(found, key=lambda event: event.time)


def events_in(
    network: Network, outputs: Sequence[Output], times: Array, threshold: float | None
) -> Events | None:
    """Those of the first output. Unless a threshold is given, only probabilities have any."""
    is_vector = bool(outputs and class_count(outputs[0].spec))
    if threshold is None and not (is_vector and gives_probabilities(network, 0)):
        return None
    if not is_vector:
        raise InputError("--threshold finds events in scores, and the first output is not a vector")
    threshold = 0.5 if threshold is None else threshold
    scores, labels = outputs[0].real.reshape(len(times), -1), outputs[0].labels
    return Events(find_events(scores, times, threshold, labels), threshold, scores.shape[1] > 1)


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
