"""The Signal library's FilterBank, its SquareRoot, Log and SpectralSubtraction, and PCAN."""

from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function, Value
from motelite.backends.llvm.routine import OUTPUT, STATUS, Call, Code, Routine, Site, Slot, packed
from motelite.backends.llvm.routines.simd import fall_back_if
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.quantization.fixed_point import INT16_MAX
from motelite.kernels.signal.base import UINT32_MAX
from motelite.kernels.signal.filter_bank import (
    LN_2,
    LOG_BITS,
    LOG_ONE,
    LOG_SEGMENTS,
    FilterBankLogParams,
    FilterBankParams,
    FilterBankSquareRootParams,
    log2_corrections,
)
from motelite.kernels.signal.noise import (
    PCAN_BITS,
    POSITION_BITS,
    SNR_BITS,
    PcanParams,
    SpectralSubtractionParams,
)


@frozen()
class FilterBank(Code):
    """Arguments: energies, weights, unweights, a row for each band, and the output."""

    bands: int

    def emit(self, function: Function, target: Target) -> None:
        dtypes = ("uint32", "int16", "int16", "int64", "int64")
        energies, weights, unweights, table, output = function.arguments(*dtypes)
        zero = function.constant(0, "int64")
        rising = [zero]
        for band in function.loop(0, self.bands, carrying=rising):
            first_bin, first_weight, width = (table[band * 3 + field] for field in range(3))
            sums = [rising[0], zero]
            for at in function.loop(0, width, carrying=sums):
                energy = energies[first_bin + at].to("int64")
                for side, factors in enumerate((weights, unweights)):
                    sums[side] += energy * factors[first_weight + at].to("int64")
            # No channel ends in the first band, so the second band overwrites what it stores.
            (output + (band - 1).at_least(0)).store(sums[0])
            rising[0] = sums[1]


def _filter_bank_calls(bank: FilterBankParams, site: Site) -> list[Call]:
    bands = packed(np.column_stack([bank.first_bins, bank.first_weights, bank.widths]), "int64")
    inputs = site.input_slots[:3]
    return [Call(FilterBank(len(bands)), [*inputs, bands, OUTPUT], 1, 2 * int(bank.widths.sum()))]


class _ChannelBody(LoopBody):
    cycles = 4.0
    registers = 1

    def calls(self, site: Site, inputs: int, *others: Operand) -> list[Call]:
        """The operands are the first `inputs` inputs, all outputs, then `others`."""
        shape = site.outputs[0].shape
        slots = site.input_slots[:inputs] + site.output_slots
        places = zip(slots, (*site.inputs[:inputs], *site.outputs), strict=True)
        operands = [Operand.of(slot, spec.type, *shape) for slot, spec in places]
        return [self.call([*operands, *others], site.target)]


@frozen()
class SquareRoot(_ChannelBody):
    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        channels, output, shift, status = operands
        squares, bits = channels.load(), shift.pointer.load()
        fall_back_if(status.pointer, bits.compare(">", 31))
        roots = squares.to("float64").intrinsic("sqrt").at_most(UINT32_MAX).to("uint64")
        roots += squares.compare(">", roots * (roots + 1)).to("uint64")
        largest = roots.like(UINT32_MAX).where(squares.compare(">", UINT32_MAX), 0xFFFF)
        output.store(roots.at_most(largest).to("uint32") >> (bits & 31))


def _square_root_calls(roots: FilterBankSquareRootParams, site: Site) -> list[Call]:
    shift = Operand.of(Slot("input", 1), "uint32")
    return SquareRoot().calls(site, 1, shift, Operand.of(STATUS, "uint8"))


def _octave_and_fraction(values: Value, bits: int) -> tuple[Value, Value]:
    """n and f such that a uint32 is 2**n * (1 + f), taken from the bits of its float64."""
    parts = values.to("float64").view("int64") >> 52 - bits
    return (parts >> bits).to("int32") - 1023, parts.to("int32") & (1 << bits) - 1


@frozen()
class Log(_ChannelBody):
    correction_bits: int
    scale: int

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        channels, output, table = operands
        corrected = (channels.load() << self.correction_bits).at_least(1)
        octave, fraction = _octave_and_fraction(corrected, LOG_BITS)
        span = LOG_ONE // LOG_SEGMENTS
        low, high = ((table.pointer + end).gather(fraction // span) for end in (0, 1))
        correction = low + ((high - low) * (fraction % span) >> LOG_BITS)
        log2 = (octave << LOG_BITS) + fraction + correction
        natural = (log2.to("int64") * LN_2 + LOG_ONE // 2) >> LOG_BITS
        scaled = natural.to("uint32") * self.scale + LOG_ONE // 2
        output.store((scaled >> LOG_BITS).at_most(INT16_MAX).to("int16"))


def _log_calls(log: FilterBankLogParams, site: Site) -> list[Call]:
    table = Operand.of(packed(log2_corrections()[0], "int32"), "int32")
    return Log(log.correction_bits, log.scale).calls(site, 1, table)


@frozen()
class SpectralSubtraction(_ChannelBody):
    min_signal_remaining: int
    fraction_bits: int
    smoothing_bits: int
    clamping: bool

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        source, cleaned, reported, state, signal_weights, noise_weights = operands
        channels = source.load()
        signal = channels << self.smoothing_bits
        mixed = signal.to("uint64") * signal_weights.load().to("uint64")
        mixed += state.load().to("uint64") * noise_weights.load().to("uint64")
        noise = (mixed >> self.fraction_bits).to("uint32")
        removed = noise.at_most(signal)
        for copy in (state, reported):
            copy.store(removed if self.clamping else noise)
        remaining = channels.to("uint64") * self.min_signal_remaining >> self.fraction_bits
        floor = remaining.to("uint32")
        cleaned.store(((signal - removed) >> self.smoothing_bits).at_least(floor))


def _subtraction_calls(noise: SpectralSubtractionParams, site: Site) -> list[Call]:
    body = SpectralSubtraction(
        noise.min_signal_remaining, noise.fraction_bits, noise.smoothing_bits, noise.clamping
    )
    weights = (noise.signal_weights, noise.noise_weights)
    return body.calls(site, 1, *(Operand.constant(each, "uint32") for each in weights))


@frozen()
class Pcan(_ChannelBody):
    snr_shift: int

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        channels, estimates, output, table = operands
        noise = estimates.load()
        octave, position = _octave_and_fraction(noise.at_least(2), POSITION_BITS)
        # Below 2 the position is 0, which leaves only the constant.
        rows = (octave * 4 - 2).where(noise.compare(">=", 2), noise)
        terms = ((table.pointer + term).gather(rows).to("int32") for term in range(3))
        constant, linear, quadratic = terms
        # The product may wrap, but only in bits that an int16 gain drops.
        slope = (quadratic * position >> 5) + (linear << 5)
        gain = (constant + ((slope * position + (1 << 14)) >> 15)).to("int16").to("uint32")
        ratio = (channels.load().to("uint64") * gain.to("uint64") >> self.snr_shift).to("uint32")
        below_knee = ratio * ratio >> 2 + 2 * SNR_BITS - PCAN_BITS
        above_knee = (ratio >> SNR_BITS - PCAN_BITS) - (1 << PCAN_BITS)
        output.store(below_knee.where(ratio.compare("<", 2 << SNR_BITS), above_knee))


def _pcan_calls(gain: PcanParams, site: Site) -> list[Call]:
    return Pcan(gain.snr_shift).calls(site, 2, Operand.of(Slot("input", 2), "int16"))


ROUTINES = (
    Routine("filter_bank", FilterBankParams, _filter_bank_calls),
    Routine("filter_bank_square_root", FilterBankSquareRootParams, _square_root_calls),
    Routine("filter_bank_log", FilterBankLogParams, _log_calls),
    Routine("filter_bank_spectral_subtraction", SpectralSubtractionParams, _subtraction_calls),
    Routine("pcan", PcanParams, _pcan_calls),
)
