"""HARD_SWISH: y = x * gate, where gate = clamp(x + 3, 0, 6) / 6.

The 8-bit forms compute both factors in 16-bit fixed point, with 16-bit multipliers.
"""

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.lookup import Lookup, TableBuilder
from motelite.kernels.elementwise import Elementwise
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import (
    quantize_multiplier,
    rounding_divide_by_pot,
    saturating_left_shift,
    saturating_rounding_doubling_high_mul,
)
from motelite.kernels.runtimes.overflow import copies_bug
from motelite.schema.tensor import Array


def _table(table: TableBuilder) -> Lookup:
    node = table.node
    x, scale = table.x << 7, table.input_scale / 2**7  # TFLM calls it hires_input_scale.
    # The ramp, TFLM's "reluish" value, goes from -1 to 1 as x goes from -3 to 3.
    multiplier, shift = _multiplier16(node, scale / (3 / 2**15))
    # The last doubling comes after the product, so that only it can saturate to any effect.
    ramp = saturating_left_shift(x, max(shift - 1, 0), 16)
    ramp = saturating_rounding_doubling_high_mul(ramp, multiplier, 16)
    ramp = saturating_left_shift(ramp, 1, 16) if shift > 0 else _shift_right16(node, ramp, -shift)
    gate = (ramp + 2**15) >> 1
    multiplier, shift = _multiplier16(node, scale / table.output_scale)
    require(shift <= 0, "the input's scale must be below 128 times the output's")
    product = gate * saturating_rounding_doubling_high_mul(x, multiplier, 16)
    y = np.sign(product) * (np.abs(product) >> 15)  # SaturatingDoublingHighMul truncates.
    return table.of_values(_shift_right16(node, y, -shift))


def _shift_right16(node: Node, values: Array, shift: int) -> Array:
    """RoundingDivideByPOT of an int16. From a shift of 16, the runtimes' mask overflows."""
    warning = f"its scales call for a shift of {shift} bits, which gives 1 or -1 as in the runtimes"
    if shift >= 16 and copies_bug(node, warning):
        return np.where(values < 0, -1, 1)
    return rounding_divide_by_pot(values, shift)


def _multiplier16(node: Node, real: float) -> tuple[int, int]:
    """QuantizeMultiplier, and then DownScaleInt32ToInt16Multiplier."""
    require(real < 2**30, "the scales give a multiplier above 2**30, which no runtime can apply")
    if node.output.type in node.arithmetic.float32_hard_swish_types:
        real = float(np.float32(real))
    multiplier, shift = quantize_multiplier(real)
    return min(int(rounding_divide_by_pot(multiplier, 16)), 2**15 - 1), int(shift)


KERNELS = {"HARD_SWISH": Elementwise("hard_swish", ("float32", "int8", "uint8"), quantized=_table)}
