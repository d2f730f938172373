"""RFFT2D, SignalRfft and SignalIrfft, and REAL, IMAG and COMPLEX_ABS, which read their bins."""

import math
from functools import cached_property

import numpy as np

from motelite.kernels.common.checks import integers_of, require, require_type
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.signal.base import SignalKernel, result, split_last_axis
from motelite.kernels.signal.fixed_point_fft import FixedPointFft, split_into_radices
from motelite.schema.tensor import Shape, TensorSpec

_PART_TYPES = {"complex64": "float32", "complex128": "float64"}


class Rfft2DParams(Params):
    batch: Shape
    height: int
    width: int

    @property
    def scratch(self) -> list[TensorSpec]:
        # LiteRT works in float64.
        return [TensorSpec("float64", (*self.batch, self.height, self.width))]


class Rfft2D(Kernel):
    """The FFT of the last two axes, cropped or padded with zeros to the two given lengths."""

    types = ("float32",)

    def configure(self, node: Node) -> list[TensorSpec]:
        values, lengths = node.operands(2)
        self.check_types(values)
        require(values.rank >= 2, f"{values} must have rank 2 or more")
        require(lengths.shape == (2,), f"{lengths} must hold a height and a width")
        height, width = integers_of(lengths)
        require(min(height, width) >= 1, f"the lengths {height} and {width} must be positive")
        batch = values.shape[:-2]
        self.params: Rfft2DParams = Rfft2DParams(batch, height, width)
        return [result(node.output, "complex64", *batch, height, width // 2 + 1)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        spectra, padded = outputs
        kept = inputs[0][..., : self.params.height, : self.params.width]
        padded.fill(0)
        padded[..., : kept.shape[-2], : kept.shape[-1]] = kept
        spectra[...] = np.fft.rfft2(padded)


class _RealTransform(Params):
    """Between `length` samples and length / 2 + 1 bins, stored as pairs: real, then imaginary."""

    type: str  # It is float32, int16 or int32.
    signals: int
    length: int

    @cached_property
    def fixed(self) -> FixedPointFft:
        return FixedPointFft(self.length, np.dtype(self.type), isinstance(self, IrfftParams))


class _RealFft(SignalKernel):
    """A transform along the last axis."""

    T: int = 0
    fft_length: int = 0

    types = ("float32", "int16", "int32")

    def _checked_input(self, node: Node) -> tuple[TensorSpec, Shape, int]:
        """The input, its leading dimensions, and the length of its last axis."""
        (values,) = node.operands(1)
        self.require_declared_type(values, self.T)
        self.require_option("fft_length", 2)
        require(self.fft_length % 2 == 0, f"fft_length is {self.fft_length}, but must be even")
        radices, remainder = split_into_radices(self.fft_length // 2)
        require(
            values.type == "float32" or (radices and remainder == 1),
            f"fft_length is {self.fft_length}, but an integer FFT needs 4 or more, "
            "with no prime factor above 5",
        )
        return values, *split_last_axis(values)


class RfftParams(_RealTransform):
    given: int  # Each signal has this many samples, which zeros then pad to `length`.

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec(self.type, (self.signals, self.length))]


class Rfft(_RealFft):
    """Samples, padded with zeros to `fft_length`, to bins. Integers are divided by the length."""

    def configure(self, node: Node) -> list[TensorSpec]:
        samples, batch, length = self._checked_input(node)
        require(length <= self.fft_length, f"{samples} is longer than fft_length {self.fft_length}")
        self.params: RfftParams = RfftParams(
            samples.type, math.prod(batch), self.fft_length, length
        )
        node.check_size(TensorSpec("int64", (*batch, self.fft_length)))
        return [result(node.output, samples.type, *batch, self.fft_length + 2)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params = self.params
        bins, padded = outputs[0].reshape(params.signals, params.length + 2), outputs[1]
        padded[:, : params.given] = inputs[0].reshape(params.signals, params.given)
        padded[:, params.given :] = 0
        if params.type == "float32":
            np.fft.rfft(padded, out=bins.view(np.complex64))
        elif params.signals:
            params.fixed.spectra_of(padded, bins)


class IrfftParams(_RealTransform):
    """From bins to samples."""


class Irfft(_RealFft):
    """Bins to `fft_length` samples. Every type is divided by the length."""

    def configure(self, node: Node) -> list[TensorSpec]:
        bins, batch, length = self._checked_input(node)
        needed = self.fft_length + 2
        require(length == needed, f"{bins} must have fft_length + 2 = {needed} values in a row")
        node.check_size(TensorSpec("int64", bins.shape))
        self.params: IrfftParams = IrfftParams(bins.type, math.prod(batch), self.fft_length)
        return [result(node.output, bins.type, *batch, self.fft_length)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params = self.params
        bins = inputs[0].reshape(params.signals, params.length + 2)
        samples = outputs[0].reshape(params.signals, params.length)
        if params.type == "float32":
            np.fft.irfft(bins.view(np.complex64), out=samples)
        elif params.signals:
            params.fixed.samples_of(bins, samples)


class ComplexPartParams(Params):
    part: str  # It is "real", "imag" or "abs".


class ComplexPart(Kernel):
    types = tuple(_PART_TYPES)

    def __init__(self, part: str) -> None:
        self._part = part

    def configure(self, node: Node) -> list[TensorSpec]:
        (values,) = node.operands(1)
        self.check_types(values)
        require_type(node.output, _PART_TYPES[values.type])
        self.params: ComplexPartParams = ComplexPartParams(self._part)
        return [node.output.with_shape(values.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = getattr(np, self.params.part)(inputs[0])


KERNELS = {
    "RFFT2D": Rfft2D(),
    "SignalIrfft": Irfft(),
    "SignalRfft": Rfft(),
    "COMPLEX_ABS": ComplexPart("abs"),
    "IMAG": ComplexPart("imag"),
    "REAL": ComplexPart("real"),
}
