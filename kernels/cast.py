"""CAST: converts values as C does, whatever their quantization, but a float saturates."""

from motelite.kernels.common.elementwise import NUMBERS, ElementwiseKernel
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.affine import SUB_BYTE_RANGES, quantized_range


class Cast(ElementwiseKernel):
    types = (*NUMBERS, "float64", "complex64", "bool", "uint16", "uint32", *SUB_BYTE_RANGES)
    output_types = types

    def params_for(self, node: Node) -> Primitive:
        x, y = node.inputs[0], node.output
        if y.dtype.kind in "iu" and (x.dtype.kind in "fc" or y.type in SUB_BYTE_RANGES):
            return NamedFunction("saturating_cast", quantized_range(y))
        return NamedFunction("cast")


KERNELS = {"CAST": Cast()}
