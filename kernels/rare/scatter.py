"""SCATTER_ND, SPARSE_TO_DENSE."""

import math

import numpy as np

from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.common.data_movement import (
    WHOLE_BYTE_TYPES,
    DataMovement,
    extents_of,
    quantized_zero,
)
from motelite.kernels.common.params import Arrays
from motelite.kernels.gather import Addressing
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec


class ScatterNd(DataMovement):
    """Add each update, in order, to its place in a tensor of zeros."""

    types = WHOLE_BYTE_TYPES

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, updates, dimensions = node.operands(3)
        self.check_types(node, updates, node.output)
        shape = extents_of(node, dimensions)
        self._addressing = Addressing.of(node, indices, shape)
        self._zero = quantized_zero(node, node.output)
        wanted = indices.shape[:-1] + self._addressing.row_shape
        require(updates.shape == wanted, f"{updates} must have shape {list(wanted)}")
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (indices, updates, _), addressing = inputs, self._addressing
        rows = outputs[0].reshape(math.prod(addressing.indexed), addressing.row)
        rows[...] = self._zero
        terms = updates.reshape(addressing.count, addressing.row)
        np.add.at(
            rows, addressing.row_numbers(indices), terms - self._zero if self._zero else terms
        )


class SparseToDense(DataMovement):
    """Write values at their indices, and a default elsewhere. Of repeated indices the last wins."""

    def configure(self, node: Node) -> list[TensorSpec]:
        indices, dimensions, values, default = node.operands(4)
        self.check_types(node, values, default, node.output)
        require_rank(indices, 0, 1, 2)
        require(default.size == 1, f"{default} must hold one value")
        shape = extents_of(node, dimensions)
        tuples = indices if indices.rank == 2 else indices.with_shape((indices.size, 1))
        count, axes = tuples.shape
        require(axes == len(shape), f"{indices} must index every axis of {list(shape)}")
        require(values.shape in ((), (count,)), f"{values} must be a scalar or of shape [{count}]")
        self._addressing = Addressing.of(node, tuples, shape)
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        indices, _, values, default = inputs
        outputs[0][...] = default.reshape(())
        outputs[0].put(self._addressing.row_numbers(indices), values)


KERNELS = {"SCATTER_ND": ScatterNd(), "SPARSE_TO_DENSE": SparseToDense()}
