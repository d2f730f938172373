"""Arithmetic on two or more tensors: ADD, SUB, MUL, DIV and their kin."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from motelite.kernels.checks import QUANTIZED_TYPES, is_quantized, require, require_same_type
from motelite.kernels.node import Node
from motelite.kernels.ops.pointwise import quantized_binary
from motelite.kernels.ops.pointwise.base import NUMBERS, Pointwise
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.elementwise import Extremum, FloatBinary
from motelite.kernels.primitives.functions import NamedFunction
from motelite.kernels.requantization import Clamp
from motelite.schema.tensor import TensorSpec


@dataclass
class Binary(Pointwise):
    """One of BINARY_OPERATIONS on floats and plain integers, with a quantized form of its own."""

    fused_activation_function: str = "NONE"

    arity = 2
    types = NUMBERS
    operation = ""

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


@dataclass
class Add(Binary):
    pot_scale_int16: bool = False

    operation = "add"

    def lower(self, node: Node) -> Primitive:
        is_int32_add = (self.operation, node.output.type) == ("add", "int32")
        if is_int32_add and not node.arithmetic.activates_int32_add:
            return NamedFunction("add")
        return super().lower(node)

    def lower_quantized(self, node: Node) -> Primitive:
        activation, subtract = self.fused_activation_function, self.operation == "subtract"
        if self.pot_scale_int16 and node.arithmetic.shifts_power_of_two_inputs:
            shifting = quantized_binary.add_by_shifting(node, activation, subtract)
            if shifting is not None:
                return shifting
        return quantized_binary.add(node, activation, subtract)


class Sub(Add):
    types = ("float32", *QUANTIZED_TYPES, "int32", "int64")
    operation = "subtract"


class Mul(Binary):
    types = (*NUMBERS, "uint32", "complex64")
    operation = "multiply"

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        narrows = inputs[0].type == "int16" and is_quantized(output)
        require_same_type(*inputs, *([] if narrows else [output]))

    def lower_quantized(self, node: Node) -> Primitive:
        return quantized_binary.multiply(node, self.fused_activation_function)


class Div(Binary):
    types = ("float32", *QUANTIZED_TYPES, "int32")
    operation = "divide"

    def lower_quantized(self, node: Node) -> Primitive:
        return quantized_binary.divide(node, self.fused_activation_function)


class SquaredDifference(Binary):
    types = ("float32", "int8", "int16", "int32")
    operation = "squared_difference"

    def lower_quantized(self, node: Node) -> Primitive:
        return quantized_binary.squared_difference(node)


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
        if node.output.type in QUANTIZED_TYPES:
            return quantized_binary.add_all(node)
        return NamedFunction("add_all")
