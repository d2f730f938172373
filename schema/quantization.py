"""Quantization tables to Quantizations."""

import math
from collections.abc import Callable

import numpy as np

from motelite.schema.dialects import Dialect
from motelite.schema.errors import ModelError
from motelite.schema.slots import BlockwiseSlot, QuantizationSlot
from motelite.schema.tables import Table
from motelite.schema.tensor import Array, Quantization, Shape

# From a tensor's index, a shape and the kinds of dtype allowed, to its values in that shape.
BlockValues = Callable[[int, Shape, str], Array]


def read_quantization(
    table: Table, shape: Shape, dialect: Dialect, block_values: BlockValues
) -> Quantization | None:
    table.refuse_unknown_fields(QuantizationSlot.COUNT, "its quantization table")
    kind = table.scalar(QuantizationSlot.DETAILS_TYPE, "B")
    if kind not in (0, dialect.blockwise_quantization):
        meaning = dialect.refused_quantization.get(kind, f"the unknown kind {kind} of quantization")
        raise ModelError(f"{meaning} is not supported")
    if kind and (details := table.table(QuantizationSlot.DETAILS)):
        return _blockwise(details, shape, block_values)
    scales = table.array(QuantizationSlot.SCALES, "f")
    if not scales.size:
        return None
    zero_points = table.array(QuantizationSlot.ZERO_POINTS, "q")
    if zero_points.size not in (0, 1, scales.size):
        raise ModelError(f"it has {scales.size} scales but {zero_points.size} zero points")
    # Old converters gave a bias the axis of its weights, though it has only one.
    axis = table.scalar(QuantizationSlot.AXIS, "i") if len(shape) > 1 else 0
    return Quantization(scales, zero_points if zero_points.size else 0, axis)


def _blockwise(details: Table, shape: Shape, block_values: BlockValues) -> Quantization | None:
    details.refuse_unknown_fields(BlockwiseSlot.COUNT, "its table of blockwise quantization")
    stated = details.integers(BlockwiseSlot.BLOCK_SHAPE)
    block = stated or (*(1 for _ in shape[1:]), details.scalar(BlockwiseSlot.BLOCK_SIZE, "i"))
    # Only a stated shape may be cut short by the tensor's edges.
    if len(block) != len(shape) or min(block) <= 0 or (not stated and shape[-1] % block[-1]):
        raise ModelError(
            f"blocks of {list(stated) or block[-1]} do not tile its shape {list(shape)}"
        )
    if 0 in shape:  # no blocks, and so no scales
        return None
    counts = tuple(-(-extent // step) for extent, step in zip(shape, block, strict=True))
    # Kernels know blocks as equal runs along the last axis, so any other is cut into those.
    run = math.gcd(block[-1], shape[-1])
    runs = (*shape[:-1], shape[-1] // run)

    def for_each_run(tensor: int, kinds: str) -> Array:
        values = block_values(tensor, counts, kinds)
        if runs == counts:
            details.file.spend(values.nbytes)
            return values
        details.file.spend(math.prod(runs) // 4)  # the least that so many weights take
        steps = (*block[:-1], block[-1] // run)
        owners = (np.arange(extent) // step for extent, step in zip(runs, steps, strict=True))
        return np.asarray(values[np.ix_(*owners)])

    scales = for_each_run(details.scalar(BlockwiseSlot.SCALES_TENSOR, "i"), "f")
    offsets = details.scalar(BlockwiseSlot.ZERO_POINTS_TENSOR, "i")
    zero_points = for_each_run(offsets, "iu") if offsets >= 0 else 0
    with np.errstate(over="ignore", invalid="ignore"):  # validation refuses such scales
        return Quantization(scales, zero_points, len(shape) - 1, run, stated)
