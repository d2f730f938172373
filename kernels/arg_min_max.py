"""ARG_MAX, ARG_MIN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import integer_of, require, require_type, resolve_axis
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.reduce import NUMBER_TYPES
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True, eq=False)
class ArgMinMaxParams(Primitive):
    """Where along `depth` input 0, read as [outer, depth, inner], is largest or smallest.

    A NaN wins only if it comes first.
    """

    outer: int
    depth: int
    inner: int
    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        rivals = inputs[0].reshape(self.outer, self.depth, self.inner)
        if rivals.dtype.kind == "f" and (ignored := np.isnan(rivals)).any():
            ignored[:, 0] = False
            rivals = np.where(ignored, -np.inf if self.largest else np.inf, rivals)
        positions = rivals.argmax(axis=1) if self.largest else rivals.argmin(axis=1)
        outputs[0][...] = positions.reshape(outputs[0].shape)


class ArgMinMax(Kernel):
    """ARG_MAX or ARG_MIN."""

    types = (*NUMBER_TYPES, "bool")

    def __init__(self, largest: bool) -> None:
        self._largest = largest

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return [TensorSpec("int32")]

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, axis = node.operands(2)
        require_type(x, *self.types)
        require_type(node.output, "int32", "int64")
        along = resolve_axis(integer_of(axis), x.rank)
        before, depth, after = x.shape[:along], x.shape[along], x.shape[along + 1 :]
        require(depth, f"{x} has no values along axis {along}")
        self.params = ArgMinMaxParams(math.prod(before), depth, math.prod(after), self._largest)
        return [node.output.with_shape(before + after)]


KERNELS = {"ARG_MAX": ArgMinMax(largest=True), "ARG_MIN": ArgMinMax(largest=False)}
