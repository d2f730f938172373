"""TOPK_V2, UNIQUE and WHERE, which find values and give their indices. Ties go to the first."""

import numpy as np

from motelite.kernels.common.checks import (
    integer_of,
    require,
    require_rank,
    require_type,
    type_range,
    value_of,
)
from motelite.kernels.common.data_movement import WHOLE_BYTE_TYPES, check_same_quantization
from motelite.kernels.common.params import Arrays
from motelite.kernels.common.rows import rows_and_depth
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.reduce import NUMBER_TYPES
from motelite.schema.tensor import Array, TensorSpec


def descending_order(values: Array) -> Array:
    """Indices along the last axis from the largest value down, with NaNs at the end."""
    return np.argsort(-values if values.dtype.kind == "f" else ~values, kind="stable")


class _ValuesAndIndices(Kernel):
    """An op that gives some of its input's values, and then indices."""

    types = NUMBER_TYPES

    def _results(self, node: Node) -> tuple[TensorSpec, TensorSpec]:
        x, (values, indices) = node.inputs[0], node.results(2)
        self.check_types(x, values)
        check_same_quantization(node, x, values)
        require_type(indices, "int16", "int32", "int64")
        last = rows_and_depth(x)[1] - 1
        require(last <= type_range(indices)[1], f"{indices} cannot hold the index {last}")
        return values, indices


class TopK(_ValuesAndIndices):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, k = node.operands(2)
        results = self._results(node)
        count = integer_of(k)
        require(0 <= count <= x.shape[-1], f"cannot take the top {count} of {x}")
        return [spec.with_shape((*x.shape[:-1], count)) for spec in results]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        x, (values, indices) = inputs[0], outputs
        indices[...] = descending_order(x)[..., : indices.shape[-1]]
        values[...] = np.take_along_axis(x, indices, axis=-1)


class Unique(_ValuesAndIndices):
    """The distinct values in order of appearance, and each input value's index among them.

    The shape cannot be known without the answer, so `configure` does all the work.
    """

    def configure(self, node: Node) -> list[TensorSpec]:
        (x,) = node.operands(1)
        values, indices = self._results(node)
        require_rank(x, 1)
        items = value_of(x)
        _, firsts, groups = np.unique(
            items, return_index=True, return_inverse=True, equal_nan=False
        )
        in_order = np.sort(firsts)
        return [
            values.with_value(items[in_order]),
            indices.with_value(np.searchsorted(in_order, firsts[groups])),
        ]


class Where(Kernel):
    """The coordinates of the values that are not zero, one row for each."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        (condition,) = node.operands(1)
        self.check_types(condition)
        require_type(node.output, "int64")
        count = int(np.count_nonzero(value_of(condition)))
        return [node.output.with_shape((count, condition.rank))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = np.argwhere(inputs[0])


KERNELS = {"TOPK_V2": TopK(), "UNIQUE": Unique(), "WHERE": Where()}
