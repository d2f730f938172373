"""DEQUANTIZE."""

from collections.abc import Sequence

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    require_type,
)
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import (
    Pointwise,
)
from motelite.kernels.node import Node
from motelite.kernels.quantization.affine import Dequantize
from motelite.kernels.quantization.weights import dequantized_as
from motelite.kernels.quantize import (
    NARROW_RANGES,
    channel_parameters,
)
from motelite.schema.tensor import TensorSpec


class DequantizeOp(Pointwise):
    types = ("float16", *QUANTIZED_TYPES, *NARROW_RANGES)

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_type(output, "float32")

    def lower(self, node: Node) -> Primitive:
        x = node.inputs[0]
        if x.type == "float16":
            return NamedFunction("cast")
        quantization = dequantized_as(x, node)
        if not quantization.per_channel:
            return Dequantize(quantization.scales.item(), quantization.zero_points.item())
        return NamedFunction("dequantize", channel_parameters(x, quantization))


KERNELS = {"DEQUANTIZE": DequantizeOp()}
