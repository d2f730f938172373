"""LOGISTIC, y = 1 / (1 + exp(-x)), and TANH.

For 8 bits, LiteRT tabulates the float function and TFLM uses gemmlowp's fixed-point one. For int16
both interpolate in a table of 256 values, and the output is Q0.15.
"""

import math

import numpy as np

from motelite.kernels.common.checks import QUANTIZED_TYPES, require
from motelite.kernels.common.elementwise import FLOATS, ElementwiseKernel, power_of_two
from motelite.kernels.common.functions import FloatUnary, NamedFunction, logistic
from motelite.kernels.common.lookup import Lookup, Sigmoid16, TableBuilder, every_value
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization import transcendental
from motelite.kernels.quantization.fixed_point import (
    multiply_by_quantized_multiplier,
    quantize_multiplier,
    round_half_away,
    rounding_divide_by_pot,
    saturating_left_shift,
    wrap_int32,
)
from motelite.kernels.runtimes.overflow import copies_bug


class LogisticTanh(ElementwiseKernel):
    types = (*FLOATS, *QUANTIZED_TYPES)

    def __init__(self, operation: str) -> None:
        self.operation, self.is_tanh = operation, operation == "tanh"
        self.fixed_point = transcendental.tanh if self.is_tanh else transcendental.logistic

    def params_for(self, node: Node) -> Primitive:
        kind = node.output.type
        if kind in FLOATS:
            return (FloatUnary if kind == "float32" else NamedFunction)(self.operation)
        return (self._table16 if kind == "int16" else self._table8)(TableBuilder(node))

    def _table8(self, table: TableBuilder) -> Lookup:
        tflm_runs_it = self.is_tanh or table.output_zero_point == -128
        if table.type in table.node.arithmetic.fixed_point_sigmoid_types and tflm_runs_it:
            return self._fixed_point8(table)
        if self.is_tanh:
            return table.of_libm_function(np.tanh, inexact=table.x != 0)
        return table.of_activation(logistic)

    def _fixed_point8(self, table: TableBuilder) -> Lookup:
        """The input becomes Q4.27. The output's scale and zero point are fixed."""
        node, x, (bits, zero_point) = table.node, table.x, (7, 0) if self.is_tanh else (8, -128)
        is_usual = math.isclose(table.output_scale, 2**-bits, rel_tol=0.01)
        if not is_usual or table.output_zero_point != zero_point:
            node.warn(f"{node.arithmetic.name} ignores the scale and zero point of {node.output}")
        multiplier, shift = quantize_multiplier(table.input_scale * 2**27)
        radius = math.floor(15 * 2.0 ** (27 - int(shift)))  # This is CalculateInputRadius.
        y = self.fixed_point(multiply_by_quantized_multiplier(x, multiplier, shift), 4)
        y = np.clip(rounding_divide_by_pot(y, 31 - bits) + zero_point, -128, 127)
        return Lookup(np.select([x <= -radius, x >= radius], [-128, 127], y).astype(np.int8))

    def _table16(self, table: TableBuilder) -> Lookup:
        require(table.output_zero_point == 0, f"{table.output} must have zero point 0")
        require(power_of_two(table.output_scale) == -15, f"{table.output} must have scale 1/32768")
        scale, exponent = table.input_scale, power_of_two(table.input_scale)
        if exponent == -12 or (exponent == -11 and self.is_tanh):
            scale = 2.0**exponent
            if table.node.arithmetic.gemmlowp_int16_sigmoids:
                x = saturating_left_shift(every_value("int16"), exponent + 12, 16)  # It is Q3.12.
                return table.of_values(self.fixed_point(x, 3, bits=16))
        real = min(scale * 3 * 4096, 2**31)
        # The multiplier is truncated, not rounded, as soon as it fills 15 bits.
        shift = next((shift for shift in range(31) if real * 2**shift > (2**15 - 1) / 2), 31)
        multiplier = int(real * 2**shift)
        if multiplier < 2**16:
            return table.of_source(
                Sigmoid16(self.is_tanh, table.input_zero_point, multiplier, shift)
            )
        if copies_bug(
            table.node,
            f"its input's scale {scale:.4g} is 16/3 or more, so inputs beyond "
            f"{2**31 // multiplier} LSB from 0 wrap around, as in the runtimes",
        ):
            unscaled = Sigmoid16(self.is_tanh, input_zero_point=0, multiplier=1, shift=0)
            return table.of_values(unscaled(wrap_int32(table.x * multiplier)))
        y = (np.tanh if self.is_tanh else logistic)(table.x * scale)
        return table.of_values(round_half_away(y * 2**15))


KERNELS = {"LOGISTIC": LogisticTanh("logistic"), "TANH": LogisticTanh("tanh")}
