"""DEQUANTIZE: y = (x - zero_point) * scale, in float32. A float16 input is only widened."""

from collections.abc import Sequence

from motelite.kernels.common.checks import QUANTIZED_TYPES
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.pointwise import check_elementwise
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.affine import SUB_BYTE_RANGES, Dequantize, channel_parameters
from motelite.kernels.quantization.weights import dequantized_as
from motelite.schema.tensor import TensorSpec


class DequantizeOp(Kernel):
    types = ("float16", *QUANTIZED_TYPES, *SUB_BYTE_RANGES)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node = check_elementwise(node, self.types, output_types=["float32"])
        x = node.inputs[0]
        if x.type == "float16":
            self.params = NamedFunction("cast")
        elif (quantization := dequantized_as(x, node)).per_channel:
            self.params = NamedFunction("dequantize", channel_parameters(x, quantization))
        else:
            self.params = Dequantize(quantization.scales.item(), quantization.zero_points.item())
        return node.outputs


KERNELS = {"DEQUANTIZE": DequantizeOp()}
