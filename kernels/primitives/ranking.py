"""The positions of the largest or smallest values. Among equal values the first wins."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.schema.tensor import Array


def descending_order(values: Array) -> Array:
    """Positions along the last axis from the largest value down, with NaNs at the end."""
    return np.argsort(-values if values.dtype.kind == "f" else ~values, kind="stable")


@dataclass(frozen=True, eq=False)
class ExtremePosition(Primitive):
    """Where along `depth` input 0, read as [outer, depth, inner], is largest or smallest.

    A NaN wins only if it comes first.
    """

    outer: int
    depth: int
    inner: int
    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        rivals = inputs[0].reshape(self.outer, self.depth, self.inner)
        if rivals.dtype.kind == "f" and (ignored := np.isnan(rivals)).any():
            ignored[:, 0] = False
            rivals = np.where(ignored, -np.inf if self.largest else np.inf, rivals)
        positions = rivals.argmax(axis=1) if self.largest else rivals.argmin(axis=1)
        outputs[0][...] = positions.reshape(outputs[0].shape)


@dataclass(frozen=True, eq=False)
class LargestValues(Primitive):
    """The first `count` of each row in `descending_order`: their values, then their positions."""

    rows: int
    depth: int
    count: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, (values, positions) = inputs[0], outputs
        positions[...] = descending_order(x)[..., : self.count]
        values[...] = np.take_along_axis(x, positions, axis=-1)
