"""Ops whose positions come from data."""

import math
from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import require, require_rank, require_type, resolve_axis, value_of
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.layout.mover import (
    INDEX_TYPES,
    WHOLE_BYTE_TYPES,
    Mover,
    extents_of,
    replace_axis,
)
from motelite.kernels.ops.weights import dequantized_as, weight_quantization
from motelite.kernels.primitives import Arrays
from motelite.kernels.primitives.indexed import PickedRows, ScaledRows, row_numbers
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True)
class _Addressing:
    """`count` tuples of indices. Each picks a row, which is all the axes that it does not index."""

    count: int
    indexed: Shape
    row_shape: Shape

    @classmethod
    def of(cls, node: Node, indices: TensorSpec, shape: Shape) -> "_Addressing":
        """For indices with a tuple along their last axis, into a tensor of `shape`."""
        require_type(indices, *INDEX_TYPES)
        require(indices.rank >= 1, f"{indices} must not be a scalar")
        *tuples, axes = indices.shape
        require(axes <= len(shape), f"{indices} indexes more axes than {list(shape)} has")
        count = node.check_size(TensorSpec("int64", tuple(tuples))).size
        return cls(count, shape[:axes], shape[axes:])

    def row_numbers(self, indices: Array) -> Array:
        return row_numbers(indices.reshape(self.count, len(self.indexed)), self.indexed)

    @property
    def row(self) -> int:
        return math.prod(self.row_shape)


@dataclass
class Gather(Mover):
    """Pick along `axis`. The first `batch_dims` axes of x and of the indices go together."""

    axis: int = 0
    batch_dims: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, indices = node.operands(2)
        self.check_types(x, node.output)
        require_type(indices, *INDEX_TYPES)
        axis = resolve_axis(self.axis, x.rank)
        shared = self.batch_dims + indices.rank if self.batch_dims < 0 else self.batch_dims
        require(
            0 <= shared <= axis and x.shape[:shared] == indices.shape[:shared],
            f"batch_dims {self.batch_dims} does not fit axis {axis} of {x} and {indices}",
        )
        batches, outer = math.prod(x.shape[:shared]), math.prod(x.shape[shared:axis])
        count, row = math.prod(indices.shape[shared:]), math.prod(x.shape[axis + 1 :])
        self.primitive = PickedRows((x.shape[axis],), count, row, batches, outer)
        return [node.output.with_shape(replace_axis(x.shape, axis, *indices.shape[shared:]))]


class GatherNd(Mover):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, indices = node.operands(2)
        self.check_types(x, node.output)
        addressing = _Addressing.of(node, indices, x.shape)
        self.primitive = PickedRows(addressing.indexed, addressing.count, addressing.row)
        return [node.output.with_shape(indices.shape[:-1] + addressing.row_shape)]


class EmbeddingLookup(Mover):
    """Pick rows of input 1. A quantized table with a float output is scaled on the way."""

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, table = node.operands(2)
        require_type(indices, *INDEX_TYPES)
        require_rank(indices, 1)
        require(table.rank >= 2, f"{table} must have rank 2 or more")
        output = node.output.with_shape(indices.shape + table.shape[1:])
        rows = PickedRows(table.shape[:1], indices.size, math.prod(table.shape[1:]), table=1)
        if output.type != table.type and output.type in ("float32", "float16"):
            self.primitive = ScaledRows(rows, _row_scales(table, node), table.type)
        else:
            self.check_types(table, output)
            self.primitive = rows
        return [output]


def _row_scales(table: TensorSpec, node: Node) -> Array:
    """A quantized table's scales, as [rows, blocks in a row, 1]."""
    require_type(table, "int8", "uint8", "int4", "int2")
    dequantizes_int8 = (table.type, node.output.type) == ("int8", "float32")
    quantization = dequantized_as(table, node) if dequantizes_int8 else weight_quantization(table)
    require(not quantization.zero_points.any(), f"{table} must have a zero point of 0")
    scales, block, rows = quantization.scales, quantization.block_size, table.shape[0]
    fits = block or not quantization.per_channel or quantization.axis == 0
    require(fits, f"the rows of {table} do not fit its {quantization}")
    return scales.reshape(rows, -1, 1) if scales.size > 1 else np.broadcast_to(scales, (rows, 1, 1))


class ScatterNd(Mover):
    """Add each update, in order, to its place in a tensor of zeros."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, updates, dimensions = node.operands(3)
        self.check_types(updates, node.output)
        shape = extents_of(node, dimensions)
        self._addressing = _Addressing.of(node, indices, shape)
        wanted = indices.shape[:-1] + self._addressing.row_shape
        require(updates.shape == wanted, f"{updates} must have shape {list(wanted)}")
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (indices, updates, _), addressing = inputs, self._addressing
        rows = outputs[0].reshape(math.prod(addressing.indexed), addressing.row)
        rows[...] = 0
        terms = updates.reshape(addressing.count, addressing.row)
        np.add.at(rows, addressing.row_numbers(indices), terms)


class SparseToDense(Mover):
    """Write values at their indices, and a default elsewhere. Of repeated indices the last wins."""

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, dimensions, values, default = node.operands(4)
        self.check_types(values, default, node.output)
        require_rank(indices, 0, 1, 2)
        require(default.size == 1, f"{default} must hold one value")
        shape = extents_of(node, dimensions)
        tuples = indices if indices.rank == 2 else indices.with_shape((indices.size, 1))
        count, axes = tuples.shape
        require(axes == len(shape), f"{indices} must index every axis of {list(shape)}")
        require(values.shape in ((), (count,)), f"{values} must be a scalar or of shape [{count}]")
        self._addressing = _Addressing.of(node, tuples, shape)
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        indices, _, values, default = inputs
        outputs[0][...] = default.reshape(())
        outputs[0].put(self._addressing.row_numbers(indices), values)


class Where(Kernel):
    """The indices of the values that are not zero, one row each."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        (condition,) = node.operands(1)
        require_type(condition, *self.types)
        require_type(node.output, "int64")
        count = int(np.count_nonzero(value_of(condition)))
        return [node.output.with_shape((count, condition.rank))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = np.argwhere(inputs[0])


KERNELS = {
    "EMBEDDING_LOOKUP": EmbeddingLookup(),
    "GATHER": Gather(),
    "GATHER_ND": GatherNd(),
    "SCATTER_ND": ScatterNd(),
    "SPARSE_TO_DENSE": SparseToDense(),
    "WHERE": Where(),
}
