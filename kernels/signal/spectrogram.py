"""LiteRT's float audio front end: AudioSpectrogram, and Mfcc. Both work in float64."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import integer_of, require, require_rank
from motelite.kernels.common.copy import View
from motelite.kernels.common.cost import VALUE_COST
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Array, TensorSpec

_FILTERBANK_FLOOR = 1e-12  # This keeps a logarithm finite.


class AudioSpectrogram(Kernel):
    """From [samples, channels] to [channels, frames, bins], through a periodic Hann window."""

    window_size: int = 0
    stride: int = 0
    magnitude_squared: bool = False

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (audio,) = node.operands(1)
        self.check_types(audio, node.output)
        require_rank(audio, 2)
        require(self.window_size >= 2, f"window_size {self.window_size} must be at least 2")
        require(self.stride >= 1, f"stride {self.stride} must be positive")
        samples, channels = audio.shape
        starts = range(0, samples - self.window_size + 1, self.stride)
        windows = View((channels, samples, self.window_size), (1, channels, channels))
        self._frames = windows.take(1, starts)
        self._fft_length = 1 << (self.window_size - 1).bit_length()
        shape = (channels, len(starts), self._fft_length // 2 + 1)
        node.check_size(TensorSpec("complex128", shape))
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size:
            window = np.hanning(self.window_size + 1)[:-1]
            spectra = np.fft.rfft(self._frames.on(inputs[0]) * window, self._fft_length)
            outputs[0][...] = np.abs(spectra) ** (2 if self.magnitude_squared else 1)


class Mfcc(Kernel):
    """Mel-frequency cepstral coefficients of a squared spectrogram. Input 1 is the sample rate."""

    lower_frequency_limit: float = 0.0
    upper_frequency_limit: float = 0.0
    filterbank_channel_count: int = 0
    dct_coefficient_count: int = 0

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        spectrogram, sample_rate = node.operands(2)
        self.check_types(spectrogram, node.output)
        require_rank(spectrogram, 3)
        channels, frames, self._bins = spectrogram.shape
        bands, coefficients = self.filterbank_channel_count, self.dct_coefficient_count
        rate = integer_of(sample_rate)
        require(self._bins >= 2, f"{spectrogram} must have at least 2 bins")
        require(0 < coefficients <= bands, f"{bands} bands cannot give {coefficients} coefficients")
        # LiteRT reads the limits as integers.
        self._lowest, self._highest = np.trunc(
            [self.lower_frequency_limit, self.upper_frequency_limit]
        )
        self._bin_width = rate / 2 / (self._bins - 1)
        require(
            0 <= self._lowest < self._highest < self._bins * self._bin_width,
            f"{self._lowest:g} to {self._highest:g} Hz is no range of audio sampled at {rate} Hz",
        )
        node.check_size(TensorSpec("float64", (channels * frames + self._bins + bands, bands + 2)))
        self.work = (channels * frames + VALUE_COST) * bands * (self._bins + coefficients)
        return [node.output.with_shape((channels, frames, coefficients))]

    @cached_property
    def _mel_filterbank(self) -> Array:
        """[bins, bands]: triangles that are evenly spaced in mels, and overlap by half."""
        bands = self.filterbank_channel_count
        corners, spacing = np.linspace(
            _mels(self._lowest), _mels(self._highest), bands + 2, retstep=True
        )
        bins = np.arange(self._bins)[:, np.newaxis]
        triangles = 1 - np.abs(_mels(bins * self._bin_width) - corners[1:-1]) / spacing
        first_bin = int(self._lowest / self._bin_width + 1.5)
        return np.where(bins >= first_bin, np.maximum(triangles, 0), 0)

    @cached_property
    def _dct(self) -> Array:
        """[bands, coefficients]: the DCT-II."""
        bands = self.filterbank_channel_count
        angles = np.outer(np.arange(bands) + 0.5, np.arange(self.dct_coefficient_count))
        return np.asarray(np.sqrt(2 / bands) * np.cos(angles * np.pi / bands))

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        bands = np.sqrt(inputs[0], dtype=np.float64) @ self._mel_filterbank
        outputs[0][...] = np.log(np.maximum(bands, _FILTERBANK_FLOOR)) @ self._dct


def _mels(hertz: ArrayLike) -> Array:
    return np.asarray(1127 * np.log1p(np.divide(hertz, 700)))


KERNELS = {"AudioSpectrogram": AudioSpectrogram(), "Mfcc": Mfcc()}
