"""SignalFilterBankSpectralSubtraction and SignalPCAN: noise reduction, then gain control."""

import numpy as np

from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node, State
from motelite.kernels.quantization.transcendental import bit_length
from motelite.kernels.signal.base import SignalKernel, require_vector, result
from motelite.schema.tensor import Array, TensorSpec

POSITION_BITS = 10  # A position within an octave has this many fraction bits.
SNR_BITS = 12  # A signal-to-noise ratio has this many.
PCAN_BITS = 6  # PCAN's output has this many.
_GAIN_TABLE_SIZE = 125  # It has the gains at 0 and 1, then four entries for each octave.


class SpectralSubtractionParams(Params):
    """The channels less their noise, and the noise, which is also the state.

    The noise is a running mix of itself and the signal, with `smoothing_bits` more fraction bits.
    """

    signal_weights: Array  # These two have a uint64 for each channel.
    noise_weights: Array
    min_signal_remaining: int  # So much of a channel remains, whatever the noise.
    fraction_bits: int  # All three have this many fraction bits.
    smoothing_bits: int
    clamping: bool  # It keeps the noise at or below the signal.


class SpectralSubtraction(SignalKernel):
    """Tracks each channel's noise with a low-pass filter, and subtracts it.

    The coefficients have `spectral_subtraction_bits` fraction bits. Odd channels use the
    alternates.
    """

    alternate_one_minus_smoothing: int = 0
    alternate_smoothing: int = 0
    clamping: bool = False  # It keeps the noise at or below the signal.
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
        self.params: SpectralSubtractionParams = SpectralSubtractionParams(
            self._alternating("smoothing"),
            self._alternating("one_minus_smoothing"),
            self.min_signal_remaining,
            self.spectral_subtraction_bits,
            self.smoothing_bits,
            self.clamping,
        )
        self.state = [State(TensorSpec("uint32", (self.num_channels,)))]
        return [result(declared, "uint32", self.num_channels) for declared in node.results(2)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params = self.params
        cleaned, reported_noise, noise = outputs
        channels = inputs[0][: params.signal_weights.size]
        signal = channels << params.smoothing_bits
        mixed = signal * params.signal_weights + noise * params.noise_weights
        noise[...] = mixed >> params.fraction_bits
        removed = np.minimum(noise, signal)
        if params.clamping:
            noise[...] = removed
        reported_noise[...] = noise
        floor = channels * np.uint64(params.min_signal_remaining) >> params.fraction_bits
        remaining = (signal - removed) >> params.smoothing_bits
        np.maximum(remaining, floor.astype(np.uint32), out=cleaned)

    def _alternating(self, option: str) -> Array:
        coefficients = np.empty(self.num_channels, np.uint64)
        for parity, name in enumerate((option, f"alternate_{option}")):
            self.require_option(name, 0)
            coefficients[parity::2] = getattr(self, name)
        return coefficients


class PcanParams(Params):
    """Input 0 times a gain, which the int16 table in input 2 gives for the noise in input 1.

    For the ratio r = (channel * gain) >> snr_shift, it gives r² / 4 below 2, and r - 1 above.
    """

    snr_shift: int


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
        self.params: PcanParams = PcanParams(self.snr_shift)
        return [result(node.output, "uint32", channels.size)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        channels, noise, gain_table = inputs
        gains = _gains(noise[: channels.size], gain_table).astype(np.uint32)
        ratios = (np.multiply(channels, gains, dtype=np.uint64) >> self.params.snr_shift).astype(
            np.uint32
        )
        below_knee = ratios * ratios >> (2 + 2 * SNR_BITS - PCAN_BITS)
        above_knee = (ratios >> (SNR_BITS - PCAN_BITS)) - (1 << PCAN_BITS)
        outputs[0][...] = np.where(ratios < 2 << SNR_BITS, below_knee, above_knee)


def _gains(noise: Array, table: Array) -> Array:
    """The table holds a quadratic for each octave of noise, from [2, 4) upwards."""
    wide_noise = noise.astype(np.int64)
    octaves = bit_length(noise | 2) - 1
    positions = (wide_noise << POSITION_BITS >> octaves) - (1 << POSITION_BITS)
    rows = 4 * octaves - 2
    constant, linear, quadratic = table[rows], table[1:][rows], table[2:][rows]
    slopes = (quadratic * positions >> 5) + (linear.astype(np.int64) << 5)
    gains: Array = constant + ((slopes * positions + (1 << 14)) >> 15)
    np.copyto(gains, table[wide_noise & 1], where=noise < 2)
    return gains.astype(np.int16)


KERNELS = {"SignalFilterBankSpectralSubtraction": SpectralSubtraction(), "SignalPCAN": Pcan()}
