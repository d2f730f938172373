"""The real FFT in Q15 or Q31, with the roundings of the KISS FFT inside TFLM.

Every stage divides by its radix, so both directions give 1/length of the unnormalized transform.
Complex arrays are integers with the real and imaginary parts on axis 0 and the signals on the
last axis. Products are int64; a stage's results wrap to the sample type.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from motelite.schema.tensor import Array


def split_into_radices(points: int) -> tuple[list[int], int]:
    """The radix of each stage, first to last, and the factor of `points` that none covers."""
    radices = []
    for radix in (4, 2, 3, 5):
        while points % radix == 0:
            radices.append(radix)
            points //= radix
    return radices[::-1], points


class _Stage(NamedTuple):
    """Combines `radix` transforms of `span` points into one."""

    radix: int
    span: int
    twiddles: Array  # They are the `_twiddles` of [radix, span] angles.
    roots: Array  # The radix's roots of unity are [2, radix].
    signs: Array  # A DFT of 2 or 4 points only adds and subtracts, so this matrix is exact.


class FixedPointFft:
    """`length` real samples to `length / 2 + 1` complex bins, or back if `inverse`.

    Pairs of samples are packed as complex numbers, for a complex FFT of half the length.
    """

    def __init__(self, length: int, dtype: np.dtype[Any], inverse: bool) -> None:
        self.length, self.dtype, self.inverse = length, dtype, inverse
        self._fraction_bits = 8 * dtype.itemsize - 1
        self._max_value = (1 << self._fraction_bits) - 1
        # These are bins 1, 2, ... up to a quarter of the length, and their mirror images.
        self._lower = slice(1, length // 4 + 1)
        self._upper = slice(length // 2 - 1, length // 2 - 1 - length // 4, -1)

    def spectra_of(self, samples: Array, bins: Array) -> None:
        """Fill `bins` [signals, length + 2] from `samples` [signals, length]."""
        packed = self._complex_fft(_as_complex(samples))
        spectra = _as_complex(bins)
        real, imaginary = self._divide(packed[:, 0], 2)
        spectra[0, 0], spectra[0, -1] = real + imaginary, real - imaginary
        spectra[1, 0] = spectra[1, -1] = 0
        even, odd = self._split_even_odd(packed[:, self._lower], packed[:, self._upper])
        # As in C, these sums are 32 bits wide whatever the sample type.
        spectra[:, self._lower] = (even + odd).astype(np.int32) >> 1
        spectra[:, self._upper] = _conjugate((even - odd).astype(np.int32)) >> 1

    def samples_of(self, bins: Array, samples: Array) -> None:
        """Fill `samples` [signals, length] from `bins` [signals, length + 2]."""
        spectra, packed = _as_complex(bins), _as_complex(samples)
        first, last = spectra[0, 0], spectra[0, -1]
        packed[:, 0] = self._divide(np.stack([first + last, first - last]), 2)
        even, odd = self._split_even_odd(spectra[:, self._lower], spectra[:, self._upper])
        packed[:, self._lower] = even + odd
        packed[:, self._upper] = _conjugate(even - odd)
        packed[...] = self._complex_fft(packed)

    def _split_even_odd(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """The contributions of the even and the odd samples in bins that mirror each other."""
        lower, upper = self._divide(lower, 2), self._divide(_conjugate(upper), 2)
        even, difference = (lower + upper).astype(self.dtype), (lower - upper).astype(self.dtype)
        odd = self._multiply(difference, self._super_twiddles).astype(self.dtype)
        return even.astype(np.int64), odd

    def _complex_fft(self, values: Array) -> Array:
        """Decimation in time. Transforms of interleaved subsequences lie along the last axis."""
        shape = values.shape
        for stage in self._stages:
            parts = values.reshape(2, stage.span, stage.radix, -1).swapaxes(1, 2)
            terms = self._multiply(self._divide(parts, stage.radix), stage.twiddles)
            values = self._butterfly(terms.reshape(2, stage.radix, -1), stage).astype(self.dtype)
        return values.reshape(shape)

    def _butterfly(self, terms: Array, stage: _Stage) -> Array:
        """The DFT along axis 1."""
        if stage.radix % 2 == 0:
            return np.asarray(stage.signs @ terms.reshape(2 * stage.radix, -1))
        # Terms k and -k meet the same cosine and opposite sines, and so do results k and -k.
        pairs = stage.radix // 2
        first, ahead, behind = terms[:, :1], terms[:, 1 : pairs + 1], terms[:, :pairs:-1]
        sums, differences = ahead + behind, ahead - behind
        cosines, sines = stage.roots[:, 1 : pairs + 1, None]
        if stage.radix == 3:
            cosine_part, sine_part = first - (sums >> 1), self._round(differences * sines)
        else:
            cosine_part = first + self._radix5_products(sums, cosines, 1)
            sine_part = self._radix5_products(differences, sines, -1)
        sine_part = _conjugate(sine_part)[::-1]  # This multiplies by i.
        total = first + sums.sum(axis=1, keepdims=True)
        return np.concatenate(
            [total, cosine_part + sine_part, (cosine_part - sine_part)[:, ::-1]], axis=1
        )

    def _radix5_products(self, pairs: Array, weights: Array, sign: int) -> Array:
        """For radix 5: (a, b) by (u, v) gives (au + bv, av + sign * bu), each product rounded."""
        straight, crossed = self._round(pairs * weights), self._round(pairs * weights[::-1])
        return np.stack([straight.sum(axis=1), crossed[:, 0] + sign * crossed[:, 1]], axis=1)

    def _round(self, products: Array) -> Array:
        products += 1 << (self._fraction_bits - 1)
        products >>= self._fraction_bits
        return products

    def _divide(self, values: Array, divisor: int) -> Array:
        reciprocal = np.int64(self._max_value // divisor)
        return self._round(np.multiply(values, reciprocal, order="C"))

    def _multiply(self, values: Array, twiddles: Array) -> Array:
        return self._round(values * twiddles[0] + values[::-1] * twiddles[1:])

    def on_circle(self, angles: Array) -> Array:
        """Cosines and sines in fixed point. Angles turn clockwise for the forward transform."""
        angles = angles if self.inverse else -angles
        exact = np.stack([np.cos(angles), np.sin(angles)])
        return np.asarray(np.floor(0.5 + self._max_value * exact), np.int64)

    @cached_property
    def _super_twiddles(self) -> Array:
        bins = np.arange(1, self.length // 4 + 1)
        return _twiddles(*self.on_circle(np.pi * (bins / (self.length // 2) + 0.5)))

    @cached_property
    def _stages(self) -> list[_Stage]:
        points = self.length // 2
        circle = self.on_circle(2 * np.pi * np.arange(points) / points)
        stages, span = [], 1
        for radix in split_into_radices(points)[0]:
            exponents = np.outer(np.arange(radix), np.arange(span)) * (points // (radix * span))
            cosines, sines = circle[:, exponents]
            cosines[0] = self._max_value + 1  # The first term is not rotated, so not rounded.
            roots = circle[:, :: points // radix]
            real, imaginary = np.sign(roots[:, np.outer(range(radix), range(radix)) % radix])
            signs = np.block([[real, -imaginary], [imaginary, real]])
            stages.append(_Stage(radix, span, _twiddles(cosines, sines), roots, signs))
            span *= radix
        return stages


def _twiddles(cosines: Array, sines: Array) -> Array:
    """Twiddle factors, laid out to multiply a complex array."""
    return np.stack([cosines, -sines, sines])[..., None]


def _as_complex(interleaved: Array) -> Array:
    """A view of [signals, 2 * points] as [2, points, signals]."""
    return interleaved.reshape(len(interleaved), -1, 2).T


def _conjugate(values: Array) -> Array:
    conjugates = values.copy()
    np.negative(values[1], out=conjugates[1])
    return conjugates
