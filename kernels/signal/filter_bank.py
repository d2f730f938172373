"""SignalFilterBank, a mel filter bank, and the square root and logarithm of its channels."""

import math
from functools import cache, cached_property

import numpy as np

from motelite.kernels.common.checks import require, require_scalar, require_type, value_of
from motelite.kernels.common.cost import VALUE_COST
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import INT16_MAX
from motelite.kernels.quantization.transcendental import bit_length
from motelite.kernels.signal.base import UINT32_MAX, SignalKernel, require_vector, result
from motelite.schema.tensor import Array, TensorSpec

LOG_BITS = 16  # The logarithms have this many fraction bits.
LOG_ONE = 1 << LOG_BITS
LOG_SEGMENTS = 128
LN_2 = round(math.log(2) * LOG_ONE)


class FilterBankParams(Params):
    """uint32 energies to uint64 channels, by the int16 weights and "unweights" in inputs 1 and 2.

    Channel c is band c by its unweights (the rising side of a triangle) plus band c + 1 by its
    weights. The sums wrap.
    """

    first_bins: Array  # Each of these three has an entry for each band.
    first_weights: Array
    widths: Array

    @cached_property
    def terms(self) -> tuple[Array, Array, Array]:
        """The band, the bin and the weight's position, for each term of the sums."""
        bands = np.repeat(np.arange(self.widths.size), self.widths)
        offsets = np.arange(bands.size) - (self.widths.cumsum() - self.widths)[bands]
        return bands, self.first_bins[bands] + offsets, self.first_weights[bands] + offsets

    @property
    def work(self) -> int:
        return VALUE_COST * int(self.widths.sum())


class FilterBank(SignalKernel):
    """Overlapping triangular filters over `num_channels + 1` bands of bins.

    Three tables give each band's first bin, first weight and width.
    """

    num_channels: int = 0

    types = ("uint32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        energies, weights, unweights, *tables = node.operands(6)
        require_vector(energies, "uint32")
        require_vector(weights, "int16")
        require_vector(unweights, "int16")
        self.require_option("num_channels", 0)
        bands = self.num_channels + 1
        for table in tables:
            require_vector(table, "int16", at_least=bands)
        first_bins, first_weights, widths = (value_of(table)[:bands] for table in tables)
        bank = FilterBankParams(
            *(t.astype(np.int64) for t in (first_bins, first_weights, widths.clip(0)))
        )
        node.check_size(TensorSpec("int64", (4, int(bank.widths.sum()))))
        _, bins, positions = bank.terms
        for indices, spec in (bins, energies), (positions, weights), (positions, unweights):
            inside = (indices >= 0) & (indices < spec.size)
            require(inside.all(), f"a band reaches outside {spec}")
        self.params: FilterBankParams = bank
        return [result(node.output, "uint64", self.num_channels)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (energies, weights, unweights, *_), (channels,) = inputs, outputs
        bands, bins, positions = self.params.terms
        terms = energies[bins].astype(np.int64)
        sums = np.zeros(channels.size + 2, np.int64)
        np.add.at(sums, bands, terms * weights[positions])
        np.add.at(sums[1:], bands, terms * unweights[positions])
        channels[...] = sums[1:-1]


class FilterBankSquareRootParams(Params):
    """The nearest integer to the square root of each uint64, shifted right by input 1."""


class FilterBankSquareRoot(SignalKernel):
    """Magnitudes from energies. Input 1 is the shift of SignalFftAutoScale, to be undone."""

    types = ("uint64",)

    def configure(self, node: Node) -> list[TensorSpec]:
        channels, bits = node.operands(2)
        require_vector(channels, "uint64")
        require_type(bits, "int32")
        require_scalar(bits)
        self.params: FilterBankSquareRootParams = FilterBankSquareRootParams()
        return [result(node.output, "uint32", channels.size)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        channels, bits = inputs[0], inputs[1].item()
        require(0 <= bits <= 31, f"the shift is {bits}, outside 0 to 31")
        # A float64 root can be one too high just below a square, but rounds to the same result.
        roots = np.minimum(np.sqrt(channels), UINT32_MAX).astype(np.uint64)
        roots += channels > roots * (roots + 1)
        # A root has half the bits of its square, which TFLM holds in 32 bits where it can.
        largest = np.where(channels > UINT32_MAX, np.uint64(UINT32_MAX), np.uint64(0xFFFF))
        outputs[0][...] = np.minimum(roots, largest) >> bits


class FilterBankLogParams(Params):
    """scale * ln(uint32 << correction_bits) as int16, at most 32767. ln 0 is taken as 0."""

    correction_bits: int
    scale: int


class FilterBankLog(SignalKernel):
    input_correction_bits: int = 0
    output_scale: int = 1

    types = ("uint32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (channels,) = node.operands(1)
        require_vector(channels, "uint32")
        self.require_option("input_correction_bits", 0, 31)
        self.require_option("output_scale", 0)
        self.params: FilterBankLogParams = FilterBankLogParams(
            self.input_correction_bits, self.output_scale
        )
        return [result(node.output, "int16", channels.size)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        corrected = np.maximum(inputs[0] << self.params.correction_bits, 1)
        natural = (_log2(corrected) * LN_2 + LOG_ONE // 2) >> LOG_BITS
        scaled = (natural * self.params.scale + LOG_ONE // 2) & UINT32_MAX
        outputs[0][...] = np.minimum(scaled >> LOG_BITS, INT16_MAX)


def _log2(values: Array) -> Array:
    """In Q16. For 2^n * (1 + f) it is n + f, plus a correction from a table."""
    exponents = bit_length(values) - 1
    fractions = (values.astype(np.int64) << LOG_BITS >> exponents) - LOG_ONE
    segments, offsets = np.divmod(fractions, LOG_ONE // LOG_SEGMENTS)
    corrections, rises = log2_corrections()
    # TFLM divides the offset by a whole octave rather than by a segment, so this adds little.
    interpolated = corrections[segments] + (rises[segments] * offsets >> LOG_BITS)
    return np.asarray((exponents << LOG_BITS) + fractions + interpolated)


@cache
def log2_corrections() -> tuple[Array, Array]:
    """log2(1 + f) - f at the start of each segment, and its rise to the next."""
    fractions = np.linspace(0, 1, LOG_SEGMENTS + 1)
    corrections = np.rint((np.log2(1 + fractions) - fractions) * LOG_ONE).astype(np.int64)
    return corrections, np.diff(corrections)


KERNELS = {
    "SignalFilterBank": FilterBank(),
    "SignalFilterBankLog": FilterBankLog(),
    "SignalFilterBankSquareRoot": FilterBankSquareRoot(),
}
