"""The Signal library's Rfft and Irfft, and RFFT2D, REAL, IMAG and COMPLEX_ABS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines.signal.fft import RealFft
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand, strided_loop
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.copy import View
from motelite.kernels.signal.fft import ComplexPartParams, IrfftParams, Rfft2DParams, RfftParams
from motelite.kernels.signal.fixed_point_fft import split_into_radices

_LONGEST = 2**16  # each stage has a table as long as a signal


def _has_stages(length: int) -> bool:
    return 4 <= length <= _LONGEST and length % 2 == 0 and split_into_radices(length // 2)[1] == 1


def _accepts(transform: RfftParams | IrfftParams, site: Site) -> bool:
    return _has_stages(transform.length)


def _rfft_calls(fft: RfftParams, site: Site) -> list[Call]:
    return [RealFft(fft.type, fft.length, False, fft.given, fft.given).call(fft.signals, site)]


def _irfft_calls(fft: IrfftParams, site: Site) -> list[Call]:
    given = fft.length + 2
    return [RealFft(fft.type, fft.length, True, given, given).call(fft.signals, site)]


def _is_one_row(fft: Rfft2DParams, site: Site) -> bool:
    """The converter writes a 1-D FFT of audio as an RFFT2D of height 1."""
    return fft.height == 1 and _has_stages(fft.width)


def _rfft2d_calls(fft: Rfft2DParams, site: Site) -> list[Call]:
    rows, columns = site.inputs[0].shape[-2:]
    code = RealFft("float32", fft.width, False, min(columns, fft.width), rows * columns)
    return [code.call(math.prod(fft.batch), site)]


@dataclass(frozen=True)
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
        infinite = x.compare("==", math.inf) | y.compare("==", math.inf)  # even beside a NaN
        operands[1].store(x.like(math.inf).where(infinite, x + y).intrinsic("sqrt").to("float32"))


def _is_complex64(params: ComplexPartParams, site: Site) -> bool:
    return site.inputs[0].type == "complex64"


def _part_calls(params: ComplexPartParams, site: Site) -> list[Call]:
    whole = View.of([site.outputs[0].size])
    operands = [Operand(Slot("input"), "uint64", whole), Operand(OUTPUT, "float32", whole)]
    return [strided_loop(ComplexPart(params.part), operands, site.target)]


ROUTINES = (
    Routine("rfft", RfftParams, _rfft_calls, _accepts),
    Routine("irfft", IrfftParams, _irfft_calls, _accepts),
    Routine("rfft2d", Rfft2DParams, _rfft2d_calls, _is_one_row),
    Routine("complex_part", ComplexPartParams, _part_calls, _is_complex64),
)
