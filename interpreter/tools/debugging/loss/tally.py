"""One layer's errors and ranges, added up over the samples."""

from dataclasses import dataclass

import numpy as np

from motelite.interpreter.tools.debugging.compare.differences import Difference, difference
from motelite.interpreter.tools.debugging.recording import Activation
from motelite.interpreter.tools.debugging.wording import percent, short_place
from motelite.interpreter.values import dequantize, is_clipped, is_quantized
from motelite.schema.tensor import Array

_MAX_COUNTED_BYTES = 2  # Wider types have too many values to count.


@dataclass(frozen=True, eq=False, repr=False)
class LayerError:
    """One of our activations against its match. Errors are in real values, over all samples."""

    activation: Activation  # This and `match` hold the first sample's values.
    match: Activation
    difference: Difference | None  # It is the first, with the match quantized like our tensor.
    largest_error: float
    rms_error: float
    snr_db: float
    own_snr_db: float | None  # The op is rerun on the other model's inputs to it.
    clipped: float | None = None  # Our tensor cannot reach this fraction of the match's values.
    steps_used: int | None = None  # Our tensor took this many distinct values.
    effect: float | None = None  # This layer alone moves the output by this fraction.

    @property
    def steps(self) -> int:
        """How many values its type has."""
        return 1 << 8 * self.activation.spec.dtype.itemsize

    def __repr__(self) -> str:
        figures = f"SNR {self.snr_db:.1f} dB, effect {percent(self.effect) or None}"
        return f"<LayerError of {short_place(self.activation)}: {figures}>"


class Span:
    """The lowest and highest value of each channel, along the last axis."""

    def __init__(self) -> None:
        self.low: Array = np.array([np.inf])
        self.high: Array = np.array([-np.inf])

    def add(self, real: Array) -> None:
        rows = real.reshape(-1, real.shape[-1] if real.ndim else 1)
        if self.low.size not in (1, rows.shape[1]):  # The shape changes from sample to sample.
            rows = rows.reshape(-1, 1)
        self.low = np.fmin(self.low, rows.min(axis=0))
        self.high = np.fmax(self.high, rows.max(axis=0))

    @property
    def peak(self) -> float:
        return float(max(self.high.max(), -self.low.min()))


class Tally:
    def __init__(self, activation: Activation, match: Activation) -> None:
        self.activation, self.match = activation, match
        self.span, self.wanted_span = Span(), Span()  # These are kept only if it is quantized.
        self.difference: Difference | None = None
        self._count = self._clipped = 0
        self._largest = self._signal = self._noise = 0.0
        self._own_noise: float | None = 0.0
        size = activation.spec.dtype.itemsize
        is_counted = is_quantized(activation.spec) and size <= _MAX_COUNTED_BYTES
        self._is_used = np.zeros(256**size, bool) if is_counted else None

    def add(
        self, ours: Activation, wanted: Array, stored: Array, own: Array | None, tolerance: float
    ) -> None:
        """`wanted` is the match's real values, and `stored` the same in our tensor's type."""
        errors = gaps(real := ours.real, wanted)
        self.difference = self.difference or difference(ours.value, stored, tolerance)
        self._count += errors.size
        self._largest = float(np.maximum(self._largest, errors.max()))
        self._signal += energy(wanted)
        self._noise += energy(errors)
        if own is None or own.shape != wanted.shape:
            self._own_noise = None
        elif self._own_noise is not None:
            self._own_noise += energy(gaps(dequantize(ours.spec, own), wanted))
        if is_quantized(ours.spec):
            self._clipped += int(np.count_nonzero(is_clipped(ours.spec, wanted)))
            self.span.add(real)
            self.wanted_span.add(wanted)
        if self._is_used is not None:
            self._is_used[ours.value] = True  # A negative value counts from the end.

    def result(self, effect: float | None) -> LayerError:
        return LayerError(
            self.activation,
            self.match,
            self.difference,
            self._largest,
            (self._noise / self._count) ** 0.5,
            self._decibels(self._noise),
            None if self._own_noise is None else self._decibels(self._own_noise),
            self._clipped / self._count if is_quantized(self.activation.spec) else None,
            None if self._is_used is None else int(self._is_used.sum()),
            effect,
        )

    def _decibels(self, noise: float) -> float:
        return float(10 * np.log10(np.divide(self._signal, noise))) if noise else np.inf


def gaps(first: Array, second: Array) -> Array:
    return np.asarray(np.abs(np.subtract(first, second, dtype=np.result_type(first, np.float64))))


def energy(values: Array) -> float:
    return float(np.square(np.abs(values), dtype=np.float64).sum())
