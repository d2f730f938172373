"""What the other side showed of a tensor, when that is less than all of its values."""

import zlib
from dataclasses import dataclass

import numpy as np

from motelite.interpreter.tools.debugging.compare.differences import Difference, difference
from motelite.schema.tensor import Array


@dataclass(frozen=True, eq=False)
class Bounds:
    """The least and the most that each of the first values can be. Few digits leave a gap."""

    low: Array
    high: Array

    @property
    def basis(self) -> str:
        return "values" if np.array_equal(self.low, self.high, equal_nan=True) else "rounded values"

    def difference(self, ours: Array, tolerance: float) -> Difference | None:
        nearest = ours.flatten()
        start = nearest[: self.low.size]
        start[:] = np.where(
            start > self.high, self.high, np.where(start >= self.low, start, self.low)
        )
        return difference(ours, nearest.reshape(ours.shape), tolerance)


@dataclass(frozen=True)
class Checksum:
    """zlib's CRC-32 of the tensor's little-endian bytes."""

    crc32: int
    basis = "checksum"

    def difference(self, ours: Array, tolerance: float) -> Difference | None:
        """It cannot tell how many values differ, or where: the two numbers are the checksums."""
        own = zlib.crc32(ours.astype(ours.dtype.newbyteorder("<")).tobytes())
        return None if own == self.crc32 else Difference(0, 0, (), own, self.crc32)


Glimpse = Bounds | Checksum


def difference_from(theirs: Array | Glimpse, ours: Array, tolerance: float) -> Difference | None:
    if isinstance(theirs, Glimpse):
        return theirs.difference(ours, tolerance)
    return difference(ours, theirs, tolerance)
