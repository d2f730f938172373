"""From the scales of a node with several quantized inputs to the record that computes it."""

import math
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import quantization_of, require, scale_and_zero_point
from motelite.kernels.node import Node
from motelite.kernels.ops.pointwise.base import power_of_two
from motelite.kernels.primitives.elementwise import (
    QuantizedAdd,
    QuantizedDiv,
    QuantizedMul,
    QuantizedSquaredDifference,
    QuantizedSum,
)
from motelite.schema.tensor import TensorSpec


def add(node: Node, activation: str, subtract: bool) -> QuantizedAdd:
    return _sum_on_common_scale(
        node, "SUB" if subtract else "ADD", _sum_headroom(node.output), activation
    )


def add_by_shifting(node: Node, activation: str, subtract: bool) -> QuantizedAdd | None:
    """The int16 form in which one input has the output's scale, and the other is 2**k finer."""
    scales, zero_points = _parameters(node)
    first, second, output = map(power_of_two, scales)
    if node.output.type != "int16" or first is None or second is None:
        return None
    broadcasts = any(x.size != node.output.size for x in node.inputs)
    if max(first, second) != output or (broadcasts and not subtract):  # LiteRT lacks these
        return None
    # Doubled values make the first of the two roundings exact, which leaves a rounding shift.
    family = Family("SUB" if subtract else "ADD", "int16", "shifted")
    ask = partial(node.arithmetic.requantization, family)
    rescales = [ask([2.0**finer], None, over=[2.0 ** (output + 1)]) for finer in (first, second)]
    stage = ask(scales[2:], node.output, activation)
    return QuantizedAdd(
        stage, node.output.shape, zero_points, 1, (rescales[0], rescales[1]), subtract
    )


def squared_difference(node: Node) -> QuantizedSquaredDifference:
    left_shift = 0 if node.output.type == "int16" else 7
    difference = _sum_on_common_scale(node, "SQUARED_DIFFERENCE", left_shift, "NONE")
    return QuantizedSquaredDifference(difference.output, difference)


def multiply(node: Node, activation: str) -> QuantizedMul:
    (first, second, output), zero_points = _parameters(node)
    ask = partial(node.arithmetic.requantization, Family("MUL", node.inputs[0].type))
    if node.output.type == node.inputs[0].type:
        stage = ask([first, second, _wrapping(first * second / output)], node.output, activation)
    else:
        # From int16 to 8 bits, LiteRT multiplies fractions: it drops 15 bits, and then 8.
        require(
            power_of_two(first * second / output) == -23,
            "from int16 to 8 bits, the inputs' scales must multiply to the output's / 2**23",
        )
        stage = ask([2.0**-23, output], node.output, activation)
        stage = replace(stage, multipliers=np.array([2**16]), shifts=np.array([-8]))
    return QuantizedMul(stage, node.output.shape, zero_points)


def divide(node: Node, activation: str) -> QuantizedDiv:
    (first, second, output), zero_points = _parameters(node)
    ask = partial(node.arithmetic.requantization, Family("DIV", node.output.type))
    return QuantizedDiv(zero_points, ask([first], node.output, activation, over=[second, output]))


def add_all(node: Node) -> QuantizedSum:
    first, *others = node.inputs
    for other in others:
        require(
            quantization_of(first).same_as(other.quantization),
            f"{other} must be quantized as {first} is",
        )
    scale, zero_point = scale_and_zero_point(first)
    left_shift = _sum_headroom(node.output) - 1  # the common scale is twice the inputs'
    count = len(node.inputs) + node.arithmetic.add_n_repeats_zero_point
    # A 32-bit sum could overflow beyond 16 terms, so longer ones get less headroom.
    lost_bits = min(max((count - 1).bit_length() - 4, 0), left_shift)
    scales = scale, 2.0 ** (lost_bits - left_shift)
    stage = node.arithmetic.requantization(Family("ADD_N", first.type), scales, node.output)
    return QuantizedSum(stage, -zero_point * count, left_shift - lost_bits)


def _wrapping(real: float) -> float:
    """The factor that a vast multiplier loses in the runtimes' x86 code, which shifts modulo 32.

    Converters write one for a product that was always zero while they measured its range.
    """
    _, shift = math.frexp(real)
    if shift < 32:
        return 1.0
    warnings.warn(
        f"the scales of a MUL give the multiplier {real:.3g}, which overflows as in the runtimes",
        stacklevel=1,
    )
    return math.ldexp(1, shift % 32 - shift)


def _parameters(node: Node) -> tuple[tuple[float, ...], tuple[int, int]]:
    """The scales of both inputs and the output, and the inputs' zero points."""
    scales, zero_points = zip(*map(scale_and_zero_point, (*node.inputs, node.output)), strict=True)
    return scales, (zero_points[0], zero_points[1])


def _sum_headroom(output: TensorSpec) -> int:
    return 15 if output.type == "int16" else 20


def _sum_on_common_scale(node: Node, op: str, left_shift: int, activation: str) -> QuantizedAdd:
    (first, second, _), zero_points = _parameters(node)
    ask, common = node.arithmetic.requantization, 2 * max(first, second)
    of_input = Family(op, node.output.type, "input")
    rescales = (
        ask(of_input, [first], None, over=[common]),
        ask(of_input, [second], None, over=[common]),
    )
    scales = [common / 2**left_shift] * (2 if op == "SQUARED_DIFFERENCE" else 1)
    stage = ask(Family(op, node.output.type, "output"), scales, node.output, activation)
    return QuantizedAdd(stage, node.output.shape, zero_points, left_shift, rescales, op != "ADD")
