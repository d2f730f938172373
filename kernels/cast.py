"""CAST: converts values as C does, whatever their quantization, but a float saturates."""

from collections.abc import Sequence

from motelite.kernels.common.elementwise import NUMBERS, check_elementwise
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.affine import SUB_BYTE_RANGES, quantized_range
from motelite.schema.tensor import TensorSpec


class Cast(Kernel):
    types = (*NUMBERS, "float64", "complex64", "bool", "uint16", "uint32", *SUB_BYTE_RANGES)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        node = check_elementwise(node, self.types, output_types=self.types)
        x, y = node.inputs[0], node.output
        if y.dtype.kind in "iu" and (x.dtype.kind in "fc" or y.type in SUB_BYTE_RANGES):
            self.params = NamedFunction("saturating_cast", quantized_range(y))
        else:
            self.params = NamedFunction("cast")
        return [y]


KERNELS = {"CAST": Cast()}
