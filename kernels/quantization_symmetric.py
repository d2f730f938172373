"""QuantizationSymmetric, which is a hybrid kernel's SymmetricQuantizeFloats as an op of its own."""

import math
from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.checks import require_rank, require_type
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.affine import quantize_symmetric
from motelite.schema.tensor import TensorSpec


class QuantizationSymmetric(Kernel):
    """Floats [rows, n], or one row, to int8 of the same shape and one scale for each row.

    With r the row's largest magnitude, scale = r / 127 and q = round(x * (127 / r)), ties away
    from zero. A row of zeros has scale 1. The scales have the input's type.

    >>> values, scales = QuantizationSymmetric()(np.float32([[254, -3, 1], [0, 0, 0]]))
    >>> values.tolist(), scales.tolist()
    ([[127, -2, 1], [0, 0, 0]], [2.0, 1.0])
    """

    types = ("float32", "float16")

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return [TensorSpec("int8"), *(TensorSpec(first.type) for first in inputs[:1])]

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (real,) = node.operands(1)
        values, scales = node.results(2)
        self.check_types(real, scales)
        require_rank(real, 0, 1, 2)
        require_type(values, "int8")
        return [values.with_shape(real.shape), scales.with_shape([math.prod(real.shape[:-1])])]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        values, scales = outputs
        quantized = quantize_symmetric(np.atleast_2d(inputs[0]).astype(np.float32, copy=False))
        values[...] = quantized.centred.reshape(values.shape)
        scales[...] = quantized.scales.ravel()


KERNELS = {"QuantizationSymmetric": QuantizationSymmetric()}
