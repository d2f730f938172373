"""SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, which converters put around a dilated convolution."""

import itertools
import math
from collections.abc import Iterator

from motelite.kernels.common.checks import require
from motelite.kernels.common.copy import Move, View
from motelite.kernels.common.data_movement import DataMovement, extents_of
from motelite.kernels.fill import quantized_zero
from motelite.kernels.kernel import Node
from motelite.kernels.pad import paddings_of
from motelite.kernels.space_to_depth import divide_exactly
from motelite.kernels.tile import interleave
from motelite.schema.tensor import Shape, TensorSpec

_MAX_BLOCK_AXES = 4  # Each one triples the number of moves.


class SpaceToBatch(DataMovement):
    """Pad the axes after the first, then make a batch of each position within a block."""

    def configure(self, node: Node) -> list[TensorSpec]:
        x, block, before, after = _batch_operands(node)
        counts = [
            divide_exactly(before[axis] + x.shape[1 + axis] + after[axis], size, "padded length")
            for axis, size in enumerate(block)
        ]
        shape = (x.shape[0] * math.prod(block), *counts, *x.shape[1 + len(block) :])
        moves = [Move(*views) for views in _matching_views(x.shape, shape, block, before)]
        correct_types = node.arithmetic.batch_pad_zero_point_types
        zero = quantized_zero(node, node.output, correct_types) if any(before + after) else None
        return self.lower(node, [shape], moves, zero)


class BatchToSpace(DataMovement):
    """The inverse of SpaceToBatch, which crops where that pads."""

    def configure(self, node: Node) -> list[TensorSpec]:
        x, block, before, after = _batch_operands(node)
        extents = [
            x.shape[1 + axis] * size - before[axis] - after[axis] for axis, size in enumerate(block)
        ]
        require(min(extents, default=0) >= 0, f"the crops are larger than the image in {x}")
        batches = divide_exactly(x.shape[0], math.prod(block), "batch")
        shape = (batches, *extents, *x.shape[1 + len(block) :])
        pairs = _matching_views(shape, x.shape, block, before)
        return self.lower(node, [shape], [Move(batched, space) for space, batched in pairs])


def _batch_operands(node: Node) -> tuple[TensorSpec, Shape, Shape, Shape]:
    """The tensor, the block's shape, and the paddings before and after each of the block's axes."""
    x, block_shape, paddings = node.operands(3)
    block = extents_of(node, block_shape)
    require(0 not in block, f"{block_shape} must be positive")
    require(len(block) < x.rank, f"{x} has too few axes for blocks of {list(block)}")
    require(len(block) <= _MAX_BLOCK_AXES, f"a block may have at most {_MAX_BLOCK_AXES} axes")
    return x, block, *paddings_of(paddings, len(block))


def _matching_views(
    space: Shape, batched: Shape, block: Shape, before: Shape
) -> Iterator[tuple[View, View]]:
    """Pairs of views that hold the same values, and together cover the tensor of shape `space`.

    A view's axes are [batch, block index, offset in block, ..., depth], with one such pair for
    each spatial axis.
    """
    axes = len(block)
    batches, depth = space[0], math.prod(space[1 + axes :])
    grid = View.of((*block, batches, *batched[1 : 1 + axes], depth)).transpose(
        (axes, *interleave(range(axes + 1, 2 * axes + 1), range(axes)), 2 * axes + 1)
    )
    batch_stride, *strides, _ = View.of((*space[: 1 + axes], depth)).strides
    # This view indexes the unpadded image in the same way, so it starts before the first value.
    block_strides = [size * stride for size, stride in zip(block, strides, strict=True)]
    overhang = sum(padding * stride for padding, stride in zip(before, strides, strict=True))
    image = View(grid.shape, (batch_stride, *interleave(block_strides, strides), 1), -overhang)
    for runs in itertools.product(*map(_runs, before, space[1:], block)):
        ranges = [range(batches), *itertools.chain(*runs), range(depth)]
        starts, extents = [run.start for run in ranges], [len(run) for run in ranges]
        yield image.part(starts, extents), grid.part(starts, extents)


def _runs(start: int, length: int, block: int) -> list[tuple[range, range]]:
    """Split a range of an axis into a partial block, whole blocks and another partial block."""
    first, head = divmod(start, block)
    last, tail = divmod(start + length, block)
    if first == last:
        return [(range(first, first + 1), range(head, tail))]
    whole = range(first + (head > 0), last)
    return [
        (range(first, whole.start), range(head, block)),
        (whole, range(block)),
        (range(last, last + 1), range(tail)),
    ]


KERNELS = {"BATCH_TO_SPACE_ND": BatchToSpace(), "SPACE_TO_BATCH_ND": SpaceToBatch()}
