"""Noise reduction on a filter bank's channels: spectral subtraction, then gain control."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.kernel import State
from motelite.kernels.node import Node
from motelite.kernels.ops.signal.base import SignalKernel, require_vector, result
from motelite.kernels.primitives.signal.noise import NoiseGain, SubtractedNoise
from motelite.schema.tensor import Array, TensorSpec

_GAIN_TABLE_SIZE = 125  # the gains at 0 and 1, then four entries for each octave up to 2^32


@dataclass
class SpectralSubtraction(SignalKernel):
    """Tracks each channel's noise with a low-pass filter, and subtracts it.

    The coefficients have `spectral_subtraction_bits` fraction bits. Odd channels use the
    alternates.
    """

    alternate_one_minus_smoothing: int = 0
    alternate_smoothing: int = 0
    clamping: bool = False  # keep the noise at or below the signal
    min_signal_remaining: int = 0
    num_channels: int = 0
    one_minus_smoothing: int = 0
    smoothing: int = 0
    smoothing_bits: int = 0
    spectral_subtraction_bits: int = 0

    types = ("uint32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (channels,) = node.operands(1)
        self.require_option("num_channels", 0)
        require_vector(channels, "uint32", at_least=self.num_channels)
        self.require_option("min_signal_remaining", 0)
        self.require_option("smoothing_bits", 0, 31)
        self.require_option("spectral_subtraction_bits", 0, 63)
        self.primitive = SubtractedNoise(
            self._alternating("smoothing"),
            self._alternating("one_minus_smoothing"),
            self.min_signal_remaining,
            self.spectral_subtraction_bits,
            self.smoothing_bits,
            self.clamping,
        )
        self.state = [State(TensorSpec("uint32", (self.num_channels,)))]
        return [result(declared, "uint32", self.num_channels) for declared in node.results(2)]

    def _alternating(self, option: str) -> Array:
        shares = np.empty(self.num_channels, np.uint64)
        for parity, name in enumerate((option, f"alternate_{option}")):
            self.require_option(name, 0)
            shares[parity::2] = getattr(self, name)
        return shares


@dataclass
class Pcan(SignalKernel):
    """Per-channel amplitude normalization: a gain that depends on the noise, then a soft knee."""

    snr_shift: int = 0

    types = ("uint32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        channels, noise, gain_table = node.operands(3)
        require_vector(channels, "uint32")
        require_vector(noise, "uint32", at_least=channels.size)
        require_vector(gain_table, "int16", at_least=_GAIN_TABLE_SIZE)
        self.require_option("snr_shift", 0, 63)
        self.primitive = NoiseGain(self.snr_shift)
        return [result(node.output, "uint32", channels.size)]


KERNELS = {"SignalFilterBankSpectralSubtraction": SpectralSubtraction(), "SignalPCAN": Pcan()}
