"""Filters over the features, then filters over their recent results."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.products import Product
from motelite.kernels.primitives.recurrence import ACTIVATIONS
from motelite.kernels.requantization import Requantization
from motelite.schema.tensor import Array

STATE_AT = 4


@dataclass(frozen=True, eq=False)
class FilteredHistory(Primitive):
    """The state holds each feature filter's latest results, oldest first.

    A run drops the oldest and appends features(x) + state_zero_point, which may wrap. Then each
    unit's output is bias + sum((state - state_zero_point) * time_weights) over its own filters.
    """

    batches: int
    features: Product
    time_weights: Array  # [units, rank, memory], in the type of `bias`
    bias: Array  # float32 or int64
    output: Requantization | str  # a float layer has a key of ACTIVATIONS
    state_zero_point: int = 0

    stage_fields = ("features", "output")

    @property
    def macs(self) -> int:
        return self.batches * (self.features.weights.size + self.time_weights.size)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        history = inputs[STATE_AT].reshape(self.batches, *self.time_weights.shape)
        history[..., :-1] = history[..., 1:]
        newest = self.features(inputs[0]) + self.state_zero_point
        history[..., -1] = newest.reshape(history.shape[:-1])
        centred = np.subtract(history, self.state_zero_point, dtype=self.bias.dtype)
        sums = np.einsum("burm,urm->bu", centred, self.time_weights) + self.bias
        if isinstance(self.output, Requantization):
            self.output.apply(sums, outputs[0])
        else:
            outputs[0][...] = ACTIVATIONS[self.output](sums)
