"""Where two values of one tensor differ, also if the other side gave less than all of them."""

import zlib
from dataclasses import dataclass

import numpy as np

from motelite.schema.tensor import Array, Shape

DEFAULT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Difference:
    count: int
    largest: float
    index: Shape  # The first element that differs is here.
    ours: float
    theirs: float


@dataclass(frozen=True, eq=False)
class PartialTensor:
    """The range of each of a tensor's first values. A value printed with few digits has a gap."""

    low: Array
    high: Array

    @property
    def basis(self) -> str:
        return "values" if np.array_equal(self.low, self.high, equal_nan=True) else "rounded values"

    def nearest_to(self, ours: Array) -> Array:
        nearest = ours.flatten()
        first = nearest[: self.low.size]
        first[:] = np.minimum(np.maximum(first, self.low), self.high)
        return nearest.reshape(ours.shape)


@dataclass(frozen=True)
class Checksum:
    """zlib's CRC-32 of the tensor's little-endian bytes."""

    crc32: int
    basis = "checksum"

    @classmethod
    def of(cls, array: Array) -> "Checksum":
        return cls(zlib.crc32(array.astype(array.dtype.newbyteorder("<")).tobytes()))


Dump = Array | PartialTensor | Checksum


def difference(ours: Array, theirs: Array, tolerance: float) -> Difference | None:
    """Integers must be equal, floats are compared element by element, and a NaN always differs."""
    with np.errstate(all="ignore"):
        gaps = np.abs(np.subtract(ours, theirs, dtype=np.result_type(ours, np.float64)))
    differs = ours != theirs
    if is_float := ours.dtype.kind in "fc":
        magnitudes = np.where(np.isfinite(ours), np.abs(ours), 0).astype(float)
        # A sum that cancels keeps the rounding error of its terms, so there is a floor near zero.
        # Its cap keeps one huge element from hiding an error in the small ones.
        floor = min(magnitudes.max(initial=0) / 10, 10)
        differs &= ~(gaps <= tolerance * (magnitudes + floor))
    if not differs.any():
        return None
    index = tuple(map(int, np.unravel_index(np.argmax(differs), ours.shape)))
    count, largest = int(np.count_nonzero(differs)), np.max(gaps, where=differs, initial=0)
    largest = float(largest) if is_float else int(largest)
    return Difference(count, largest, index, ours[index].item(), theirs[index].item())


def difference_from(theirs: Dump, ours: Array, tolerance: float) -> Difference | None:
    """Checksums that differ give a count of 0, with themselves as the two values."""
    if isinstance(theirs, Checksum):
        if (own := Checksum.of(ours)) != theirs:
            return Difference(0, 0, (), own.crc32, theirs.crc32)
        theirs = ours  # A NaN still differs.
    if isinstance(theirs, PartialTensor):
        theirs = theirs.nearest_to(ours)
    return difference(ours, theirs, tolerance)
