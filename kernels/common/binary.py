"""Arithmetic on two or more tensors: ADD, SUB, MUL, DIV and their kin."""

from abc import abstractmethod
from dataclasses import dataclass

from motelite.kernels.common.checks import is_quantized, require, scale_and_zero_point
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import NUMBERS, Pointwise
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Clamp, Requantization
from motelite.kernels.runtimes.rescaling import KernelVariant, Scales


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
            KernelVariant(self.op, node.inputs[0].type, form),
            self.fused_activation_function,
        )
        return node.arithmetic.requantization(family, scales, node.output, activation, over)


def scales_and_zero_points(node: Node) -> tuple[tuple[float, ...], tuple[int, int]]:
    """The scales of both inputs and the output, and the inputs' zero points."""
    scales, zero_points = zip(*map(scale_and_zero_point, (*node.inputs, node.output)), strict=True)
    return scales, (zero_points[0], zero_points[1])
