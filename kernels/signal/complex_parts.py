"""REAL, IMAG and COMPLEX_ABS: one real number from each complex one."""

import numpy as np

from motelite.kernels.common.checks import require_type
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec

_PART_TYPES = {"complex64": "float32", "complex128": "float64"}


class ComplexPartParams(Params):
    part: str  # It is "real", "imag" or "abs".


class ComplexPart(Kernel):
    types = tuple(_PART_TYPES)

    def __init__(self, part: str) -> None:
        self._part = part

    def configure(self, node: Node) -> list[TensorSpec]:
        (values,) = node.operands(1)
        self.check_types(values)
        require_type(node.output, _PART_TYPES[values.type])
        self.params: ComplexPartParams = ComplexPartParams(self._part)
        return [node.output.with_shape(values.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = getattr(np, self.params.part)(inputs[0])


KERNELS = {
    "COMPLEX_ABS": ComplexPart("abs"),
    "IMAG": ComplexPart("imag"),
    "REAL": ComplexPart("real"),
}
