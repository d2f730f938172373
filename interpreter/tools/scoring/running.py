"""From prepared samples to scores. This is the part that an executor runs."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import Network, fresh, has_state
from motelite.interpreter.tools.inputs.streaming import run_windows
from motelite.schema.errors import InputError, OpError
from motelite.schema.tensor import Array

# A row of real values for each of a sample's windows, or why there are none.
Outcome = Array | str


@dataclass(frozen=True, eq=False)
class Batch:
    """Samples with the same shapes, stacked: each array is [samples, windows, *its shape]."""

    inputs: Sequence[Array]
    originals: Array | None = None  # the real values that the model is to reconstruct


class Runner:
    """Gives the outputs at `positions`, side by side, or else the error of a reconstruction."""

    def __init__(
        self, network: Network, positions: Sequence[int], keep_state: bool = False
    ) -> None:
        self._network, self._positions = network, tuple(positions)
        self._lasting = fresh(network) if keep_state and has_state(network) else None

    def outcomes(self, batch: Batch) -> list[Outcome]:
        count, windows = batch.inputs[0].shape[:2]
        if windows == 1 and self._lasting is None:
            try:
                stored = self._network.run_batch(*(array[:, 0] for array in batch.inputs))
            except OpError:  # the values of some sample are at fault, so find which
                pass
            else:
                stored = stored if isinstance(stored, tuple) else [stored]
                return _usable(self._scores(stored, batch.originals)[:, np.newaxis])
        network = self._lasting or fresh(self._network)
        outcomes: list[Outcome] = []
        for sample in range(count):
            if self._lasting is None:
                network.reset()
            try:
                stored = run_windows(network, [each[sample] for each in batch.inputs])
            except OpError as error:
                outcomes.append(str(error))
            else:
                originals = None if batch.originals is None else batch.originals[sample]
                outcomes += _usable(self._scores(stored, originals)[np.newaxis])
        return outcomes

    def _scores(self, stored: Sequence[Array], originals: Array | None) -> Array:
        """A row for each run."""
        parts = []
        for position in self._positions:
            spec, array = self._network.outputs[position], stored[position]
            if array[0].size != (spec.size if originals is None else originals.size // len(array)):
                raise InputError(f"one sample gives {array[0].size} values for output {spec}")
            parts.append(values.dequantize(spec, array).reshape(len(array), -1))
        scores = np.hstack(parts)
        if originals is None:
            return scores
        with np.errstate(over="ignore", invalid="ignore"):
            errors = scores.astype(np.float64) - originals.reshape(scores.shape)
            return np.asarray(np.square(errors).mean(axis=1, keepdims=True))

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self._network)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._pickled, self._positions)


def _usable(samples: Array) -> list[Outcome]:
    """Minus infinity is a fair score: it is the logarithm of 0."""
    is_usable = np.asarray((samples < np.inf).all(axis=(1, 2))).tolist()
    return [
        scores if usable else "its scores are NaN or infinite"
        for scores, usable in zip(samples, is_usable, strict=True)
    ]


@lru_cache(maxsize=2)
def _unpickle(network: bytes, positions: tuple[int, ...]) -> Runner:
    """A worker prepares a model once, however many chunks bring it."""
    return Runner(pickle.loads(network), positions)


def run_chunk(runners: Sequence[Runner], batches: Sequence[Sequence[Batch]]) -> list[list[Outcome]]:
    """Each runner's outcomes on its own batches."""
    return [
        [outcome for batch in own for outcome in runner.outcomes(batch)]
        for runner, own in zip(runners, batches, strict=True)
    ]
