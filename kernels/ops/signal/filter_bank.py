"""A mel filter bank, and the square root and logarithm of its channels."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import require, require_type, value_of
from motelite.kernels.node import Node
from motelite.kernels.ops.signal.base import SignalKernel, require_vector, result
from motelite.kernels.primitives.signal.filter_bank import BandSums, NearestRoots, ScaledLogarithms
from motelite.schema.tensor import Array, TensorSpec


@dataclass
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
        bank = BandSums(*(t.astype(np.int64) for t in (first_bins, first_weights, widths.clip(0))))
        node.check_size(TensorSpec("int64", (4, int(bank.widths.sum()))))
        _, bins, positions = bank.terms
        _require_inside(bins, energies)
        _require_inside(positions, weights)
        _require_inside(positions, unweights)
        self.primitive = bank
        return [result(node.output, "uint64", self.num_channels)]


def _require_inside(indices: Array, spec: TensorSpec) -> None:
    require(np.all((indices >= 0) & (indices < spec.size)), f"a band reaches outside {spec}")


class FilterBankSquareRoot(SignalKernel):
    """Magnitudes from energies. Input 1 is the shift of SignalFftAutoScale, to be undone."""

    types = ("uint64",)

    def configure(self, node: Node) -> list[TensorSpec]:
        channels, bits = node.operands(2)
        require_vector(channels, "uint64")
        require_type(bits, "int32")
        require(bits.size == 1, f"{bits} must hold one value")
        self.primitive = NearestRoots()
        return [result(node.output, "uint32", channels.size)]


@dataclass
class FilterBankLog(SignalKernel):
    """The natural logarithm of each channel, in fixed point."""

    input_correction_bits: int = 0
    output_scale: int = 1

    types = ("uint32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (channels,) = node.operands(1)
        require_vector(channels, "uint32")
        self.require_option("input_correction_bits", 0, 31)
        self.require_option("output_scale", 0)
        self.primitive = ScaledLogarithms(self.input_correction_bits, self.output_scale)
        return [result(node.output, "int16", channels.size)]


KERNELS = {
    "SignalFilterBank": FilterBank(),
    "SignalFilterBankLog": FilterBankLog(),
    "SignalFilterBankSquareRoot": FilterBankSquareRoot(),
}
