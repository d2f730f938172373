"""Fourier transforms of real signals, and complex numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.signal.fixed_fft import FixedFft
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class _RealTransform(Primitive):
    """Between `length` samples and length / 2 + 1 bins, stored as pairs: real, then imaginary."""

    type: str  # float32, int16 or int32
    signals: int
    length: int


@dataclass(frozen=True, eq=False)
class RealSpectra(_RealTransform):
    """The bins of `given` samples and then zeros. Integers are divided by the length."""

    given: int

    @cached_property
    def fixed(self) -> FixedFft:
        return FixedFft(self.length, np.dtype(self.type), inverse=False)

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec(self.type, (self.signals, self.length))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        bins, padded = outputs[0].reshape(self.signals, self.length + 2), outputs[1]
        padded[:, : self.given] = inputs[0].reshape(self.signals, self.given)
        padded[:, self.given :] = 0
        if self.type == "float32":
            np.fft.rfft(padded, out=bins.view(np.complex64))
        elif self.signals:
            self.fixed.spectra_of(padded, bins)


@dataclass(frozen=True, eq=False)
class RealSamples(_RealTransform):
    """The samples that have these bins. Every type is divided by the length."""

    @cached_property
    def fixed(self) -> FixedFft:
        return FixedFft(self.length, np.dtype(self.type), inverse=True)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        bins = inputs[0].reshape(self.signals, self.length + 2)
        samples = outputs[0].reshape(self.signals, self.length)
        if self.type == "float32":
            np.fft.irfft(bins.view(np.complex64), out=samples)
        elif self.signals:
            self.fixed.samples_of(bins, samples)


@dataclass(frozen=True, eq=False)
class PlaneSpectra(Primitive):
    """The complex64 FFT of float32 planes, cropped or padded with zeros to `height` by `width`."""

    batch: Shape
    height: int
    width: int

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("float64", (*self.batch, self.height, self.width))]  # LiteRT's precision

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        spectra, padded = outputs
        kept = inputs[0][..., : self.height, : self.width]
        padded.fill(0)
        padded[..., : kept.shape[-2], : kept.shape[-1]] = kept
        spectra[...] = np.fft.rfft2(padded)


@dataclass(frozen=True, eq=False)
class RealNumbers(Primitive):
    """One real number from each complex one."""

    part: str  # "real", "imag" or "abs"

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = getattr(np, self.part)(inputs[0])


@dataclass(frozen=True, eq=False)
class DividedParts(Primitive):
    """The parts of complex64 values over float32 `divisors`. With one, only the real part is kept.

    Each part is divided on its own: NumPy's complex division multiplies by a reciprocal.
    """

    divisors: Array

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        parts, scaled = (array.reshape(-1, 1).view(np.float32) for array in (inputs[0], outputs[0]))
        np.divide(parts[:, : self.divisors.size], self.divisors, out=scaled)
