"""The steps around a fixed-point FFT: SignalWindow, SignalFftAutoScale and SignalEnergy."""

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import INT16_MAX, INT16_MIN
from motelite.kernels.signal.base import SignalKernel, require_vector, result
from motelite.schema.tensor import Array, TensorSpec


class SignalWindowParams(Params):
    """(input 0 [frames, size] * input 1 [size]) >> shift, saturated. All are int16."""

    frames: int
    size: int
    shift: int


class SignalWindow(SignalKernel):
    """Applies a window function to each frame. The weights repeat along the flattened input."""

    shift: int = 0

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        samples, weights = node.operands(2)
        self.check_types(samples)
        require_vector(weights, "int16", at_least=1)
        require(samples.size % weights.size == 0, f"{samples} is not whole windows of {weights}")
        self.require_option("shift", 0, 31)
        self.params: SignalWindowParams = SignalWindowParams(
            samples.size // weights.size, weights.size, self.shift
        )
        return [result(node.output, "int16", *samples.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (samples, weights), (windowed,) = inputs, outputs
        products = samples.reshape(-1, weights.size) * weights.astype(np.int32) >> self.params.shift
        windowed[...] = products.clip(INT16_MIN, INT16_MAX).reshape(windowed.shape)


class FftAutoScaleParams(Params):
    peak_overflows: bool  # TFLM's does, at a sample of -32768.


class FftAutoScale(SignalKernel):
    """Shifts the samples left as far as their peak allows, and also gives that number of bits."""

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (samples,) = node.operands(1)
        require_vector(samples, "int16")
        if node.arithmetic.copies_bugs:
            node.warn("TFLM's peak overflows at a sample of -32768, and the output can then wrap")
        self.params: FftAutoScaleParams = FftAutoScaleParams(node.arithmetic.copies_bugs)
        scaled, bits = node.results(2)
        return [result(scaled, "int16", samples.size), result(bits, "int32")]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (samples,), (scaled, bits) = inputs, outputs
        counted = _after_overflow(samples) if self.params.peak_overflows else samples
        peak = min(int(np.abs(counted, dtype=np.int32).max(initial=0)), INT16_MAX)
        bits[...] = headroom = INT16_MAX.bit_length() - peak.bit_length() if peak else 0
        np.multiply(samples, 1 << headroom, out=scaled)


class EnergyParams(Params):
    """real² + imaginary² of the int16 pairs from `start` up to `end`, as uint32. Others give 0."""

    start: int
    end: int


class Energy(SignalKernel):
    end_index: int = 0
    start_index: int = 0

    types = ("int16",)

    def configure(self, node: Node) -> list[TensorSpec]:
        (bins,) = node.operands(1)
        require_vector(bins, "int16")
        self.require_option("start_index", 0)
        self.require_option("end_index", 0, bins.size // 2)
        self.params: EnergyParams = EnergyParams(self.start_index, self.end_index)
        # TFLM lets the file choose any length that holds the bins asked for.
        declared = node.output
        fits = declared.rank == 1 and declared.size >= self.end_index
        return [result(declared, "uint32", declared.size if fits else bins.size // 2)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (bins,), (energies,) = inputs, outputs
        start, end = self.params.start, self.params.end
        squares = np.square(bins[2 * start : 2 * end], dtype=np.int32).view(np.uint32)
        energies.fill(0)
        np.add(squares[::2], squares[1::2], out=energies[start:end])


def _after_overflow(samples: Array) -> Array:
    """The samples that count towards TFLM's peak, a running maximum that -32768 overflows.

    The overflow discards the earlier samples. The maximum is then negative, and it stays so for as
    long as each sample is negative and above the last.
    """
    overflows = (samples == INT16_MIN).nonzero()[0]
    if overflows.size:
        tail = samples[overflows[-1] :]
        recovered = (tail[1:] >= 0) | (tail[1:] <= tail[:-1])
        samples = tail[1:][np.logical_or.accumulate(recovered)]
    return samples


KERNELS = {
    "SignalEnergy": Energy(),
    "SignalFftAutoScale": FftAutoScale(),
    "SignalWindow": SignalWindow(),
}
