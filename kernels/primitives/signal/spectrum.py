"""The steps before and after a fixed-point FFT."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.fixed_point import INT16_MAX, INT16_MIN
from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.signal import saturate_int16
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class WindowedSamples(Primitive):
    """(input 0 [frames, size] * input 1 [size]) >> shift, saturated. All are int16."""

    frames: int
    size: int
    shift: int

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int32", (self.frames, self.size))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (samples, weights), (windowed, products) = inputs, outputs
        np.multiply(samples.reshape(products.shape), weights, out=products, dtype=np.int32)
        products >>= self.shift
        saturate_int16(products)
        windowed[...] = products.reshape(windowed.shape)


@dataclass(frozen=True, eq=False)
class FullScale(Primitive):
    """int16 samples, shifted left by the headroom of their peak, and that number of bits."""

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (samples,), (scaled, bits) = inputs, outputs
        peak = _peak(samples)
        bits[...] = headroom = INT16_MAX.bit_length() - peak.bit_length() if peak else 0
        np.multiply(samples, 1 << headroom, out=scaled)


def _peak(samples: Array) -> int:
    """The largest magnitude as TFLM finds it, with a running maximum that -32768 overflows.

    That maximum then forgets all before, and stays negative while the samples rise towards zero.
    """
    overflows = (samples == INT16_MIN).nonzero()[0]
    if overflows.size:
        tail = samples[overflows[-1] :]
        recovered = (tail[1:] >= 0) | (tail[1:] <= tail[:-1])
        samples = tail[1:][np.logical_or.accumulate(recovered)]
    return int(np.abs(samples).max(initial=0))


@dataclass(frozen=True, eq=False)
class BinEnergies(Primitive):
    """real² + imaginary² of the int16 pairs from `start` up to `end`, as uint32. Others give 0."""

    start: int
    end: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (bins,), (energies,) = inputs, outputs
        start, end = self.start, self.end
        squares = np.square(bins[2 * start : 2 * end], dtype=np.int32).view(np.uint32)
        energies.fill(0)
        np.add(squares[::2], squares[1::2], out=energies[start:end])
