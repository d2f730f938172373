"""GATHER, GATHER_ND and EMBEDDING_LOOKUP: pick rows of a table by indices given at run time.

An index that is outside its axis is an error.
"""

import math

import numpy as np

from motelite.kernels.common.checks import (
    require,
    require_rank,
    require_type,
    resolve_axis,
    weight_quantization,
)
from motelite.kernels.common.copy import View
from motelite.kernels.common.data_movement import INDEX_TYPES, DataMovement, replace_axis
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.dequantize import dequantized_as
from motelite.kernels.kernel import Node
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array, Shape, TensorSpec


class GatherParams(Primitive):
    """output[batch, outer, i] = table[batch, outer, *indices[batch, i]], a row of `row` values.

    The table is read as [batches, outer, *extents, row], and the indices, which are the other of
    inputs 0 and 1, as [batches, count, len(extents)].
    """

    extents: Shape
    count: int
    row: int
    batches: int = 1
    outer: int = 1
    table: int = 0  # This is the table's position among the inputs.

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec("int64", (self.batches, self.outer, self.count))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (result, flat), table, indices = outputs, inputs[self.table], inputs[1 - self.table]
        coordinates = indices.reshape(self.batches, 1, self.count, len(self.extents))
        tables, rows = self.batches * self.outer, math.prod(self.extents)
        first_rows = np.arange(tables).reshape(self.batches, self.outer, 1) * rows
        np.add(first_rows, flat_indices(coordinates, self.extents), out=flat)
        gathered = result.reshape(*flat.shape, self.row)
        table.reshape(tables * rows, self.row).take(flat, 0, gathered, mode="clip")


class EmbeddingLookupParams(Primitive):
    """The rows are gathered as int8, and then dequantized by their scales."""

    rows: GatherParams
    scales: Array  # They are [rows of the table, equal blocks in a row, 1].
    table_type: str

    @property
    def scratch(self) -> list[TensorSpec]:
        return [TensorSpec(self.table_type, (self.rows.count, self.rows.row)), *self.rows.scratch]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, gathered, flat = outputs
        self.rows.execute(inputs, [gathered, flat])
        if gathered.size:
            scales = self.scales[flat.reshape(-1)]
            blocks = (*scales.shape[:2], -1)
            # Old converters labelled signed weights as uint8.
            np.multiply(gathered.view(np.int8).reshape(blocks), scales, result.reshape(blocks))


class Gather(DataMovement):
    """Picks along `axis`. The first `batch_dims` axes of x and of the indices are batch axes."""

    axis: int = 0
    batch_dims: int = 0

    def configure(self, node: Node) -> list[TensorSpec]:
        x, indices = node.operands(2)
        self.check_copy(node, x, node.output)
        require_type(indices, *INDEX_TYPES)
        axis = resolve_axis(self.axis, x.rank)
        batch_dims = self.batch_dims + indices.rank if self.batch_dims < 0 else self.batch_dims
        require(
            0 <= batch_dims <= axis and x.shape[:batch_dims] == indices.shape[:batch_dims],
            f"batch_dims {self.batch_dims} does not fit axis {axis} of {x} and {indices}",
        )
        batches, outer = math.prod(x.shape[:batch_dims]), math.prod(x.shape[batch_dims:axis])
        count, row = math.prod(indices.shape[batch_dims:]), math.prod(x.shape[axis + 1 :])
        self.params = GatherParams((x.shape[axis],), count, row, batches, outer)
        return [node.output.with_shape(replace_axis(x.shape, axis, *indices.shape[batch_dims:]))]


class GatherNd(DataMovement):
    """The last axis of the indices holds coordinates in the first axes of x."""

    def configure(self, node: Node) -> list[TensorSpec]:
        x, indices = node.operands(2)
        self.check_copy(node, x, node.output)
        self.params = gather_nd_params(node, indices, x.shape)
        return [node.output.with_shape(indices.shape[:-1] + x.shape[indices.shape[-1] :])]


class EmbeddingLookup(DataMovement):
    """Picks rows of input 1. A quantized table is dequantized if the output is a float."""

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, table = node.operands(2)
        require_type(indices, *INDEX_TYPES)
        require_rank(indices, 1)
        require(table.rank >= 2, f"{table} must have rank 2 or more")
        output = node.output.with_shape(indices.shape + table.shape[1:])
        rows = GatherParams(table.shape[:1], indices.size, math.prod(table.shape[1:]), table=1)
        if output.type != table.type and output.type in ("float32", "float16"):
            self.params = EmbeddingLookupParams(rows, _row_scales(table, node), table.type)
        else:
            self.check_copy(node, table, output)
            self.params = rows
        return [output]


def flat_indices(coordinates: Array, extents: Shape) -> Array:
    """The flat index, among prod(extents) rows, of the coordinates along the last axis."""
    for axis, extent in enumerate(extents if coordinates.size else ()):
        for index in (int(coordinates[..., axis].min()), int(coordinates[..., axis].max())):
            if not 0 <= index < extent:
                raise OpError(f"index {index} is outside an axis of length {extent}")
    return coordinates @ np.array(View.of(extents).strides, np.int64)


def gather_nd_params(node: Node, indices: TensorSpec, shape: Shape) -> GatherParams:
    """For indices with coordinates along their last axis, into a tensor of `shape`."""
    require_type(indices, *INDEX_TYPES)
    require(indices.rank >= 1, f"{indices} must not be a scalar")
    *leading, axes = indices.shape
    require(axes <= len(shape), f"{indices} indexes more axes than {list(shape)} has")
    count = node.check_size(TensorSpec("int64", tuple(leading))).size
    return GatherParams(shape[:axes], count, math.prod(shape[axes:]))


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


KERNELS = {"EMBEDDING_LOOKUP": EmbeddingLookup(), "GATHER": Gather(), "GATHER_ND": GatherNd()}
