"""DIV."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.binary import Binary, scales_and_zero_points
from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.elementwise import (
    check_divisor,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.node import Node
from motelite.kernels.quantization.fixed_point import (
    rounding_divide_by_pot,
    saturating_rounding_doubling_high_mul,
)
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.quantization.transcendental import bit_length, reciprocal
from motelite.kernels.runtimes.known_bugs import TRUE_RESULT
from motelite.schema.tensor import Array


@dataclass(frozen=True, eq=False)
class QuantizedDiv(Primitive):
    """x0 times the fixed-point reciprocal of x1, where x = stored - its zero point.

    Each quotient keeps 31 significant bits, so each adds a shift of its own to that of `stage`.
    """

    zero_points: tuple[int, int]
    stage: Requantization

    stage_fields = ("stage",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        dividend, divisor = (
            np.subtract(stored, zero_point, dtype=np.int64)
            for stored, zero_point in zip(inputs, self.zero_points, strict=True)
        )
        check_divisor(divisor)
        dividend = dividend * np.sign(divisor)
        inverse, inverse_shift = reciprocal(np.abs(divisor), 31)
        headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
        quotient = saturating_rounding_doubling_high_mul(dividend << headroom, inverse)
        product = saturating_rounding_doubling_high_mul(quotient, self.stage.multipliers[0])
        steps = _unchecked_shift_right(product, inverse_shift + headroom - self.stage.shifts[0])
        outputs[0][...] = np.clip(steps + self.stage.zero_point, self.stage.low, self.stage.high)


def _unchecked_shift_right(values: Array, shift: Array) -> Array:
    """A rounding shift, as the runtimes' x86 code makes it when `shift` may be above 31.

    A quotient that should round to 0 then keeps some of its bits: the processor takes the shift
    modulo 32, and whatever is not negative is rounded up. The 64-bit mask wraps round at 64.
    """
    shift = np.where(shift < 64, shift, shift - 64)
    # At a shift of 0 every quotient but 0 already saturates.
    rounded = rounding_divide_by_pot(values, np.clip(shift, 0, 31))
    return np.where(shift > 31, (values >> shift % 32) + (values >= 0), rounded)


class Div(Binary):
    types = ("float32", *QUANTIZED_TYPES, "int32")
    op, operation = "DIV", "divide"

    def lower_quantized(self, node: Node) -> Primitive:
        (first, second, output), zero_points = scales_and_zero_points(node)
        stage = self.stage(node, first, over=[second, output])
        if stage.shifts.item() > 31 - 8 * node.output.dtype.itemsize:
            node.warn(f"the runtimes lose a quotient that needs a shift to the left; {TRUE_RESULT}")
        return QuantizedDiv(zero_points, stage)


KERNELS = {"DIV": Div()}
