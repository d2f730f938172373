"""Arithmetic on two or more tensors: ADD, SUB, MUL, DIV and their kin."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from motelite.kernels.arithmetic.corrections import TRUE_RESULT
from motelite.kernels.arithmetic.rescaling import Family, Scales
from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    is_quantized,
    quantization_of,
    require,
    require_same_type,
    scale_and_zero_point,
)
from motelite.kernels.node import Node
from motelite.kernels.ops.faults import expect_fraction
from motelite.kernels.ops.pointwise.base import NUMBERS, Pointwise, in_vectors, power_of_two
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.elementwise import (
    Extremum,
    FloatBinary,
    QuantizedAdd,
    QuantizedDiv,
    QuantizedMul,
    QuantizedSquaredDifference,
    QuantizedSum,
)
from motelite.kernels.primitives.functions import NamedFunction
from motelite.kernels.requantization import Clamp, Requantization, Rounding
from motelite.schema.tensor import TensorSpec


@dataclass
class Binary(Pointwise):
    """One of BINARY_OPERATIONS on floats and plain integers, with a quantized form of its own."""

    fused_activation_function: str = "NONE"

    arity = 2
    types = NUMBERS
    op = operation = ""

    def lower(self, node: Node) -> Primitive:
        clamp = Clamp.of(self.fused_activation_function)
        if node.output.type == "float32":
            return FloatBinary(self.operation, clamp)
        require(node.output.dtype.kind != "c" or clamp == Clamp(), "cannot clamp complex numbers")
        if any(map(is_quantized, (*node.inputs, node.output))):
            return self.lower_quantized(node)
        return NamedFunction(self.operation, clamp=clamp)

    @abstractmethod
    def lower_quantized(self, node: Node) -> Primitive: ...

    def stage(
        self, node: Node, *scales: float, form: str = "", over: Scales = ()
    ) -> Requantization:
        """From accumulators whose unit is the product of `scales` to the output."""
        family, activation = (
            Family(self.op, node.inputs[0].type, form),
            self.fused_activation_function,
        )
        return node.arithmetic.requantization(family, scales, node.output, activation, over)


@dataclass
class Add(Binary):
    pot_scale_int16: bool = False

    op, operation = "ADD", "add"

    def lower(self, node: Node) -> Primitive:
        is_int32_add = (self.op, node.output.type) == ("ADD", "int32")
        if is_int32_add and not node.arithmetic.activates_int32_add:
            return NamedFunction("add")
        return super().lower(node)

    def lower_quantized(self, node: Node) -> Primitive:
        may_shift = self.pot_scale_int16 and node.arithmetic.shifts_power_of_two_inputs
        if may_shift and (shifting := self._by_shifting(node)):
            return shifting
        kind = node.output.type
        if kind in node.arithmetic.whole_factor_add_types:
            return self._by_whole_factors(node)
        lower = partial(self.on_common_scale, left_shift=15 if kind == "int16" else 20)
        lanes = node.arithmetic.rescaling(Family(self.op, kind, "input")).lanes
        if lanes > 1 and any(x.size != node.output.size for x in node.inputs):
            return lower(replace(node, arithmetic=node.arithmetic.for_leftovers))
        return in_vectors(node, lanes, lower)

    def _by_whole_factors(self, node: Node) -> QuantizedAdd:
        """Each input's scale, in output steps, is rounded to the 21 bits that the larger has."""
        (*scales, output), zero_points = _parameters(node)
        ratios, bits = np.array(scales, np.float32) / np.float32(output), 21
        shift = bits - math.frexp(ratios.max())[1]
        # The inputs are shifted left by all of those bits, so these rescalings lose nothing.
        first, second = (
            Requantization.of(round(math.ldexp(ratio, shift)) / 2**bits, Rounding.SINGLE)
            for ratio in ratios
        )
        stage = self.stage(node, 2.0**-shift, form="output", over=[1.0])
        subtract = self.op != "ADD"
        return QuantizedAdd(stage, node.output.shape, zero_points, bits, (first, second), subtract)

    def on_common_scale(self, node: Node, left_shift: int, power: int = 1) -> QuantizedAdd:
        """Inputs go to twice the larger scale. The last stage expects their sum to `power`."""
        scales, _ = _parameters(node)
        common = 2 * max(scales[:2])
        stage = self.stage(node, *[common / 2**left_shift] * power, form="output")
        if power == 1:
            expect_fraction(node, stage.real.item())
        return self._sum(node, "input", scales, common, left_shift, stage)

    def _by_shifting(self, node: Node) -> QuantizedAdd | None:
        """The int16 form in which one input has the output's scale, and the other is 2**k finer."""
        scales, _ = _parameters(node)
        first, second, output = map(power_of_two, scales)
        if node.output.type != "int16" or first is None or second is None:
            return None
        broadcasts = any(x.size != node.output.size for x in node.inputs)
        if max(first, second) != output or (broadcasts and self.op == "ADD"):
            return None
        if abs(first - second) >= 16:
            node.warn(f"LiteRT cannot shift an int16 by {abs(first - second)} bits; {TRUE_RESULT}")
        # Doubled values make the first of the two roundings exact, which leaves a rounding shift.
        stage = self.stage(node, scales[2], form="shifted")
        return self._sum(node, "shifted", [2.0**first, 2.0**second], 2.0 ** (output + 1), 1, stage)

    def _sum(
        self, node: Node, form: str, scales: Scales, into: float, shift: int, stage: Requantization
    ) -> QuantizedAdd:
        ask = partial(node.arithmetic.requantization, Family(self.op, node.output.type, form))
        rescales = ask(scales[:1], None, over=[into]), ask(scales[1:2], None, over=[into])
        zero_points, subtract = _parameters(node)[1], self.op != "ADD"
        return QuantizedAdd(stage, node.output.shape, zero_points, shift, rescales, subtract)


class Sub(Add):
    types = ("float32", *QUANTIZED_TYPES, "int32", "int64")
    op, operation = "SUB", "subtract"


class Mul(Binary):
    types = (*NUMBERS, "uint32", "complex64")
    op, operation = "MUL", "multiply"

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        narrows = inputs[0].type == "int16" and is_quantized(output)
        require_same_type(*inputs, *([] if narrows else [output]))

    def lower_quantized(self, node: Node) -> Primitive:
        (first, second, output), zero_points = _parameters(node)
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


class Div(Binary):
    types = ("float32", *QUANTIZED_TYPES, "int32")
    op, operation = "DIV", "divide"

    def lower_quantized(self, node: Node) -> Primitive:
        (first, second, output), zero_points = _parameters(node)
        stage = self.stage(node, first, over=[second, output])
        if stage.shifts.item() > 31 - 8 * node.output.dtype.itemsize:
            node.warn(f"the runtimes lose a quotient that needs a shift to the left; {TRUE_RESULT}")
        return QuantizedDiv(zero_points, stage)


class SquaredDifference(Add):
    types = ("float32", "int8", "int16", "int32")
    op, operation = "SQUARED_DIFFERENCE", "squared_difference"

    def lower_quantized(self, node: Node) -> Primitive:
        difference = self.on_common_scale(node, 0 if node.output.type == "int16" else 7, power=2)
        return QuantizedSquaredDifference(difference.output, difference)


class Maximum(Binary):
    operation = "maximum"

    def lower_quantized(self, node: Node) -> Primitive:
        # Both runtimes compare the stored values, and ignore the scales.
        return Extremum(largest=self.operation == "maximum")


class Minimum(Maximum):
    operation = "minimum"


class AddN(Pointwise):
    types = ("float32", "int8", "int32")

    def operands(self, node: Node) -> Sequence[TensorSpec]:
        return node.operands(max(len(node.inputs), 2))

    def lower(self, node: Node) -> Primitive:
        for spec in node.inputs:
            require(spec.shape == node.output.shape, f"{spec} must have the other inputs' shape")
        if node.output.type not in QUANTIZED_TYPES:
            return NamedFunction("add_all")
        first, *others = node.inputs
        for other in others:
            same = quantization_of(first).same_as(other.quantization)
            require(same, f"{other} must be quantized as {first} is")
        scale, zero_point = scale_and_zero_point(first)
        count = len(node.inputs) + node.arithmetic.add_n_repeats_zero_point
        # A 32-bit sum could overflow beyond 16 terms, so longer ones are shifted less.
        left_shift = max(19 - max((count - 1).bit_length() - 4, 0), 0)
        family, scales = Family("ADD_N", first.type), [scale, 2.0**-left_shift]
        stage = node.arithmetic.requantization(family, scales, node.output)
        expect_fraction(node, stage.real.item() * 2.0 ** (left_shift - 19))
        return QuantizedSum(stage, -zero_point * count, left_shift)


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


def _parameters(node: Node) -> tuple[tuple[float, ...], tuple[int, int]]:
    """The scales of both inputs and the output, and the inputs' zero points."""
    scales, zero_points = zip(*map(scale_and_zero_point, (*node.inputs, node.output)), strict=True)
    return scales, (zero_points[0], zero_points[1])
