"""DIV: y = x1 / x2, and then a fused activation. The inputs broadcast.

Integers with no scale round toward zero. With quantized tensors, whose zero points are left out
here, x1 is multiplied by a fixed-point reciprocal:

    y = x1 * GetReciprocal(x2) * (scale1 / (scale2 * output_scale))
"""

import numpy as np

from motelite.kernels.add import BinaryKernel
from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import scales_and_zero_points
from motelite.kernels.common.functions import check_divisor
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import (
    rounding_divide_by_pot,
    saturating_rounding_doubling_high_mul,
)
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.quantization.transcendental import bit_length, reciprocal
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import copies_bug, warn_of_bug


class QuantizedDiv(Primitive):
    """Each quotient keeps 31 significant bits, so it adds its own shift to the multiplier's."""

    zero_points: tuple[int, int]
    stage: Requantization
    wraps_shift: bool  # A right shift above 31 goes wrong, as in the runtimes' x86 code.

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        output = self.stage
        dividend = np.subtract(inputs[0], self.zero_points[0], dtype=np.int64)
        divisor = np.subtract(inputs[1], self.zero_points[1], dtype=np.int64)
        check_divisor(divisor)
        dividend = dividend * np.sign(divisor)
        inverse, inverse_shift = reciprocal(np.abs(divisor), 31)
        headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
        quotient = saturating_rounding_doubling_high_mul(dividend << headroom, inverse)
        product = saturating_rounding_doubling_high_mul(quotient, output.multipliers[0])
        shift = inverse_shift + headroom - output.shifts[0]
        if self.wraps_shift:
            shift = np.where(shift < 64, shift, shift - 64)  # The rounding mask has 64 bits.
        # A negative shift can be left out, since every quotient but 0 already saturates.
        y = rounding_divide_by_pot(product, np.clip(shift, 0, 62))
        if self.wraps_shift:  # The shift is taken modulo 32, and all but negative values round up.
            y = np.where(shift > 31, (product >> shift % 32) + (product >= 0), y)
        outputs[0][...] = np.clip(y + output.zero_point, output.low, output.high)


class Div(BinaryKernel):
    types = ("float32", *QUANTIZED_TYPES, "int32")
    operation = "divide"

    def quantized(self, node: Node) -> Primitive:
        y, activation = node.output, self.fused_activation_function
        (scale1, *over), zero_points = scales_and_zero_points(node)
        output = node.arithmetic.requantization(
            KernelVariant("DIV", y.type), [scale1], y, activation, over
        )
        shift, bits = output.shifts.item(), 8 * y.dtype.itemsize
        if shift > 31 - bits:
            warn_of_bug(node, "the runtimes lose a quotient that needs a shift to the left")
        warning = "a quotient below half an LSB can land far from 0, as in the runtimes"
        return QuantizedDiv(zero_points, output, shift < bits - 1 and copies_bug(node, warning))


KERNELS = {"DIV": Div()}
