"""ARG_MAX and ARG_MIN: the index of the first largest, or smallest, value along an axis."""

import math

import numpy as np

from motelite.kernels.common.checks import integer_of, require, require_type, resolve_axis
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.reduce import NUMBER_TYPES
from motelite.schema.tensor import TensorSpec


class ArgMinMaxParams(Primitive):
    """The input is read as [outer, depth, inner], and searched along `depth`."""

    outer: int
    depth: int
    inner: int
    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x = inputs[0].reshape(self.outer, self.depth, self.inner)
        if x.dtype.kind == "f" and (ignored := np.isnan(x)).any():
            ignored[:, 0] = False  # As in the runtimes, a NaN wins only if it comes first.
            x = np.where(ignored, -np.inf if self.largest else np.inf, x)
        indices = x.argmax(axis=1) if self.largest else x.argmin(axis=1)
        outputs[0][...] = indices.reshape(outputs[0].shape)


class ArgMinMax(Kernel):
    types = (*NUMBER_TYPES, "bool")

    def __init__(self, largest: bool) -> None:
        self._largest = largest

    def configure(self, node: Node) -> list[TensorSpec]:
        x, axis = node.operands(2)
        self.check_types(x)
        require_type(node.output, "int32", "int64")
        along = resolve_axis(integer_of(axis), x.rank)
        before, depth, after = x.shape[:along], x.shape[along], x.shape[along + 1 :]
        require(depth, f"{x} has no values along axis {along}")
        self.params = ArgMinMaxParams(math.prod(before), depth, math.prod(after), self._largest)
        return [node.output.with_shape(before + after)]


KERNELS = {"ARG_MAX": ArgMinMax(largest=True), "ARG_MIN": ArgMinMax(largest=False)}
