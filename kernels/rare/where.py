"""WHERE: the coordinates of the values that are not zero, one row for each."""

import numpy as np

from motelite.kernels.common.checks import require_type, value_of
from motelite.kernels.common.data_movement import WHOLE_BYTE_TYPES
from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import TensorSpec


class Where(Kernel):
    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        (condition,) = node.operands(1)
        self.check_types(condition)
        require_type(node.output, "int64")
        count = int(np.count_nonzero(value_of(condition)))
        return [node.output.with_shape((count, condition.rank))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = np.argwhere(inputs[0])


KERNELS = {"WHERE": Where()}
