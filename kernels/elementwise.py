"""The pointwise ops by name. Most are one row here, and need no class of their own."""

import math
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    is_quantized,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.common.lookup import (
    LookupSource,
    NonNegativeLookup,
    Rescale,
)
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import FLOATS, NumpyOp
from motelite.kernels.common.unary import (
    Unary,
    UnaryOperands,
    through_float,
)
from motelite.kernels.node import Node
from motelite.kernels.quantization import transcendental
from motelite.kernels.quantization.fixed_point import (
    multiply_by_quantized_multiplier,
)
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import Array


def quantized_abs(op: UnaryOperands, x: Array) -> Rescale:
    return replace(op.rescale("ABS"), absolute=True)


def quantized_exp(op: UnaryOperands, x: Array) -> Array | LookupSource:
    return through_float(op, x, correctly_rounded(np.exp))


def quantized_log(op: UnaryOperands, x: Array) -> Array | LookupSource:
    lowest = np.float32(op.output_scale) * (type_range(op.output)[0] - op.output_zero_point)
    logarithm = correctly_rounded(np.log)
    return through_float(op, x, lambda real: np.where(real > 0, logarithm(real), lowest))


def quantized_sqrt(op: UnaryOperands, x: Array) -> Array:
    return op.store(np.trunc(np.sqrt(op.real(np.maximum(x, 0))) / np.float32(op.output_scale)))


def quantized_rsqrt(op: UnaryOperands, x: Array) -> Array | LookupSource:
    highest = type_range(op.output)[1]
    if op.input.type == "int16" and op.arithmetic.interpolates_rsqrt:
        at_zero = np.float32(op.output_scale) * highest
        return through_float(op, x, lambda real: np.where(real > 0, 1 / np.sqrt(real), at_zero))
    fraction_bits = 20
    multiplier, shift = transcendental.inverse_sqrt_multiplier(np.maximum(x, 0))
    inverse_root = multiply_by_quantized_multiplier(1, multiplier, shift + fraction_bits)
    family, over = (
        KernelVariant("RSQRT", op.input.type),
        [math.sqrt(op.input_scale), op.output_scale],
    )
    stage = op.arithmetic.requantization(family, [2.0**-fraction_bits], op.output, over=over)
    return np.where(x > 0, stage(inverse_root), highest)


class Root(Unary):
    """As in the runtimes, a negative quantized input is an error, since no integer is NaN."""

    def lower(self, node: Node) -> Primitive:
        params, x = super().lower(node), node.inputs[0]
        if not is_quantized(x) or (zero_point := scale_and_zero_point(x)[1]) == type_range(x)[0]:
            return params
        return NonNegativeLookup(params, zero_point, str(x))


_BIT_PATTERNS = (*QUANTIZED_TYPES, "uint16", "int32", "uint32")
_SIGNED = ("float32", "int8", "int16")
_SIGNED_32 = (*_SIGNED, "int32")
_BYTES = ("float32", "int8", "uint8")
_REAL_NUMBERS = (*FLOATS, "float64", *_BIT_PATTERNS, "int64", "uint64", "bool")


KERNELS = {
    "POW": NumpyOp("power", ("float32", "int32"), arity=2),
    "FLOOR_DIV": NumpyOp("floor_divide", _SIGNED_32, arity=2),
    "FLOOR_MOD": NumpyOp("floor_modulo", (*_SIGNED_32, "int64"), arity=2),
    "ATAN2": NumpyOp("arctan2", (*FLOATS, "float64"), arity=2),
    "BITWISE_XOR": NumpyOp("bitwise_xor", _BIT_PATTERNS, arity=2),
    "RIGHT_SHIFT": NumpyOp("right_shift", _BIT_PATTERNS, arity=2),
    "LOGICAL_AND": NumpyOp("logical_and", ("bool",), arity=2),
    "LOGICAL_OR": NumpyOp("logical_or", ("bool",), arity=2),
    "LOGICAL_NOT": NumpyOp("logical_not", ("bool",)),
    "SIGN": NumpyOp("sign", ("float32", "float64", "int32")),
    "CEIL": NumpyOp("ceil", ("float32",)),
    "FLOOR": NumpyOp("floor", FLOATS),
    "ROUND": NumpyOp("rint", FLOATS),
    "SIN": NumpyOp("sin", FLOATS),
    "COS": NumpyOp("cos", FLOATS),
    "ABS": Unary("abs", quantized_abs, _SIGNED_32),
    "NEG": Unary("negative", None, (*_SIGNED_32, "int64", "float16")),
    "SQUARE": Unary("square", None, ("float32",)),
    "EXP": Unary("exp", quantized_exp, _SIGNED),
    "LOG": Unary("log", quantized_log, _SIGNED),
    "SQRT": Root("sqrt", quantized_sqrt, _SIGNED),
    "RSQRT": Root("rsqrt", quantized_rsqrt, _SIGNED),
    "STABLEHLO_AND": NumpyOp("bitwise_and", (*_BIT_PATTERNS, "int64", "uint64", "bool"), arity=2),
    "STABLEHLO_SHIFT_LEFT": NumpyOp("left_shift", ("int8", "int16", "int32"), arity=2),
    "STABLEHLO_ADD": NumpyOp("add", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MULTIPLY": NumpyOp("multiply", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MAXIMUM": NumpyOp("maximum", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MINIMUM": NumpyOp("minimum", _REAL_NUMBERS, arity=2),
}
