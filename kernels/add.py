"""ADD and SUB: y = x1 + x2, or x1 - x2, and then a fused activation. The inputs broadcast.

Quantized inputs first go to a common scale. Each product is a MultiplyByQuantizedMultiplier:

    common = 2 * max(scale1, scale2)
    sum    = (x1 << left_shift) * (scale1 / common) + (x2 << left_shift) * (scale2 / common)
    y      = sum * (common / (2**left_shift * output_scale))

Here x1, x2 and y are the quantized values less their zero points. left_shift is 20, or 15 for
int16.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import QUANTIZED_TYPES, is_quantized, require
from motelite.kernels.common.elementwise import (
    NUMBERS,
    ElementwiseKernel,
    FloatBinary,
    QuantizedBinary,
    broadcasts,
    power_of_two,
    scales_and_zero_points,
)
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Clamp, Requantization, Rounding
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import expect_fraction, saturating, warn_of_bug
from motelite.schema.tensor import Array, TensorSpec


class QuantizedAdd(QuantizedBinary):
    """TFLM's ArithmeticParams. `output` requantizes the sum that `accumulate` returns."""

    left_shift: int
    rescales: tuple[Requantization, Requantization]  # Each input's multiplier is at most 1.
    subtract: bool = False

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [*super().scratch, TensorSpec("int8", self.shape or (1,))]

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        first, second, spare = self.subtract_zero_points(inputs, scratch)
        for x, requantization in zip((first, second), self.rescales, strict=True):
            x <<= self.left_shift
            requantization.apply(x, spare)
        (np.subtract if self.subtract else np.add)(first, second, out=first)
        return first


class BinaryKernel(ElementwiseKernel):
    """One of BINARY_OPERATIONS. Each op has a formula of its own only for quantized tensors."""

    fused_activation_function: str = "NONE"

    arity = 2
    operation = ""

    def params_for(self, node: Node) -> Primitive:
        if any(map(is_quantized, (*node.inputs, node.output))):
            return self.quantized(node)
        clamp = Clamp.of(self.fused_activation_function)
        if node.output.type == "float32":
            return FloatBinary(self.operation, clamp)
        from motelite.kernels.common.functions import NamedFunction

        require(node.output.dtype.kind != "c" or clamp == Clamp(), "cannot clamp complex numbers")
        return NamedFunction(self.operation, clamp=clamp)

    @abstractmethod
    def quantized(self, node: Node) -> Primitive: ...


class Add(BinaryKernel):
    pot_scale_int16: bool = False

    types = NUMBERS
    op, operation = "ADD", "add"

    def params_for(self, node: Node) -> Primitive:
        is_int32_add = (self.op, node.output.type) == ("ADD", "int32")
        activation = self.fused_activation_function
        if is_int32_add and not node.arithmetic.activates_int32_add and activation != "NONE":
            node.warn(f"{node.arithmetic.name} ignores the fused {activation} of an int32 ADD")
            return Add().params_for(node)  # It has no activation.
        return super().params_for(node)

    def quantized(self, node: Node) -> Primitive:
        if node.output.type in node.arithmetic.integer_multiplier_add_types:
            return self._xnnpack(node)
        if shifted := self._power_of_two(node):
            return shifted
        # LiteRT's optimized ADD rounds whole vectors by another rule.
        lanes = node.arithmetic.rule_for(KernelVariant(self.op, node.output.type, "input")).lanes
        if lanes == 1 or broadcasts(node):
            return self._on_common_scale(replace(node, arithmetic=node.arithmetic.for_tail))
        from motelite.kernels.common.vectorized import vectorized_with_tail

        return vectorized_with_tail(node, lanes, lambda part, _: self._on_common_scale(part))

    def _on_common_scale(self, node: Node) -> QuantizedAdd:
        (scale1, scale2, _), _ = scales_and_zero_points(node)
        common, left_shift = 2 * max(scale1, scale2), 15 if node.output.type == "int16" else 20
        output = self._output(node, "output", common / 2**left_shift)
        expect_fraction(node, output.real.item())
        output = saturating(output, largest=2**31)
        return add_params(node, self.op, "input", (scale1, scale2), left_shift, output)

    def _power_of_two(self, node: Node) -> QuantizedAdd | None:
        """LiteRT's int16 form, in which one input has the output's scale and one is 2**k finer."""
        is_allowed = self.pot_scale_int16 and node.arithmetic.shifts_power_of_two_inputs
        if not is_allowed or node.output.type != "int16" or (self.op == "ADD" and broadcasts(node)):
            return None
        scales, _ = scales_and_zero_points(node)
        first, second, exponent = map(power_of_two, scales)
        if first is None or second is None or max(first, second) != exponent:
            return None
        if abs(first - second) >= 16:
            warn_of_bug(node, f"LiteRT cannot shift an int16 by {abs(first - second)} bits")
        # Doubling the inputs makes the first rounding exact, which leaves a RoundingDivideByPOT.
        output = self._output(node, "shifted", scales[2])
        return add_params(node, self.op, "shifted", (2.0**first, 2.0**second), 1, output)

    def _xnnpack(self, node: Node) -> QuantizedAdd:
        """Each input is multiplied by an integer of up to 21 bits, and the sum is shifted once."""
        (*scales, output_scale), zero_points = scales_and_zero_points(node)
        ratios, bits = np.array(scales, np.float32) / np.float32(output_scale), 21
        shift = bits - math.frexp(ratios.max())[1]
        # The inputs are shifted left by all 21 bits, so these two multiplications are exact.
        first, second = (
            Requantization.of(round(math.ldexp(ratio, shift)) / 2**bits, Rounding.SINGLE)
            for ratio in ratios
        )
        output, shape = self._output(node, "output", 2.0**-shift, divisors=[1.0]), node.output.shape
        return QuantizedAdd(output, shape, zero_points, bits, (first, second), self.op == "SUB")

    def _output(
        self, node: Node, form: str, scale: float, divisors: Sequence[float] = ()
    ) -> Requantization:
        variant = KernelVariant(self.op, node.output.type, form)
        activation = self.fused_activation_function
        return node.arithmetic.requantization(variant, [scale], node.output, activation, divisors)


class Sub(Add):
    types = ("float32", *QUANTIZED_TYPES, "int32", "int64")
    op, operation = "SUB", "subtract"


def add_params(
    node: Node, op: str, form: str, scales: Sequence[float], shift: int, output: Requantization
) -> QuantizedAdd:
    """Params that take the inputs from their `scales` to the common one. Only ADD adds them."""
    variant, common = KernelVariant(op, node.output.type, form), 2 * max(scales)
    _, zero_points = scales_and_zero_points(node)
    first, second = (
        node.arithmetic.requantization(variant, [x], None, divisors=[common]) for x in scales
    )
    return QuantizedAdd(output, node.output.shape, zero_points, shift, (first, second), op != "ADD")


KERNELS = {"ADD": Add(), "SUB": Sub()}
