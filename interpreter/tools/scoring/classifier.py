"""From prepared samples to classes. This is the part that an executor runs."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import (
    Network,
    entry_of,
    fresh,
    has_state,
)
from motelite.interpreter.tools.inputs.streaming import (
    overall_scores,
    run_windows,
)
from motelite.interpreter.tools.scoring.outputs import class_count
from motelite.schema.errors import InputError, OpError
from motelite.schema.tensor import Array

# For each sample, the class and its score, or why there is none.
Verdicts = list[tuple[int, float] | str]


@dataclass(frozen=True, eq=False)
class Batch:
    """Samples with the same shapes, stacked: each input is [samples, windows, *its shape]."""

    inputs: Sequence[Array]


class Classifier:
    """Reads a network's first output as class scores. A lone score is that of class 1 of 2."""

    def __init__(self, network: Network, keep_state: bool = False) -> None:
        self.network = network
        self._width = class_count(network.outputs[0]) if network.outputs else 0
        if not self._width or not network.inputs:
            source = entry_of(network).source
            raise InputError(f"{source}: this is no classifier: its first output is not a vector")
        self.class_count = max(self._width, 2)
        self._is_streaming = has_state(network)
        self._lasting = fresh(network) if keep_state and self._is_streaming else None

    def verdicts(self, batch: Batch) -> Verdicts:
        count, windows = batch.inputs[0].shape[:2]
        if windows == 1 and self._lasting is None:
            try:
                stored = self.network.run_batch(*(array[:, 0] for array in batch.inputs))
            except OpError:  # the values of some sample are at fault, so find which
                pass
            else:
                return self._judge(self._scores(stored[0] if isinstance(stored, tuple) else stored))
        network = self._lasting or fresh(self.network)
        verdicts: Verdicts = []
        for sample in range(count):
            if self._lasting is None:
                network.reset()
            try:
                stored = run_windows(network, [each[sample] for each in batch.inputs])
            except OpError as error:
                verdicts.append(str(error))
            else:
                scores = overall_scores(self._scores(stored[0]), self._is_streaming)
                verdicts += self._judge(scores[np.newaxis])
        return verdicts

    def _scores(self, stored: Array) -> Array:
        spec = self.network.outputs[0]
        if stored[0].size != self._width:
            raise InputError(f"one sample gives {stored[0].size} scores for output {spec}")
        return values.dequantize(spec, stored).reshape(len(stored), -1)

    def _judge(self, scores: Array) -> Verdicts:
        if self._width == 1:
            scores = np.hstack([1 - scores.astype(np.float32), scores])
        best = zip(scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), strict=True)
        return ["its scores are NaN" if score != score else (at, score) for at, score in best]

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self.network)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._pickled,)


@lru_cache(maxsize=2)
def _unpickle(network: bytes) -> Classifier:
    """A worker prepares a model once, however many chunks bring it."""
    return Classifier(pickle.loads(network))


def classify(
    classifiers: Sequence[Classifier], batches: Sequence[Sequence[Batch]]
) -> list[Verdicts]:
    """Each classifier's verdicts on its own batches."""
    return [
        [verdict for batch in own for verdict in classifier.verdicts(batch)]
        for classifier, own in zip(classifiers, batches, strict=True)
    ]
