"""Running a model along a recording, one window after another."""

import numpy as np

from motelite.interpreter.network import (
    Network,
    run_arrays,
)
from motelite.kernels.primitives import Arrays
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array


def feeds_of(windows: Arrays) -> list[list[Array]]:
    """The inputs of each run, from the windows of each input. A lone window goes to every run."""
    counts = {len(each) for each in windows} - {1}
    if len(counts) > 1:
        raise InputError(f"the recordings give different numbers of windows: {sorted(counts)}")
    runs = range(max(counts, default=1))
    return [[each[run % len(each), ...] for each in windows] for run in runs]


def run_windows(network: Network, windows: Arrays) -> list[Array]:
    """Run on each window in turn, carrying the network's state along, and stack each output."""
    runs = [run_arrays(network, feed) for feed in feeds_of(windows)]
    if any(len({array.shape for array in output}) > 1 for output in zip(*runs, strict=True)):
        raise InputError("the windows give outputs of different shapes, which cannot be stacked")
    return [np.stack(output) for output in zip(*runs, strict=True)]


def overall_scores(scores: Array, is_streaming: bool) -> Array:
    """One score for each class, from a row for each window.

    A streaming model fires for a moment, so its peak counts. Any other is averaged.
    """
    return np.asarray(scores.max(axis=0) if is_streaming else scores.mean(axis=0))
