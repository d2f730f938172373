"""ADD_N: the sum of any number of tensors of one shape."""

import numpy as np

from motelite.kernels.common.checks import quantization_of, require, scale_and_zero_point
from motelite.kernels.common.elementwise import check_elementwise
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Accumulation, Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import expect_fraction
from motelite.schema.tensor import Array, TensorSpec


class QuantizedAddN(Accumulation):
    """accumulator = (offset + the sum of all inputs) << left_shift."""

    offset: int
    left_shift: int

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        total = np.full(inputs[0].shape or (1,), self.offset, np.int64)
        for term in inputs:
            total += term
        return total << self.left_shift


class AddN(Kernel):
    types = ("float32", "int8", "int32")

    def configure(self, node: Node) -> list[TensorSpec]:
        node = check_elementwise(node, self.types, arity=max(len(node.inputs), 2))
        for spec in node.inputs:
            require(spec.shape == node.output.shape, f"{spec} must have the other inputs' shape")
        if node.output.type != "int8":
            self.params = NamedFunction("add_all")
            return [node.output]

        first, *others = node.inputs
        for other in others:
            same = quantization_of(first).same_as(other.quantization)
            require(same, f"{other} must be quantized as {first} is")
        scale, zero_point = scale_and_zero_point(first)
        count = len(node.inputs) + node.arithmetic.add_n_repeats_zero_point
        if zero_point and node.arithmetic.add_n_repeats_zero_point:
            node.warn(f"TFLM subtracts the zero point of {first} once too often")
        # A 32-bit sum could overflow beyond 16 terms, so longer ones are shifted less.
        left_shift = max(19 - max((count - 1).bit_length() - 4, 0), 0)
        variant, scales = KernelVariant("ADD_N", first.type), [scale, 2.0**-left_shift]
        stage = node.arithmetic.requantization(variant, scales, node.output)
        expect_fraction(node, stage.real.item() * 2.0 ** (left_shift - 19))
        self.params = QuantizedAddN(stage, -zero_point * count, left_shift)
        return [node.output]


KERNELS = {"ADD_N": AddN()}
