"""SCATTER_ND and SPARSE_TO_DENSE: write values at indices that are given at run time."""

import math

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_scalar, require_shape
from motelite.kernels.common.data_movement import (
    WHOLE_BYTE_TYPES,
    DataMovement,
    extents_of,
    quantized_zero,
)
from motelite.kernels.common.params import Arrays
from motelite.kernels.gather import flat_indices, gather_nd_params
from motelite.kernels.kernel import Node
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


KERNELS = {"SCATTER_ND": ScatterNd(), "SPARSE_TO_DENSE": SparseToDense()}
