"""STABLEHLO_GATHER, the general form of gathering that JAX and PyTorch exporters emit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import require, require_type
from motelite.kernels.common.data_movement import INDEX_TYPES, DataMovement
from motelite.kernels.common.params import Arrays
from motelite.kernels.node import Node
from motelite.kernels.rare.dilate import require_one_per_axis
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True)
class IndexedWindows:
    """Windows into an operand, each starting at an index vector, laid out as one `packed` tensor.

    The packed tensor is a gather's output or a scatter's updates. Its `window_axes` run along a
    window, and its other axes are those of the indices.
    """

    operand: TensorSpec
    indices: TensorSpec
    vector_axis: int  # of the indices; one past their last if each vector is a single number
    indexed_axes: Shape  # the operand's axis for each entry of a vector
    dropped_axes: Shape  # the operand's axes along which a window is one value, and has no axis
    window_axes: Shape

    def __post_init__(self) -> None:
        indices, rank = self.indices, self.operand.rank
        require_type(indices, *INDEX_TYPES)
        require(0 <= self.vector_axis <= indices.rank, f"{indices} has no axis {self.vector_axis}")
        length = (*indices.shape, 1)[self.vector_axis]
        require(length == len(self.indexed_axes), f"{indices} does not fit {self.indexed_axes}")
        packed_rank = len(self._batch_shape) + len(self.window_axes)
        for axes, limit in (
            (sorted(self.indexed_axes), rank),
            (sorted(self.dropped_axes), rank),
            (list(self.window_axes), packed_rank),
        ):
            require(
                axes == [axis for axis in range(limit) if axis in axes],
                f"axes {axes} must be distinct, in order, and inside a tensor of rank {limit}",
            )
        require(
            len(self.window_axes) + len(self.dropped_axes) == rank,
            f"each axis of {self.operand} must be either kept or dropped by a window",
        )

    @property
    def _batch_shape(self) -> Shape:
        return self.indices.shape[: self.vector_axis] + self.indices.shape[self.vector_axis + 1 :]

    @property
    def kept_axes(self) -> list[int]:
        return [axis for axis in range(self.operand.rank) if axis not in self.dropped_axes]

    def packed_shape(self, window_shape: Sequence[int]) -> Shape:
        shape = list(self._batch_shape)
        for axis, extent in zip(self.window_axes, window_shape, strict=True):
            shape.insert(axis, extent)
        return tuple(shape)

    def starts(self, indices: Array) -> list[Array]:
        """Where the windows start on each of the operand's axes. These broadcast to `packed`."""
        if self.vector_axis == indices.ndim:
            indices = indices[..., np.newaxis]
        shape = self.packed_shape([1] * len(self.window_axes))
        starts = [np.zeros(shape, np.int64)] * self.operand.rank
        for entry, axis in enumerate(self.indexed_axes):
            start = indices.take(entry, self.vector_axis)
            starts[axis] = np.asarray(start, np.int64).reshape(shape)
        return starts

    def positions(self, starts: Sequence[Array], packed_shape: Shape) -> tuple[Array, ...]:
        """For each of the operand's axes, the index along it of every packed value."""
        offsets = np.indices(packed_shape, sparse=True)
        along = dict(zip(self.kept_axes, (offsets[axis] for axis in self.window_axes), strict=True))
        return tuple(
            np.broadcast_to(start + along.get(axis, 0), packed_shape)
            for axis, start in enumerate(starts)
        )


@dataclass
class StablehloGather(DataMovement):
    """A window that would leave the operand is moved inside it."""

    offset_dims: Shape = ()
    collapsed_slice_dims: Shape = ()
    start_index_map: Shape = ()
    index_vector_dim: int = 0
    slice_sizes: Shape = ()

    def configure(self, node: Node) -> list[TensorSpec]:
        x, indices = node.operands(2)
        self.check_types(node, x, node.output)
        sizes, dropped = self.slice_sizes, self.collapsed_slice_dims
        require_one_per_axis(x, 0, slice_sizes=sizes)
        self._windows = windows = IndexedWindows(
            x, indices, self.index_vector_dim, self.start_index_map, dropped, self.offset_dims
        )
        self._last_starts = [extent - size for extent, size in zip(x.shape, sizes, strict=True)]
        require(min(self._last_starts, default=0) >= 0, f"slices of {list(sizes)} exceed {x}")
        require(all(sizes[axis] == 1 for axis in dropped), "a collapsed axis must have size 1")
        shape = windows.packed_shape([sizes[axis] for axis in windows.kept_axes])
        node.check_size(TensorSpec("int64", shape))
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, indices), (result,) = inputs, outputs
        starts = [
            np.clip(start, 0, last)
            for start, last in zip(self._windows.starts(indices), self._last_starts, strict=True)
        ]
        result[...] = x[self._windows.positions(starts, result.shape)]


KERNELS = {"STABLEHLO_GATHER": StablehloGather()}
