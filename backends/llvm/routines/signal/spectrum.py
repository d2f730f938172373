"""The Signal library's Window, FftAutoScale and Energy, and REAL, IMAG and COMPLEX_ABS."""

import math
from collections.abc import Sequence

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.copy import fill
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.simd import bit_length
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.kernels.quantization.fixed_point import INT16_MAX
from motelite.kernels.signal.fft import ComplexPartParams
from motelite.kernels.signal.spectrum import EnergyParams, FftAutoScaleParams, SignalWindowParams


@frozen()
class Window(LoopBody):
    shift: int

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        samples, weights, output = operands
        products = samples.load().to("int32") * weights.load().to("int32")
        output.store((products >> self.shift).saturate("int16"))


def _window_calls(window: SignalWindowParams, site: Site) -> list[Call]:
    shape = (window.frames, window.size)
    operands = [
        Operand.of(Slot("input"), "int16", *shape),
        Operand.of(Slot("input", 1), "int16", window.size),
        Operand.of(OUTPUT, "int16", *shape),
    ]
    return [Window(window.shift).call(operands, site.target)]


@frozen()
class FftAutoScale(RowLoop):
    peak_overflows: bool

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output, shift = operands
        largest = self.fold(x, Value.at_least, target, lambda v: v.at_least(-v).to("uint16"))
        peak = [largest.at_most(INT16_MAX).to("int64")]
        # TFLM's running maximum overflows at -32768, and then the order of the samples matters.
        for _ in x.function.when(largest.compare(">", INT16_MAX) & self.peak_overflows, peak):
            peak[0] = peak[0].like(0)
            for at in x.function.loop(0, self.depth, carrying=peak):
                sample = x[at].to("int64")
                larger = sample.where(sample.compare(">", peak[0]), peak[0].at_least(-sample))
                peak[0] = larger.to("int16").to("int64")
        bits = (-bit_length(peak[0]) + INT16_MAX.bit_length()).where(peak[0].compare(">", 0), 0)
        shift.store(bits.to("int32"))
        for place, samples in self.vectors(x, target):
            (output + place).store(samples << bits.to("int16"))


def _auto_scale_calls(scale: FftAutoScaleParams, site: Site) -> list[Call]:
    code = FftAutoScale(site.inputs[0].size, ("int16", "int16", "int32"), scale.peak_overflows)
    return [code.call(1, Slot("input"), OUTPUT, Slot("output", 1))]


@frozen()
class Energy(LoopBody):
    """Each bin is read as one int32."""

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        bins = operands[0].load()
        real, imaginary = bins << 16 >> 16, bins >> 16
        operands[1].store(real * real + imaginary * imaginary)


def _energy_calls(energies: EnergyParams, site: Site) -> list[Call]:
    whole = View.of([site.outputs[0].size])
    chosen = whole.take(0, range(energies.start, energies.end))
    operands = [Operand(address, "int32", chosen) for address in (Slot("input"), OUTPUT)]
    zeros = fill(Operand(OUTPUT, "int32", whole), np.zeros(1, np.int32), site.target)
    return [zeros, Energy().call(operands, site.target)]


@frozen()
class ComplexPart(LoopBody):
    """Each complex64 is read as one uint64."""

    part: str
    cycles = 2.0
    registers = 1

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        both = operands[0].load().view("float32")
        real, imaginary = (both.shuffle(range(first, both.lanes, 2)) for first in (0, 1))
        if self.part != "abs":
            operands[1].store(real if self.part == "real" else imaginary)
            return
        x, y = (part.to("float64") * part.to("float64") for part in (real, imaginary))
        infinite = x.compare("==", math.inf) | y.compare("==", math.inf)  # This outweighs a NaN.
        operands[1].store(x.like(math.inf).where(infinite, x + y).intrinsic("sqrt").to("float32"))


def _is_complex64(params: ComplexPartParams, site: Site) -> bool:
    return site.inputs[0].type == "complex64"


def _part_calls(params: ComplexPartParams, site: Site) -> list[Call]:
    whole = View.of([site.outputs[0].size])
    operands = [Operand(Slot("input"), "uint64", whole), Operand(OUTPUT, "float32", whole)]
    return [ComplexPart(params.part).call(operands, site.target)]


ROUTINES = (
    Routine("window", SignalWindowParams, _window_calls),
    Routine("fft_auto_scale", FftAutoScaleParams, _auto_scale_calls),
    Routine("energy", EnergyParams, _energy_calls),
    Routine("complex_part", ComplexPartParams, _part_calls, _is_complex64),
)
