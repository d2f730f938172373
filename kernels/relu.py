"""RELU, RELU6, RELU_N1_TO_1, RELU_0_TO_1."""

from dataclasses import replace
from functools import partial

from motelite.kernels.common.lookup import Rescale
from motelite.kernels.common.unary import Rule, Unary, UnaryOperands
from motelite.kernels.elementwise import _BYTES
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array


def quantized_relu(op: UnaryOperands, x: Array, activation: str) -> Rescale:
    return op.rescale("RELU", activation)


def quantized_relu6(op: UnaryOperands, x: Array) -> Rescale:
    rescales = op.input.type in op.arithmetic.rescaled_relu6_types
    return quantized_relu(op if rescales else replace(op, output=op.input), x, "RELU6")


def relu(activation: str, types: tuple[str, ...], rule: Rule | None = None) -> Unary:
    clamp = Clamp.of(activation)
    rescaling = partial(quantized_relu, activation=activation)
    return Unary("clamp", rule or rescaling, types, clamp.low, clamp.high)


KERNELS = {
    "RELU": relu("RELU", (*_BYTES, "int16")),
    "RELU6": relu("RELU6", (*_BYTES, "int16"), quantized_relu6),
    "RELU_N1_TO_1": relu("RELU_N1_TO_1", _BYTES),
    "RELU_0_TO_1": relu("RELU_0_TO_1", _BYTES),
}
