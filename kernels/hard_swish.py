"""HARD_SWISH."""

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.unary import Unary, UnaryOperands
from motelite.kernels.elementwise import _BYTES
from motelite.kernels.quantization.fixed_point import (
    quantize_multiplier,
    rounding_divide_by_pot,
    saturating_left_shift,
    saturating_rounding_doubling_high_mul,
)
from motelite.schema.tensor import Array


def quantized_hard_swish(op: UnaryOperands, x: Array) -> Array:
    """x * gate in 16-bit fixed point, where the gate rises from 0 at -3 to 1 at 3."""
    fine, fine_scale = x << 7, op.input_scale / 2**7
    multiplier, shift = _short_multiplier(op, fine_scale / (3 / 2**15))
    # The last doubling comes after the product, so that only it can saturate to any effect.
    ramp = saturating_rounding_doubling_high_mul(
        saturating_left_shift(fine, max(shift - 1, 0), 16), multiplier, 16
    )
    ramp = saturating_left_shift(ramp, 1, 16) if shift > 0 else _shift_int16(op, ramp, -shift)
    gate = (ramp + 2**15) >> 1
    multiplier, shift = _short_multiplier(op, fine_scale / op.output_scale)
    require(shift <= 0, "the input's scale must be below 128 times the output's")
    gated = gate * saturating_rounding_doubling_high_mul(fine, multiplier, 16)
    return op.store(_shift_int16(op, np.sign(gated) * (np.abs(gated) >> 15), -shift))


def _shift_int16(op: UnaryOperands, values: Array, shift: int) -> Array:
    """A rounding shift to the right. From 16 on, the runtimes' mask no longer fits in an int16."""
    if shift < 16:
        return rounding_divide_by_pot(values, shift)
    op.warn(f"its scales call for a shift of {shift} bits, which gives 1 or -1 as in the runtimes")
    return np.where(values < 0, -1, 1)


def _short_multiplier(op: UnaryOperands, real: float) -> tuple[int, int]:
    require(real < 2**30, "the scales give a multiplier above 2**30, which no runtime can apply")
    if op.input.type in op.arithmetic.float32_hard_swish_types:
        real = float(np.float32(real))
    multiplier, shift = quantize_multiplier(real)
    return min(int(rounding_divide_by_pot(multiplier, 16)), 2**15 - 1), int(shift)


KERNELS = {"HARD_SWISH": Unary("hard_swish", quantized_hard_swish, _BYTES)}
