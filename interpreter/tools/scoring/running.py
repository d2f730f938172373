"""Runs batches of samples and returns their scores. This is the part that an executor runs."""

import pickle
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs.binding import Input
from motelite.interpreter.tools.inputs.streaming import run_windows
from motelite.schema.errors import InputError, OpError
from motelite.schema.tensor import Array

# A row of real values for each of a sample's windows, or the reason why the model gave none.
Outcome = Array | str
# Samples of the same shapes, as an array [samples, windows, *its tensor's shape] for each input.
# An autoencoder's has one more, with the real values that it is to reconstruct.
Batch = list[Array]


def stacked(groups: Iterable[tuple[int, Sequence[Input]]], with_targets: bool) -> list[Batch]:
    """Join neighbours of the same shapes. Each group is a count of samples, and their inputs."""
    parts = (
        [
            array.reshape(count, -1, *array.shape[1:])
            for array in [each.windows for each in inputs]
            + ([inputs[0].real] if with_targets else [])
        ]
        for count, inputs in groups
    )
    # A single long recording stays in its temporary file, as joining it would copy it.
    return [
        [np.concatenate(each) if each[1:] else each[0] for each in zip(*alike, strict=True)]
        for _, alike in groupby(parts, lambda arrays: [array.shape[1:] for array in arrays])
    ]


class Runner:
    """Gives the outputs at `positions` side by side, or the error of a reconstruction."""

    def __init__(
        self, network: Network, positions: Sequence[int], reconstructs: bool, keep_state: bool
    ) -> None:
        self._network, self._positions, self.reconstructs = network, tuple(positions), reconstructs
        self._stream = network.fresh() if keep_state and network.has_state else None

    def outcomes(self, batch: Batch) -> list[Outcome]:
        inputs, targets = (batch[:-1], batch[-1]) if self.reconstructs else (batch, None)
        count, windows = inputs[0].shape[:2]
        if windows == 1 and self._stream is None:
            try:
                outputs = self._network.run_batch(*(array[:, 0] for array in inputs))
            except OpError:
                pass  # The loop below finds the sample that is at fault.
            else:
                outputs = outputs if isinstance(outputs, tuple) else [outputs]
                return usable(self._scores(outputs, targets)[:, np.newaxis])
        network = self._stream or self._network.fresh()
        outcomes: list[Outcome] = []
        for sample in range(count):
            if self._stream is None:
                network.reset()
            try:
                outputs = run_windows(network, [each[sample] for each in inputs])
            except OpError as error:
                outcomes.append(str(error))
            else:
                target = None if targets is None else targets[sample]
                outcomes += usable(self._scores(outputs, target)[np.newaxis])
        return outcomes

    def _scores(self, outputs: Sequence[Array], targets: Array | None) -> Array:
        """A row for each run."""
        parts = []
        for position in self._positions:
            spec, array = self._network.outputs[position], outputs[position]
            if array[0].size != (spec.size if targets is None else targets.size // len(array)):
                raise InputError(f"one sample gives {array[0].size} values for output {spec}")
            parts.append(values.dequantize(spec, array).reshape(len(array), -1))
        scores = np.hstack(parts)
        if targets is None:
            return scores
        with np.errstate(over="ignore", invalid="ignore"):
            errors = scores.astype(np.float64) - targets.reshape(scores.shape)
            return np.asarray(np.square(errors).mean(axis=1, keepdims=True))

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self._network)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._pickled, self._positions, self.reconstructs)


def usable(samples: Array) -> list[Outcome]:
    """Minus infinity is a valid score, since it is the logarithm of 0."""
    is_usable = np.asarray((samples < np.inf).all(axis=(1, 2))).tolist()
    return [
        scores if ok else "its output is NaN or infinite"
        for scores, ok in zip(samples, is_usable, strict=True)
    ]


@lru_cache(maxsize=2)
def _unpickle(network: bytes, positions: tuple[int, ...], reconstructs: bool) -> Runner:
    """A worker prepares a model once, however many chunks bring it."""
    return Runner(pickle.loads(network), positions, reconstructs, keep_state=False)


def run_chunk(runners: Sequence[Runner], batches: Sequence[Sequence[Batch]]) -> list[list[Outcome]]:
    """Each runner's outcomes on its own batches."""
    return [
        [outcome for batch in own for outcome in runner.outcomes(batch)]
        for runner, own in zip(runners, batches, strict=True)
    ]
