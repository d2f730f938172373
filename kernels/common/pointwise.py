"""What every pointwise op does alike: check the operands, broadcast, and pick a primitive."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    broadcast_shape,
    require_same_type,
    require_type,
)
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.vectorized import VectorizedWithTail
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec

FLOATS = ("float32", "float16")
NUMBERS: tuple[str, ...] = (*FLOATS, *QUANTIZED_TYPES, "int32", "int64")


class Pointwise(Kernel):
    """An op whose every output value depends only on the inputs' values at the same position."""

    arity = 1

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        inputs = self.operands(node)
        require_type(inputs[0], *self.types)
        self.check_types(inputs, node.output)
        output = node.output.with_shape(broadcast_shape(*inputs))
        self.params = self.lower(replace(node, outputs=(output,)))
        return [output]

    def operands(self, node: Node) -> Sequence[TensorSpec]:
        return node.operands(self.arity)

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_same_type(*inputs, output)

    @abstractmethod
    def lower(self, node: Node) -> Primitive:
        """The op's work, for a node whose types are checked and whose output has its true shape."""


class NumpyOp(Pointwise):
    """An op that is one function of the stored values, whatever their quantization."""

    def __init__(self, operation: str, types: tuple[str, ...], arity: int = 1) -> None:
        self.operation, self.types, self.arity = operation, types, arity

    def lower(self, node: Node) -> Primitive:
        return NamedFunction(self.operation)


def vectorized_with_tail(
    node: Node,
    lanes: int,
    lower: Callable[[Node], Primitive],
    lower_rest: Callable[[Node], Primitive] | None = None,
) -> Primitive:
    """For a runtime whose vector code rounds unlike its loop over the values left over.

    The op must not broadcast.
    """
    rest = replace(node, arithmetic=node.arithmetic.for_leftovers)
    lower_rest, left_over = lower_rest or lower, node.output.size % lanes
    count = node.output.size - left_over
    if not (count and left_over):
        return lower_rest(rest) if left_over else lower(node)

    def flat(whole: Node, size: int) -> Node:
        inputs = tuple(replace(x, shape=(size,), value=None) for x in whole.inputs)
        return replace(whole, inputs=inputs, outputs=(whole.output.with_shape((size,)),))

    return VectorizedWithTail(count, lower(flat(node, count)), lower_rest(flat(rest, left_over)))


def power_of_two(scale: float) -> int | None:
    """log2(scale), if that is as near to a whole number as the runtimes ask."""
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None
