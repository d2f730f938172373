"""MUL."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.common.binary import Binary, scales_and_zero_points
from motelite.kernels.common.checks import is_quantized, require, require_same_type
from motelite.kernels.common.elementwise import (
    QuantizedBinary,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.common.pointwise import NUMBERS, power_of_two
from motelite.kernels.node import Node
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class QuantizedMul(QuantizedBinary):
    """accumulator = x0 * x1."""

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        first, second = self._centre(inputs, scratch)
        first *= second
        return first


class Mul(Binary):
    types = (*NUMBERS, "uint32", "complex64")
    op, operation = "MUL", "multiply"

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        narrows = inputs[0].type == "int16" and is_quantized(output)
        require_same_type(*inputs, *([] if narrows else [output]))

    def lower_quantized(self, node: Node) -> Primitive:
        (first, second, output), zero_points = scales_and_zero_points(node)
        if node.output.type == node.inputs[0].type:
            stage = self.stage(node, first, second, _wrapping(node, first * second / output))
        else:
            # From int16 to 8 bits, LiteRT multiplies fractions: it drops 15 bits, and then 8.
            require(
                power_of_two(first * second / output) == -23,
                "from int16 to 8 bits, the inputs' scales must multiply to the output's / 2**23",
            )
            stage = self.stage(node, 2.0**-23, output, form="narrowing")
            stage = replace(stage, multipliers=np.array([2**16]), shifts=np.array([-8]))
        return QuantizedMul(stage, node.output.shape, zero_points)


def _wrapping(node: Node, real: float) -> float:
    """The factor that a vast multiplier loses, as x86 shifts modulo 32 and Arm shifts all bits out.

    Converters write one for a product that was always zero while they measured its range.
    """
    _, shift = math.frexp(real)
    if shift < 32:
        return 1.0
    node.warn(f"its scales give the multiplier {real:.3g}, which overflows as in the runtimes")
    count = shift % 2**node.arithmetic.shift_count_bits
    return math.ldexp(count < 32, count - shift)


KERNELS = {"MUL": Mul()}
