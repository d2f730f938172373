"""MUL: y = x1 * x2, and then a fused activation. The inputs broadcast.

With quantized tensors, whose zero points are left out here:

    y = MultiplyByQuantizedMultiplier(x1 * x2, scale1 * scale2 / output_scale)
"""

import math
from dataclasses import replace

import numpy as np

from motelite.kernels.add import BinaryKernel
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.checks import QUANTIZED_TYPES, is_quantized, require
from motelite.kernels.common.elementwise import (
    NUMBERS,
    QuantizedBinary,
    power_of_two,
    scales_and_zero_points,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import copies_bug, guard_overflow
from motelite.schema.tensor import Array, TensorSpec


class QuantizedMul(QuantizedBinary):
    """`output` requantizes the product that `accumulate` returns."""

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        first, second = self.subtract_zero_points(inputs, scratch)
        first *= second
        return first


class Mul(BinaryKernel):
    types = (*NUMBERS, "uint32", "complex64")
    operation = "multiply"

    def configure(self, node: Node) -> list[TensorSpec]:
        if node.operands(2)[0].type == "int16" and is_quantized(node.output):
            self.output_types = QUANTIZED_TYPES
        return super().configure(node)

    def quantized(self, node: Node) -> Primitive:
        kind, activation = node.inputs[0].type, self.fused_activation_function
        if kind in node.arithmetic.saturating_mul_types:
            node = replace(node, arithmetic=replace(node.arithmetic, copies_bugs=False))
        (scale1, scale2, output_scale), zero_points = scales_and_zero_points(node)
        real, requantization = scale1 * scale2 / output_scale, node.arithmetic.requantization
        if node.output.type == kind:
            scales = [scale1, scale2, _overflow_factor(node, real)]
            output = requantization(KernelVariant("MUL", kind), scales, node.output, activation)
            largest = math.prod(largest_magnitude(kind, zero_point) for zero_point in zero_points)
            output = guard_overflow(node, output, largest)
        else:
            # From int16 to 8 bits, LiteRT multiplies fractions: it drops 15 bits, and then 8.
            cause = "from int16 to 8 bits, the inputs' scales must multiply to the output's / 2**23"
            require(power_of_two(real) == -23, cause)
            variant = KernelVariant("MUL", kind, "narrowing")
            output = requantization(variant, [2.0**-23, output_scale], node.output, activation)
            output = replace(output, multipliers=np.array([2**16]), shifts=np.array([-8]))
        return QuantizedMul(output, node.output.shape, zero_points)


def _overflow_factor(node: Node, real: float) -> float:
    """What brings a multiplier of 2**31 or more into range. For any other, it is 1.

    Converters write such a multiplier for a product that was always zero during calibration.
    """
    _, shift = math.frexp(real)
    if shift < 32:
        return 1.0
    if not copies_bug(
        node, f"its scales give the multiplier {real:.3g}, which overflows as in the runtimes"
    ):
        return math.ldexp(1, 17 - shift)  # From 2**16 on, every product but 0 saturates.
    # x86 takes the shift modulo 32, and Arm shifts every bit out.
    count = shift % 2**node.arithmetic.shift_count_bits
    return math.ldexp(count < 32, count - shift)


KERNELS = {"MUL": Mul()}
