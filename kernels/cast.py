"""CAST."""

from collections.abc import Sequence

from motelite.kernels.common.checks import (
    require_type,
)
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import (
    NUMBERS,
    Pointwise,
)
from motelite.kernels.node import Node
from motelite.kernels.quantize import (
    NARROW_RANGES,
    stored_range,
)
from motelite.schema.tensor import TensorSpec


class Cast(Pointwise):
    """Converts the stored values, whatever their quantization."""

    types = (*NUMBERS, "float64", "complex64", "bool", "uint16", "uint32", *NARROW_RANGES)

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_type(output, *self.types)

    def lower(self, node: Node) -> Primitive:
        (x,), output = node.inputs, node.output
        if output.dtype.kind in "iu" and (x.dtype.kind in "fc" or output.type in NARROW_RANGES):
            return NamedFunction("saturating_cast", stored_range(output))
        return NamedFunction("cast")


KERNELS = {"CAST": Cast()}
