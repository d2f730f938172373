"""Where two values of one tensor differ."""

from dataclasses import dataclass

import numpy as np

from motelite.schema.tensor import Array, Shape

DEFAULT_TOLERANCE = 1e-4
_PRINTED_PRECISION = 1e-6  # of printf's %f


@dataclass(frozen=True)
class Difference:
    count: int
    largest: float
    index: Shape  # of the first element that differs
    ours: float
    theirs: float


def difference(ours: Array, theirs: Array, tolerance: float) -> Difference | None:
    """Integers must be equal. Floats may be apart by `tolerance` times our largest magnitude."""
    wide = np.result_type(ours, np.float64)
    with np.errstate(all="ignore"):
        gaps = np.abs(np.subtract(ours, theirs, dtype=wide))
    differs = ours != theirs
    is_float = ours.dtype.kind in "fc"
    if is_float:
        peak = float(np.abs(ours[np.isfinite(ours)]).max(initial=0))
        allowed = tolerance and tolerance * peak + _PRINTED_PRECISION
        differs &= ~(gaps <= allowed) & ~(np.isnan(ours) & np.isnan(theirs))
    if not differs.any():
        return None
    index = tuple(map(int, np.unravel_index(np.argmax(differs), ours.shape)))
    largest = np.max(gaps, where=differs, initial=0)
    return Difference(
        int(np.count_nonzero(differs)),
        float(largest) if is_float else int(largest),
        index,
        ours[index].item(),
        theirs[index].item(),
    )
