"""The StableHLO ops that JAX and PyTorch exporters write, and their older forms.

Scatter and reduce_window combine values by the one op of their region, such as ADD or MAXIMUM.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite._frozen import frozen
from motelite.kernels.common.checks import (
    NAME_A_RUNTIME,
    integers_of,
    is_quantized,
    require,
    require_shape,
    require_type,
)
from motelite.kernels.common.copy import Copy
from motelite.kernels.common.cost import LOOP_COST
from motelite.kernels.common.data_movement import (
    INDEX_TYPES,
    WHOLE_BYTE_TYPES,
    DataMovement,
    extents_of,
    require_vector,
)
from motelite.kernels.common.params import Arrays
from motelite.kernels.fill import fill_move
from motelite.kernels.kernel import Node
from motelite.kernels.pad import pad_and_dilate
from motelite.kernels.runtimes.declared import has_zero_point
from motelite.schema.tensor import Array, Shape, TensorSpec

_COMBINERS: dict[str, np.ufunc] = {
    **dict.fromkeys(("STABLEHLO_ADD", "ADD"), np.add),
    **dict.fromkeys(("STABLEHLO_MULTIPLY", "MUL"), np.multiply),
    **dict.fromkeys(("STABLEHLO_MAXIMUM", "MAXIMUM"), np.maximum),
    **dict.fromkeys(("STABLEHLO_MINIMUM", "MINIMUM"), np.minimum),
    **dict.fromkeys(("STABLEHLO_AND", "LOGICAL_AND"), np.logical_and),
    **dict.fromkeys(("STABLEHLO_OR", "LOGICAL_OR"), np.logical_or),
}
_LOGICAL = {"ALL": "LOGICAL_AND", "ANY": "LOGICAL_OR"}


class Dilate(DataMovement):
    def configure(self, node: Node) -> list[TensorSpec]:
        x, dilations, value = node.operands(3)
        require_vector(dilations, x.rank)
        steps = extents_of(node, dilations)
        require(0 not in steps, f"{dilations} must be positive")
        shape, middle = pad_and_dilate(x, (0,) * x.rank, (0,) * x.rank, steps)
        node.check_size(x.with_shape(shape))
        return self.lower(node, [shape], [fill_move(shape, value, source=2), middle])


class StablehloPad(DataMovement):
    edge_padding_low: Shape = ()
    edge_padding_high: Shape = ()
    interior_padding: Shape = ()

    def configure(self, node: Node) -> list[TensorSpec]:
        x, value = node.operands(2)
        before, after = self.edge_padding_low, self.edge_padding_high
        _require_one_per_axis(x, edge_padding_low=before, edge_padding_high=after)
        _require_one_per_axis(x, 0, interior_padding=self.interior_padding)
        steps = tuple(gap + 1 for gap in self.interior_padding)
        shape, middle = pad_and_dilate(x, before, after, steps)
        return self.lower(node, [shape], [fill_move(shape, value, source=1), middle])


def _require_one_per_axis(x: TensorSpec, minimum: int | None = None, **options: Shape) -> None:
    for name, values in options.items():
        require(len(values) == x.rank, f"{name} {list(values)} must have an entry per axis of {x}")
        if minimum is not None:
            require(min(values, default=minimum) >= minimum, f"{name} must be at least {minimum}")


@frozen()
class IndexedWindows:
    """Windows into an operand, each starting at an index vector, laid out as one `packed` tensor.

    The packed tensor is a gather's output or a scatter's updates. Its `window_axes` run along a
    window, and its other axes are those of the indices.
    """

    operand: TensorSpec
    indices: TensorSpec
    vector_axis: int  # It is past the indices' last axis if each vector is a single number.
    indexed_axes: Shape  # Each entry of a vector indexes one of these axes of the operand.
    collapsed_axes: Shape  # Along these axes of the operand, a window is one value and has no axis.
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
            (sorted(self.collapsed_axes), rank),
            (list(self.window_axes), packed_rank),
        ):
            require(
                axes == [axis for axis in range(limit) if axis in axes],
                f"axes {axes} must be distinct, in order, and inside a tensor of rank {limit}",
            )
        require(
            len(self.window_axes) + len(self.collapsed_axes) == rank,
            f"each axis of {self.operand} must be either kept or dropped by a window",
        )

    @property
    def _batch_shape(self) -> Shape:
        return self.indices.shape[: self.vector_axis] + self.indices.shape[self.vector_axis + 1 :]

    @property
    def kept_axes(self) -> list[int]:
        return [axis for axis in range(self.operand.rank) if axis not in self.collapsed_axes]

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


class StablehloGather(DataMovement):
    """Start indices are clamped, so that each slice lies inside the operand."""

    offset_dims: Shape = ()
    collapsed_slice_dims: Shape = ()
    start_index_map: Shape = ()
    index_vector_dim: int = 0
    slice_sizes: Shape = ()

    def configure(self, node: Node) -> list[TensorSpec]:
        x, indices = node.operands(2)
        self.check_copy(node, x, node.output)
        sizes, collapsed = self.slice_sizes, self.collapsed_slice_dims
        _require_one_per_axis(x, 0, slice_sizes=sizes)
        self._windows = windows = IndexedWindows(
            x, indices, self.index_vector_dim, self.start_index_map, collapsed, self.offset_dims
        )
        self._last_starts = [extent - size for extent, size in zip(x.shape, sizes, strict=True)]
        require(min(self._last_starts, default=0) >= 0, f"slices of {list(sizes)} exceed {x}")
        require(all(sizes[axis] == 1 for axis in collapsed), "a collapsed axis must have size 1")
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


class _RegionKernel(DataMovement):
    """The region's op works on the integers of a quantized tensor, and ignores its scale."""

    region: tuple[str, ...] = ()

    types = tuple(name for name in WHOLE_BYTE_TYPES if "complex" not in name)

    def combiner(self, node: Node, x: TensorSpec) -> np.ufunc:
        require(
            len(self.region) == 1 and self.region[0] in _COMBINERS,
            "its region must be one op: a sum, product, maximum, minimum, and, or or",
        )
        combine = _COMBINERS[self.region[0]]
        if combine in (np.logical_and, np.logical_or):
            require_type(x, "bool")
        if is_quantized(x) and (
            combine is np.multiply or (combine is np.add and has_zero_point(x))
        ):
            cause = f"{x} has {x.quantization}"
            require(node.arithmetic.copies_bugs, f"{cause}; {NAME_A_RUNTIME}")
            node.warn(f"{cause}, but as in LiteRT its integers are combined as they are")
        return combine


class StablehloScatter(_RegionKernel):
    """An update outside the operand is dropped. With an empty region, the last update wins."""

    update_window_dims: Shape = ()
    inserted_window_dims: Shape = ()
    scatter_dims_to_operand_dims: Shape = ()
    index_vector_dim: int = 0

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, indices, updates = node.operands(3)
        require(x.rank, f"{x} must have an axis")
        self.check_copy(node, x, updates, node.output)
        self._combine = self.combiner(node, x) if self.region else None
        self._windows = IndexedWindows(
            x,
            indices,
            self.index_vector_dim,
            self.scatter_dims_to_operand_dims,
            self.inserted_window_dims,
            self.update_window_dims,
        )
        window = [dict(enumerate(updates.shape)).get(axis, 1) for axis in self.update_window_dims]
        shape = self._windows.packed_shape(window)
        require_shape(updates, *shape)
        node.check_size(TensorSpec("int64", shape))
        return [node.output.with_shape(x.shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, indices, updates), (result,) = inputs, outputs
        positions = self._windows.positions(self._windows.starts(indices), updates.shape)
        inside = np.ones(updates.shape, bool)
        for along, extent in zip(positions, x.shape, strict=True):
            inside &= (along >= 0) & (along < extent)
        targets = tuple(along[inside] for along in positions)
        result[...] = x
        if self._combine is None:
            result[targets] = updates[inside]
        else:
            self._combine.at(result, targets, updates[inside])


class StablehloReduceWindow(_RegionKernel):
    """Input 1 fills the padding and the gaps of a dilated base, and starts each window's result."""

    window_dimensions: Shape = ()
    window_strides: Shape = ()
    base_dilations: Shape = ()
    window_dilations: Shape = ()
    padding: Shape = ()  # It has the amounts before and after each axis in turn.

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, initial = node.operands(2)
        require(x.rank, f"{x} must have an axis")
        self.check_copy(node, x, initial, node.output)
        self._combine = self.combiner(node, x)
        sizes = self.window_dimensions
        strides, gaps, dilations = (
            steps or (1,) * x.rank
            for steps in (self.window_strides, self.base_dilations, self.window_dilations)
        )
        _require_one_per_axis(x, 1, window_dimensions=sizes, window_strides=strides)
        _require_one_per_axis(x, 1, base_dilations=gaps, window_dilations=dilations)
        padding = self.padding or (0, 0) * x.rank
        require(len(padding) == 2 * x.rank, f"padding must have two entries per axis of {x}")
        padded, middle = pad_and_dilate(x, padding[::2], padding[1::2], gaps)
        self.scratch = [node.check_size(TensorSpec(x.type, padded))]
        self._pad = Copy((fill_move(padded, initial, source=1), middle))
        spans = [(size - 1) * step + 1 for size, step in zip(sizes, dilations, strict=True)]
        self._axes = list(zip(spans, strides, dilations, strict=True))
        shape = [
            max((extent - span) // stride + 1, 0)
            for extent, span, stride in zip(padded, spans, strides, strict=True)
        ]
        for done, size in enumerate(sizes, start=1):
            self.work += LOOP_COST * size * math.prod((*shape[:done], *padded[done:]))
        return [node.output.with_shape(shape)]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, values = outputs
        if not result.size:
            return
        self._pad.execute(inputs, [values])
        # A window is a box, so it can be reduced one axis at a time.
        for axis, (span, stride, dilation) in enumerate(self._axes):
            windows = sliding_window_view(values.swapaxes(0, axis), span, axis=0)
            reduced = self._combine.reduce(windows[::stride, ..., ::dilation], -1, values.dtype)
            values = reduced.swapaxes(0, axis)
        self._combine(values, inputs[1].reshape(()), out=result)


class ReduceWindow(StablehloReduceWindow):
    """The older form: its window is in its inputs, and an option takes the place of the region."""

    reduce_function: str = "UNSUPPORTED"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, initial, *window = node.operands(5)
        require(self.reduce_function != "UNSUPPORTED", "has no reduce_function")
        self.region = (_LOGICAL.get(self.reduce_function, self.reduce_function),)
        steps = map(integers_of, window)
        self.window_dimensions, self.window_strides, self.window_dilations = steps
        return super().configure(replace(node, inputs=(x, initial)))


KERNELS = {
    "DILATE": Dilate(),
    "STABLEHLO_PAD": StablehloPad(),
    "REDUCE_WINDOW": ReduceWindow(),
    "STABLEHLO_GATHER": StablehloGather(),
    "STABLEHLO_REDUCE_WINDOW": StablehloReduceWindow(),
    "STABLEHLO_SCATTER": StablehloScatter(),
}
