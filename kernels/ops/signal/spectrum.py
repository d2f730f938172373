"""The steps around a fixed-point FFT: SignalWindow, SignalFftAutoScale and SignalEnergy."""

from dataclasses import dataclass

from motelite.kernels.checks import require, require_type
from motelite.kernels.node import Node
from motelite.kernels.ops.signal.base import SignalKernel, require_vector, result
from motelite.kernels.primitives.signal.spectrum import BinEnergies, FullScale, WindowedSamples
from motelite.schema.tensor import TensorSpec


@dataclass
class SignalWindow(SignalKernel):
    """Tapers frames. The weights repeat along the flattened input."""

    shift: int = 0

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        samples, weights = node.operands(2)
        require_type(samples, *self.types)
        require_vector(weights, "int16", at_least=1)
        require(samples.size % weights.size == 0, f"{samples} is not whole windows of {weights}")
        self.require_option("shift", 0, 31)
        self.primitive = WindowedSamples(samples.size // weights.size, weights.size, self.shift)
        return [result(node.output, "int16", *samples.shape)]


class FftAutoScale(SignalKernel):
    """Shifts the samples left as far as their peak allows, and also gives that number of bits."""

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (samples,) = node.operands(1)
        require_vector(samples, "int16")
        self.primitive = FullScale()
        scaled, bits = node.results(2)
        return [result(scaled, "int16", samples.size), result(bits, "int32")]


@dataclass
class Energy(SignalKernel):
    """The power in the bins from `start_index` up to `end_index`."""

    end_index: int = 0
    start_index: int = 0

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (bins,) = node.operands(1)
        require_vector(bins, "int16")
        self.require_option("start_index", 0)
        self.require_option("end_index", 0, bins.size // 2)
        self.primitive = BinEnergies(self.start_index, self.end_index)
        # TFLM lets the file choose any length that holds the bins asked for.
        declared = node.output
        fits = declared.rank == 1 and declared.size >= self.end_index
        return [result(declared, "uint32", declared.size if fits else bins.size // 2)]


KERNELS = {
    "SignalEnergy": Energy(),
    "SignalFftAutoScale": FftAutoScale(),
    "SignalWindow": SignalWindow(),
}
