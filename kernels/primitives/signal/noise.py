"""Noise reduction on uint32 channels."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.signal import bit_lengths
from motelite.schema.tensor import Array

POSITION_BITS = 10  # of a position within an octave
SNR_BITS = 12  # fraction bits of a signal-to-noise ratio
PCAN_BITS = 6  # fraction bits of PCAN's output


@dataclass(frozen=True, eq=False)
class SubtractedNoise(Primitive):
    """The channels less their noise, and the noise, which is also the state.

    The noise is a running mix of itself and the signal, with `smoothing_bits` more fraction bits.
    """

    signal_shares: Array  # uint64, for each channel
    noise_shares: Array
    least_share: int  # of a channel, that remains whatever the noise
    share_bits: int  # fraction bits of all three
    smoothing_bits: int
    clamping: bool  # keep the noise at or below the signal

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        cleaned, reported_noise, noise = outputs
        channels, fraction_bits = inputs[0][: self.signal_shares.size], self.share_bits
        signal = channels << self.smoothing_bits
        noise[...] = (signal * self.signal_shares + noise * self.noise_shares) >> fraction_bits
        removed = np.minimum(noise, signal)
        if self.clamping:
            noise[...] = removed
        reported_noise[...] = noise
        floor = channels * np.uint64(self.least_share) >> fraction_bits
        np.maximum((signal - removed) >> self.smoothing_bits, floor.astype(np.uint32), out=cleaned)


@dataclass(frozen=True, eq=False)
class NoiseGain(Primitive):
    """Input 0 times a gain, which the int16 table in input 2 gives for the noise in input 1.

    For the ratio r = (channel * gain) >> snr_shift, it gives r² / 4 below 2, and r - 1 above.
    """

    snr_shift: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        channels, noise, gain_table = inputs
        gains = _gains(noise[: channels.size], gain_table).astype(np.uint32)
        ratios = (np.multiply(channels, gains, dtype=np.uint64) >> self.snr_shift).astype(np.uint32)
        below_knee = ratios * ratios >> (2 + 2 * SNR_BITS - PCAN_BITS)
        above_knee = (ratios >> (SNR_BITS - PCAN_BITS)) - (1 << PCAN_BITS)
        outputs[0][...] = np.where(ratios < 2 << SNR_BITS, below_knee, above_knee)


def _gains(noise: Array, table: Array) -> Array:
    """The table holds a quadratic for each octave of noise, from [2, 4) upwards."""
    wide_noise = noise.astype(np.int64)
    octaves = bit_lengths(noise | 2) - 1
    positions = (wide_noise << POSITION_BITS >> octaves) - (1 << POSITION_BITS)
    rows = 4 * octaves - 2
    constant, linear, quadratic = table[rows], table[1:][rows], table[2:][rows]
    slopes = (quadratic * positions >> 5) + (linear.astype(np.int64) << 5)
    gains: Array = constant + ((slopes * positions + (1 << 14)) >> 15)
    np.copyto(gains, table[wide_noise & 1], where=noise < 2)
    return gains.astype(np.int16)
