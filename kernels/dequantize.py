"""DEQUANTIZE: y = (x - zero_point) * scale, in float32. A float16 input is only widened."""

from motelite.kernels.common.checks import QUANTIZED_TYPES, weight_quantization
from motelite.kernels.common.elementwise import ElementwiseKernel
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.affine import SUB_BYTE_RANGES, Dequantize
from motelite.schema.tensor import Quantization, TensorSpec


class DequantizeOp(ElementwiseKernel):
    types = ("float16", *QUANTIZED_TYPES, *SUB_BYTE_RANGES)
    output_types = ("float32",)

    def params_for(self, node: Node) -> Primitive:
        x = node.inputs[0]
        if x.type == "float16":
            return NamedFunction("cast")
        if (quantization := dequantized_as(x, node)).per_channel:
            return NamedFunction("dequantize", quantization.broadcast(x.shape))
        return Dequantize(quantization.scales.item(), quantization.zero_points.item())


def dequantized_as(spec: TensorSpec, node: Node) -> Quantization:
    """The quantization by which this arithmetic turns the tensor into floats."""
    declared = weight_quantization(spec)
    is_misread = spec.type in node.arithmetic.first_channel_scale_types
    if not (is_misread and declared.per_channel) or declared.block_size:
        return declared
    node.warn(
        f"TFLM gives every channel of {spec} the first one's scale, so its floats are wrong; "
        "the default arithmetic computes the real values"
    )
    return Quantization(declared.scales[0], declared.zero_points[0])


KERNELS = {"DEQUANTIZE": DequantizeOp()}
