"""L2_NORMALIZATION: y = x / sqrt(sum(x * x)), along the last axis."""

import numpy as np

from motelite.kernels.common.checks import require, scale_and_zero_point, type_range
from motelite.kernels.common.float_fallback import float_fallback
from motelite.kernels.common.rows import RowParams, quantization_mismatch, rows_and_depth
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import multiply_by_quantized_multiplier
from motelite.kernels.quantization.transcendental import inverse_sqrt_multiplier
from motelite.schema.tensor import Array, TensorSpec


class FloatL2Norm(RowParams):
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        norms = np.sqrt(np.square(x, out=out).sum(axis=1, keepdims=True))
        np.divide(x, np.maximum(norms, 1e-6), out=out)


class L2Norm8(RowParams):
    """The input's scale cancels out, and the output's is 1/128."""

    input_zero_point: int
    output_zero_point: int
    early_bits: int  # So much of the factor 2**7 goes into x, and the rest into the shift.

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        x = np.subtract(x, self.input_zero_point, dtype=np.int64)
        multiplier, shift = inverse_sqrt_multiplier(np.square(x).sum(axis=1, keepdims=True))
        shift += 7 - self.early_bits
        y = multiply_by_quantized_multiplier(x << self.early_bits, multiplier, shift)
        out[...] = np.clip(y, -128, 127) + self.output_zero_point


class L2Normalization(Kernel):
    fused_activation_function: str = "NONE"

    types = ("float32", "int8", "uint8")

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x, node.output)
        activation = self.fused_activation_function
        require(activation == "NONE", f"fused activation {activation} is not supported")
        if x.type == "float32":
            self.params = FloatL2Norm(*rows_and_depth(x))
        else:
            middle = type_range(x)[0] + 128
            _, zero_point = scale_and_zero_point(x)
            early_bits = 7 if x.type == "uint8" else 0
            self.params = L2Norm8(*rows_and_depth(x), zero_point, middle, early_bits)
            if mismatch := quantization_mismatch(node, 1 / 128, middle):
                require(x.type == "int8", mismatch)
                fallback = float_fallback(self, node, f"{mismatch}; its integers ignore that")
                self.params = fallback or self.params
        return [node.output.with_shape(x.shape)]


KERNELS = {"L2_NORMALIZATION": L2Normalization()}
