"""BITCAST: the same bytes, read as another type."""

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.data_movement import WHOLE_BYTE_TYPES
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


class Bitcast(Kernel):
    """A narrower type adds a last axis for the parts of each value; a wider one removes it."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        self.check_types(x)
        self.check_types(node.output)
        width, new_width = x.dtype.itemsize, node.output.dtype.itemsize
        shape = x.shape
        if new_width < width:
            shape = (*shape, width // new_width)
        elif new_width > width:
            parts = new_width // width
            require(shape[-1:] == (parts,), f"{x} must have a last axis of length {parts}")
            shape = shape[:-1]
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0].reshape(-1).view(np.uint8)[...] = inputs[0].reshape(-1).view(np.uint8)


KERNELS = {"BITCAST": Bitcast()}
