"""A mel filter bank, and the square root and logarithm of its channels."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from motelite.kernels.checks import require, require_type, value_of
from motelite.kernels.fixed_point import INT16_MAX
from motelite.kernels.node import Node
from motelite.kernels.ops.signal.base import (
    UINT32_MAX,
    SignalKernel,
    bit_lengths,
    require_vector,
    result,
)
from motelite.kernels.primitives import Arrays
from motelite.kernels.work import VALUE
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array, TensorSpec

_LOG_BITS = 16  # fraction bits of the logarithms
_LOG_ONE = 1 << _LOG_BITS
_LOG_SEGMENTS = 128
_LN_2 = round(math.log(2) * _LOG_ONE)


@dataclass
class FilterBank(SignalKernel):
    """Overlapping triangular filters over `num_channels + 1` bands of bins.

    Channel c is band c weighed by its "unweights" (the rising side of the triangle) plus band
    c + 1 weighed by its weights. Three tables give each band's first bin, first weight and width.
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
        widths = np.maximum(widths, 0).astype(np.intp)
        terms = node.check_size(TensorSpec("int64", (4, int(widths.sum())))).shape[1]

        # One entry for each term of the sums.
        self._bands = np.repeat(np.arange(bands), widths)
        offsets = np.arange(terms) - (widths.cumsum() - widths)[self._bands]
        self._bins = first_bins[self._bands] + offsets
        self._weights = first_weights[self._bands] + offsets
        _require_inside(self._bins, energies)
        _require_inside(self._weights, weights)
        _require_inside(self._weights, unweights)
        self.scratch = [TensorSpec("int64", (bands + 1,))]
        self.work = VALUE * terms
        return [result(node.output, "uint64", self.num_channels)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (energies, weights, unweights, *_), (channels, sums) = inputs, outputs
        terms = energies[self._bins].astype(np.int64)
        sums.fill(0)
        np.add.at(sums, self._bands, terms * weights[self._weights])
        np.add.at(sums[1:], self._bands, terms * unweights[self._weights])
        channels[...] = sums[1:-1]


def _require_inside(indices: Array, spec: TensorSpec) -> None:
    require(np.all((indices >= 0) & (indices < spec.size)), f"a band reaches outside {spec}")


class FilterBankSquareRoot(SignalKernel):
    """The nearest integer to each square root, shifted right to undo SignalFftAutoScale."""

    types = ("uint64",)

    def configure(self, node: Node) -> list[TensorSpec]:
        channels, bits = node.operands(2)
        require_vector(channels, "uint64")
        require_type(bits, "int32")
        require(bits.size == 1, f"{bits} must hold one value")
        return [result(node.output, "uint32", channels.size)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        channels, bits = inputs[0], inputs[1].item()
        if not 0 <= bits <= 31:
            raise OpError(f"the shift is {bits}, outside 0 to 31")
        # A float64 root can be one too high just below a square, but rounds to the same result.
        roots = np.minimum(np.sqrt(channels), UINT32_MAX).astype(np.uint64)
        roots += channels > roots * (roots + 1)
        # A root has half the bits of its square, which TFLM holds in 32 bits where it can.
        largest = np.where(channels > UINT32_MAX, np.uint64(UINT32_MAX), np.uint64(0xFFFF))
        outputs[0][...] = np.minimum(roots, largest) >> bits


@dataclass
class FilterBankLog(SignalKernel):
    """output_scale * ln(channel << input_correction_bits), at most 32767. ln 0 is taken as 0."""

    input_correction_bits: int = 0
    output_scale: int = 1

    types = ("uint32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (channels,) = node.operands(1)
        require_vector(channels, "uint32")
        self.require_option("input_correction_bits", 0, 31)
        self.require_option("output_scale", 0)
        return [result(node.output, "int16", channels.size)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        corrected = np.maximum(inputs[0] << self.input_correction_bits, 1)
        natural = (_log2(corrected) * _LN_2 + _LOG_ONE // 2) >> _LOG_BITS
        scaled = (natural * self.output_scale + _LOG_ONE // 2) & UINT32_MAX
        outputs[0][...] = np.minimum(scaled >> _LOG_BITS, INT16_MAX)


def _log2(values: Array) -> Array:
    """In Q16. For 2^n * (1 + f) it is n + f, plus a correction from a table."""
    exponents = bit_lengths(values) - 1
    fractions = (values.astype(np.int64) << _LOG_BITS >> exponents) - _LOG_ONE
    segments, offsets = np.divmod(fractions, _LOG_ONE // _LOG_SEGMENTS)
    corrections, rises = _log2_corrections()
    # TFLM divides the offset by a whole octave rather than by a segment, so this adds little.
    interpolated = corrections[segments] + (rises[segments] * offsets >> _LOG_BITS)
    logarithms: Array = (exponents << _LOG_BITS) + fractions + interpolated
    return logarithms


@cache
def _log2_corrections() -> tuple[Array, Array]:
    """log2(1 + f) - f at the start of each segment, and its rise to the next."""
    fractions = np.linspace(0, 1, _LOG_SEGMENTS + 1)
    corrections = np.rint((np.log2(1 + fractions) - fractions) * _LOG_ONE).astype(np.int64)
    return corrections, np.diff(corrections)


KERNELS = {
    "SignalFilterBank": FilterBank(),
    "SignalFilterBankLog": FilterBankLog(),
    "SignalFilterBankSquareRoot": FilterBankSquareRoot(),
}
