"""Ops that compare values and report positions. Among equal values the first wins."""

import math
from collections.abc import Sequence

import numpy as np

from motelite.kernels.checks import (
    integer_of,
    require,
    require_rank,
    require_same_type,
    require_type,
    resolve_axis,
    type_range,
    value_of,
)
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.reduction.reducers import NUMBER_TYPES
from motelite.kernels.ops.reduction.rows import rows_and_depth
from motelite.kernels.primitives.ranking import ExtremePosition, LargestValues
from motelite.schema.tensor import TensorSpec


class ArgExtreme(Kernel):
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
        self.primitive = ExtremePosition(math.prod(before), depth, math.prod(after), self._largest)
        return [node.output.with_shape(before + after)]


class _ValuesAndPositions(Kernel):
    """An op that gives some of its input's values, and then positions."""

    types = NUMBER_TYPES

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        return [*super().default_outputs(inputs), TensorSpec("int32")]

    def _results(self, node: Node) -> tuple[TensorSpec, TensorSpec]:
        x, (values, positions) = node.inputs[0], node.results(2)
        require_type(x, *self.types)
        require_same_type(x, values)
        require_type(positions, "int16", "int32", "int64")
        last = rows_and_depth(x)[1] - 1
        require(last <= type_range(positions)[1], f"{positions} cannot hold the position {last}")
        return values, positions


class TopK(_ValuesAndPositions):
    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, k = node.operands(2)
        results = self._results(node)
        count = integer_of(k)
        require(0 <= count <= x.shape[-1], f"cannot take the top {count} of {x}")
        self.primitive = LargestValues(*rows_and_depth(x), count)
        return [spec.with_shape((*x.shape[:-1], count)) for spec in results]


class Unique(_ValuesAndPositions):
    """The distinct values in order of appearance, and where each input stands among them.

    The shape cannot be known without the answer, so `configure` does all the work.
    """

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (x,) = node.operands(1)
        values, positions = self._results(node)
        require_rank(x, 1)
        items = value_of(x)
        _, firsts, groups = np.unique(
            items, return_index=True, return_inverse=True, equal_nan=False
        )
        in_order = np.sort(firsts)
        return [
            values.with_value(items[in_order]),
            positions.with_value(np.searchsorted(in_order, firsts[groups])),
        ]


KERNELS = {
    "ARG_MAX": ArgExtreme(largest=True),
    "ARG_MIN": ArgExtreme(largest=False),
    "TOPK_V2": TopK(),
    "UNIQUE": Unique(),
}
