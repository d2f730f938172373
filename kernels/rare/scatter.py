"""SCATTER_ND, SPARSE_TO_DENSE and the segment ops, which write at indices given at run time."""

import math

import numpy as np

from motelite.kernels.common.checks import (
    integer_of,
    require,
    require_rank,
    require_scalar,
    require_shape,
    require_type,
    value_of,
)
from motelite.kernels.common.data_movement import WHOLE_BYTE_TYPES, DataMovement, extents_of
from motelite.kernels.common.params import Arrays
from motelite.kernels.fill import quantized_zero
from motelite.kernels.gather import flat_indices, gather_nd_params
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.reduce import identity_of
from motelite.schema.tensor import TensorSpec


class ScatterNd(DataMovement):
    """Add each update, in order, to its place in a tensor of zeros."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, updates, dimensions = node.operands(3)
        self.check_copy(node, updates, node.output)
        shape = extents_of(node, dimensions)
        self._rows = gather_nd_params(node, indices, shape)
        self._zero = quantized_zero(node, node.output)
        require_shape(updates, *indices.shape[:-1], *shape[indices.shape[-1] :])
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (indices, updates, _), rows = inputs, self._rows
        flat = flat_indices(indices.reshape(rows.count, len(rows.extents)), rows.extents)
        terms = updates.reshape(rows.count, rows.row)
        output = outputs[0].reshape(math.prod(rows.extents), rows.row)
        output[...] = self._zero
        np.add.at(output, flat, terms - self._zero if self._zero else terms)


class SparseToDense(DataMovement):
    """Write values at their indices, and a default elsewhere. Of repeated indices the last wins."""

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, dimensions, values, default = node.operands(4)
        self.check_copy(node, values, default, node.output)
        require_rank(indices, 0, 1, 2)
        require_scalar(default)
        shape = extents_of(node, dimensions)
        coordinates = indices if indices.rank == 2 else indices.with_shape((indices.size, 1))
        count, axes = coordinates.shape
        require(axes == len(shape), f"{indices} must index every axis of {list(shape)}")
        require(values.shape in ((), (count,)), f"{values} must be a scalar or of shape [{count}]")
        self._rows = gather_nd_params(node, coordinates, shape)
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (indices, _, values, default), rows = inputs, self._rows
        flat = flat_indices(indices.reshape(rows.count, len(rows.extents)), rows.extents)
        outputs[0][...] = default.reshape(())
        outputs[0].put(flat, values)


class Segments(Kernel):
    """Combines the slices of x that share an id. Those with a negative id are left out."""

    types = ("float32", "int32")

    def __init__(self, combine: np.ufunc, is_sorted: bool = False) -> None:
        self.combine = combine
        self.is_sorted = is_sorted  # Then the last id tells how many segments there are.

    def configure(self, node: Node) -> list[TensorSpec]:
        x, ids, *count = node.operands(2 if self.is_sorted else 3)
        self.check_types(x, node.output)
        require_type(ids, "int32")
        require(x.shape[: ids.rank] == ids.shape, f"the shape of {x} must start with that of {ids}")
        self._identity = identity_of(self.combine, x)
        if self.is_sorted:
            require_rank(ids, 1)
            steps = np.diff(value_of(ids).astype(np.int64), prepend=0)
            require(steps.min(initial=0) >= 0, f"the ids in {ids} must be sorted and not negative")
            segments = int(steps.sum()) + 1 if ids.size else 0
        else:
            segments = integer_of(*count)
        return [node.check_size(node.output.with_shape((segments, *x.shape[ids.rank :])))]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, ids, *_), (out,) = inputs, outputs
        largest = ids.max(initial=-1)
        require(largest < len(out), f"segment id {largest} is outside the {len(out)} segments")
        out[...] = self._identity
        kept = ids >= 0
        self.combine.at(out, ids[kept], x[kept])


KERNELS = {
    "SCATTER_ND": ScatterNd(),
    "SPARSE_TO_DENSE": SparseToDense(),
    "SEGMENT_SUM": Segments(np.add, is_sorted=True),
    "UNSORTED_SEGMENT_SUM": Segments(np.add),
    "UNSORTED_SEGMENT_PROD": Segments(np.multiply),
    "UNSORTED_SEGMENT_MAX": Segments(np.fmax),
    "UNSORTED_SEGMENT_MIN": Segments(np.fmin),
}
