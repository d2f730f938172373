"""The steps of `configure` that elementwise ops share."""

import math
from collections.abc import Sequence
from dataclasses import replace

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    broadcast_shape,
    is_quantized,
    require,
    require_same_type,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Clamp

FLOATS = ("float32", "float16")
NUMBERS: tuple[str, ...] = (*FLOATS, *QUANTIZED_TYPES, "int32", "int64")


def check_elementwise(
    node: Node, types: Sequence[str], arity: int = 1, output_types: Sequence[str] = ()
) -> Node:
    """Check the operands' types, and return the node with its output's broadcast shape.

    With no `output_types`, the output must have the inputs' type.
    """
    inputs = node.operands(arity)
    require_type(inputs[0], *types)
    require_same_type(*inputs)
    if output_types:
        require_type(node.output, *output_types)
    else:
        require_same_type(inputs[0], node.output)
    return replace(node, outputs=(node.output.with_shape(broadcast_shape(*inputs)),))


def has_quantized_operand(node: Node) -> bool:
    return any(map(is_quantized, (*node.inputs, node.output)))


def broadcasts(node: Node) -> bool:
    return any(x.size != node.output.size for x in node.inputs)


def unquantized_binary(node: Node, operation: str, activation: str = "NONE") -> Primitive:
    """One of BINARY_OPERATIONS, on floats or on integers that have no scale."""
    clamp = Clamp.of(activation)
    if node.output.type == "float32":
        return FloatBinary(operation, clamp)
    from motelite.kernels.common.functions import NamedFunction

    require(node.output.dtype.kind != "c" or clamp == Clamp(), "cannot clamp complex numbers")
    return NamedFunction(operation, clamp=clamp)


def scales_and_zero_points(node: Node) -> tuple[tuple[float, ...], tuple[int, int]]:
    """The scales of both inputs and the output, and the inputs' zero points."""
    scales, zero_points = zip(*map(scale_and_zero_point, (*node.inputs, node.output)), strict=True)
    return scales, (zero_points[0], zero_points[1])


def power_of_two(scale: float) -> int | None:
    """CheckedLog2: log2(scale), if that is within 0.001 of an integer."""
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None
