"""What elementwise ops share: checks, params and float functions. The inputs broadcast."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    broadcast_shape,
    require_same_type,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.common.params import Accumulation, Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array, Shape, TensorSpec

FLOATS = ("float32", "float16")
NUMBERS: tuple[str, ...] = (*FLOATS, *QUANTIZED_TYPES, "int32", "int64")


class ElementwiseKernel(Kernel):
    """An elementwise op that a Primitive computes, so that it only has to choose its params."""

    arity = 1
    output_types = tuple[str, ...]()  # An annotation would make it an option.

    def configure(self, node: Node) -> list[TensorSpec]:
        node = check_elementwise(node, self.types, self.arity, self.output_types)
        self.params = self.params_for(node)
        return [node.output]

    @abstractmethod
    def params_for(self, node: Node) -> Primitive:
        """The node's types have been checked, and its output has its shape."""


class QuantizedBinary(Accumulation):
    """An op of two quantized inputs, which are widened to int64 in its scratch arrays."""

    shape: Shape  # This is the output's shape.
    zero_points: tuple[int, int]

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("int64", self.shape or (1,))] * 2

    def subtract_zero_points(self, inputs: Arrays, scratch: Arrays) -> Arrays:
        for x, zero_point, widened in zip(inputs, self.zero_points, scratch, strict=False):
            widened[...] = x
            widened -= zero_point
        return scratch


class FloatBinary(Primitive):
    """output = clamp(operation(input 0, input 1)), in float32. See BINARY_OPERATIONS."""

    operation: str
    clamp: Clamp = Clamp()

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        BINARY_OPERATIONS[self.operation](inputs[0], inputs[1], out=outputs[0])
        if self.clamp != Clamp():
            self.clamp.apply(outputs[0], outputs[0])


def _prelu(x: Array, alpha: Array | float, out: Array) -> None:
    np.multiply(x, alpha, out=out)
    np.copyto(out, x, where=x >= 0)


BINARY_OPERATIONS: Mapping[str, Callable[..., object]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "squared_difference": lambda x1, x2, out: np.square(np.subtract(x1, x2, out=out), out=out),
    "prelu": _prelu,
}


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


def broadcasts(node: Node) -> bool:
    return any(x.size != node.output.size for x in node.inputs)


def scales_and_zero_points(node: Node) -> tuple[tuple[float, ...], tuple[int, int]]:
    """The scales of both inputs and the output, and the inputs' zero points."""
    scales, zero_points = zip(*map(scale_and_zero_point, (*node.inputs, node.output)), strict=True)
    return scales, (zero_points[0], zero_points[1])


def power_of_two(scale: float) -> int | None:
    """CheckedLog2: log2(scale), if that is within 0.001 of an integer."""
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None
