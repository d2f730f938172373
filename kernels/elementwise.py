"""The elementwise ops that are one NumPy function: ABS, ELU, EXP, SQRT, POW, and many more.

Each is a row of KERNELS. Those with a quantized form of their own name a function that builds it.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    is_quantized,
    quantization_differs,
    type_range,
)
from motelite.kernels.common.elementwise import FLOATS, ElementwiseKernel
from motelite.kernels.common.float_fallback import float_fallback
from motelite.kernels.common.functions import UNARY_OPERATIONS, FloatUnary, NamedFunction, elu
from motelite.kernels.common.lookup import Lookup, NonNegativeLookup, TableBuilder
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import multiply_by_quantized_multiplier
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.kernels.quantization.transcendental import inverse_sqrt_multiplier
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow


class Elementwise(ElementwiseKernel):
    """`operation` is as in NamedFunction. `quantized` builds the table of a quantized op."""

    def __init__(
        self,
        operation: str,
        types: tuple[str, ...],
        arity: int = 1,
        quantized: Callable[[TableBuilder], Primitive] | None = None,
    ) -> None:
        self.operation, self.types, self.arity, self.quantized = operation, types, arity, quantized

    def params_for(self, node: Node) -> Primitive:
        x = node.inputs[0]
        # An op that takes int32 also takes narrower integers with no scale. Others need a scale.
        needs_scale = x.type in QUANTIZED_TYPES and "int32" not in self.types
        if self.quantized and (needs_scale or is_quantized(x)):
            return self.quantized(TableBuilder(node))
        if x.type == "float32" and self.operation in UNARY_OPERATIONS:
            return FloatUnary(self.operation)
        if is_quantized(x) and "float32" in self.types and self._depends_on_scales(node):
            return float_fallback(self, node) or NamedFunction(self.operation)
        return NamedFunction(self.operation)

    def _depends_on_scales(self, node: Node) -> bool:
        """Whether it is wrong to apply the operation to the integers, as the runtimes do."""
        if quantization_differs(*node.inputs, node.output):
            return True
        quantization = node.inputs[0].quantization
        if quantization is None or self.operation in ("maximum", "minimum"):
            return False
        is_unit_free = self.operation == "floor_modulo" or (quantization.scales == 1).all()
        return bool(quantization.zero_points.any()) or not is_unit_free


def _abs(table: TableBuilder) -> Lookup:
    return table.of_source(replace(table.requantize("ABS"), absolute=True))


def _elu(table: TableBuilder) -> Lookup:
    """y = x where x >= 0, and exp(x) - 1 elsewhere."""
    if table.node.arithmetic.elu_subtracts_one:
        return table.of_function(lambda x: np.where(x < 0, correctly_rounded(np.exp)(x) - 1, x))
    return table.of_libm_function(elu, inexact=table.x < 0)


def _exp(table: TableBuilder) -> Lookup:
    return table.of_function(correctly_rounded(np.exp))


def _log(table: TableBuilder) -> Lookup:
    lowest = np.float32(table.output_scale) * (
        type_range(table.output)[0] - table.output_zero_point
    )
    return table.of_function(lambda x: np.where(x > 0, correctly_rounded(np.log)(x), lowest))


def _sqrt(table: TableBuilder) -> Primitive:
    """The runtimes truncate the result, rather than round it."""
    roots = np.sqrt(table.dequantize(np.maximum(table.x, 0)))
    return _non_negative(table, table.of_values(np.trunc(roots / np.float32(table.output_scale))))


def _rsqrt(table: TableBuilder) -> Primitive:
    """1 / sqrt(x) by GetInvSqrtQuantizedMultiplierExp, with 20 fraction bits. 0 saturates."""
    node, highest = table.node, type_range(table.output)[1]
    if table.type == "int16" and node.arithmetic.interpolates_rsqrt:
        at_zero = np.float32(table.output_scale) * highest
        lookup = table.of_function(lambda x: np.where(x > 0, 1 / np.sqrt(x), at_zero))
        return _non_negative(table, lookup)
    multiplier, shift = inverse_sqrt_multiplier(np.maximum(table.x, 0))
    inverse_root = multiply_by_quantized_multiplier(1, multiplier, shift + 20)
    variant = KernelVariant("RSQRT", table.type)
    over = [math.sqrt(table.input_scale), table.output_scale]
    output = node.arithmetic.requantization(variant, [2.0**-20], table.output, divisors=over)
    y = np.where(table.x > 0, guard_overflow(node, output, 2**20)(inverse_root), highest)
    return _non_negative(table, Lookup(y.astype(table.output.dtype)))


def _non_negative(table: TableBuilder, lookup: Lookup) -> Primitive:
    """As in the runtimes, the root of a negative value is an error, since no integer is NaN."""
    if table.x.min() >= 0:
        return lookup
    return NonNegativeLookup(lookup, table.input_zero_point, str(table.node.inputs[0]))


_INTEGERS = (*QUANTIZED_TYPES, "uint16", "int32", "uint32")
_SIGNED = ("float32", "int8", "int16")
_SIGNED_32 = (*_SIGNED, "int32")
_REAL_NUMBERS = (*FLOATS, "float64", *_INTEGERS, "int64", "uint64", "bool")

KERNELS = {
    "ABS": Elementwise("abs", _SIGNED_32, quantized=_abs),
    "ELU": Elementwise("elu", ("float32", "int8"), quantized=_elu),
    "EXP": Elementwise("exp", _SIGNED, quantized=_exp),
    "LOG": Elementwise("log", _SIGNED, quantized=_log),
    "SQRT": Elementwise("sqrt", _SIGNED, quantized=_sqrt),
    "RSQRT": Elementwise("rsqrt", _SIGNED, quantized=_rsqrt),
    "NEG": Elementwise("negative", (*_SIGNED_32, "int64", "float16")),
    "SQUARE": Elementwise("square", ("float32",)),
    "POW": Elementwise("power", ("float32", "int32"), arity=2),
    "FLOOR_DIV": Elementwise("floor_divide", _SIGNED_32, arity=2),
    "FLOOR_MOD": Elementwise("floor_modulo", (*_SIGNED_32, "int64"), arity=2),
    "ATAN2": Elementwise("arctan2", (*FLOATS, "float64"), arity=2),
    "BITWISE_XOR": Elementwise("bitwise_xor", _INTEGERS, arity=2),
    "RIGHT_SHIFT": Elementwise("right_shift", _INTEGERS, arity=2),
    "LOGICAL_AND": Elementwise("logical_and", ("bool",), arity=2),
    "LOGICAL_OR": Elementwise("logical_or", ("bool",), arity=2),
    "LOGICAL_NOT": Elementwise("logical_not", ("bool",)),
    "SIGN": Elementwise("sign", ("float32", "float64", "int32")),
    "CEIL": Elementwise("ceil", ("float32",)),
    "FLOOR": Elementwise("floor", FLOATS),
    "ROUND": Elementwise("rint", FLOATS),
    "SIN": Elementwise("sin", FLOATS),
    "COS": Elementwise("cos", FLOATS),
    "STABLEHLO_AND": Elementwise("bitwise_and", (*_INTEGERS, "int64", "uint64", "bool"), arity=2),
    "STABLEHLO_SHIFT_LEFT": Elementwise("left_shift", ("int8", "int16", "int32"), arity=2),
    "STABLEHLO_ADD": Elementwise("add", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MULTIPLY": Elementwise("multiply", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MAXIMUM": Elementwise("maximum", _REAL_NUMBERS, arity=2),
    "STABLEHLO_MINIMUM": Elementwise("minimum", _REAL_NUMBERS, arity=2),
}
