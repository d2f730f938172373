"""Moments in a recording at which a score is high, such as a wake word being said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.columns import normalized_name
from motelite.interpreter.tools.scoring.outputs import Output, class_count, gives_probabilities
from motelite.interpreter.tools.writing.tables import counted
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

QUIET_SECONDS = 1.0  # A score that dips for less than this is still the same event.
_BACKGROUND = re.compile(
    r"(silence|unknown|noise|background|background noise|ambient|others?|none|idle|neg|negatives?"
    r"|(not|non|no)[ -].+)"
)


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
    found = [
        Event(
            float(times[windows[0]]),
            float(times[windows[-1]]),
            index,
            labels[index] if labels else None,
            float(scores[windows, index].max()),
        )
        for index in event_classes(labels, scores.shape[1])
        for windows in _stretches(scores[:, index], times, threshold)
    ]
    return sorted(found, key=lambda event: event.time)


def _stretches(scores: Array, times: Array, threshold: float) -> list[Array]:
    """For each event, its windows that reach the threshold."""
    high = np.flatnonzero(scores >= np.float64(threshold))
    is_apart = (np.diff(high) > 1) & (np.abs(np.diff(times[high])) > QUIET_SECONDS)
    return np.split(high, np.flatnonzero(is_apart) + 1) if high.size else []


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
