"""Reads blockwise quantization, whose scales and zero points are tensors of their own."""

import math
from collections.abc import Callable

import numpy as np

from motelite.schema.errors import ModelError
from motelite.schema.tables import Table
from motelite.schema.tensor import Array, Quantization, Shape

# Given a tensor's index, a shape and the allowed kinds of dtype, it gives values in that shape.
BlockValues = Callable[[int, Shape, str], Array]
_SCALES_TENSOR, _ZERO_POINTS_TENSOR, _BLOCK_SIZE, _BLOCK_SHAPE, _SLOT_COUNT = range(5)


def read_blockwise(details: Table, shape: Shape, block_values: BlockValues) -> Quantization | None:
    details.refuse_unknown_fields(_SLOT_COUNT, "its table of blockwise quantization")
    stated = details.integers(_BLOCK_SHAPE)
    block = stated or (*(1 for _ in shape[1:]), details.scalar(_BLOCK_SIZE, "i"))
    # Only a stated shape may be cut short by the tensor's edges.
    if len(block) != len(shape) or min(block) <= 0 or (not stated and shape[-1] % block[-1]):
        raise ModelError(
            f"blocks of {list(stated) or block[-1]} do not tile its shape {list(shape)}"
        )
    if 0 in shape:  # It has no blocks, and so no scales.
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
        details.file.spend(math.prod(runs) // 4)  # This many weights take at least this.
        steps = (*block[:-1], block[-1] // run)
        owners = (np.arange(extent) // step for extent, step in zip(runs, steps, strict=True))
        return np.asarray(values[np.ix_(*owners)])

    scales = for_each_run(details.scalar(_SCALES_TENSOR, "i"), "f")
    offsets = details.scalar(_ZERO_POINTS_TENSOR, "i")
    zero_points = for_each_run(offsets, "iu") if offsets >= 0 else 0
    with np.errstate(over="ignore", invalid="ignore"):  # Validation refuses such scales.
        return Quantization(scales, zero_points, len(shape) - 1, run, stated)
