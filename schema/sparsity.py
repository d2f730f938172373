"""Sparse constants: stored level by level, each dense or compressed (CSR), maybe in blocks."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from motelite.schema.errors import ModelError
from motelite.schema.tables import Table
from motelite.schema.tensor import Array, Shape

# These are the slots of SparsityParameters and of DimensionMetadata.
_TRAVERSAL_ORDER, _BLOCK_MAP, _DIMENSIONS = range(3)
_FORMAT, _DENSE_SIZE, _SEGMENTS, _INDICES = 0, 1, 3, 5
_DENSE, _COMPRESSED = 0, 1
_INDEX_CODES = {1: "i", 2: "H", 3: "B"}  # The key is a SparseIndexVector id.


def read_sparsity(table: Table) -> dict[str, Any]:
    """The layout, in the form of LiteRT's `sparsity_parameters`."""
    block_map = table.array(_BLOCK_MAP, "i")
    return {
        "traversal_order": table.array(_TRAVERSAL_ORDER, "i"),
        **({"block_map": block_map} if block_map.size else {}),
        "dim_metadata": [_read_level(level) for level in table.tables(_DIMENSIONS)],
    }


def _read_level(table: Table) -> dict[str, Any]:
    if table.scalar(_FORMAT, "b") == _DENSE:
        return {"format": _DENSE, "dense_size": table.scalar(_DENSE_SIZE, "i")}
    level: dict[str, Any] = {"format": _COMPRESSED}
    for key, slot in ("array_segments", _SEGMENTS), ("array_indices", _INDICES):
        code = _INDEX_CODES.get(table.scalar(slot - 1, "B"))  # A union's type comes before it.
        if code is None or (holder := table.table(slot)) is None:
            raise ModelError("a compressed dimension has no indices")
        level[key] = holder.array(0, code).astype(np.int32)
    return level


def stored_count(sparsity: Mapping[str, Any], shape: Shape) -> int:
    """How many values the file stores. This also checks the layout against the shape."""
    count = 1
    for level, size, _ in _levels(sparsity, shape):
        if level["format"] == _DENSE:
            _require(level["dense_size"] == size, "a dense dimension has the wrong size")
            count *= size
            continue
        segments, indices = level["array_segments"], level["array_indices"]
        _require(
            len(segments) == count + 1
            and (segments[0], segments[-1]) == (0, len(indices))
            and (segments[:-1] <= segments[1:]).all(),
            "its segments do not divide its indices",
        )
        _require(((indices >= 0) & (indices < size)).all(), "an index is outside the shape")
        count = len(indices)
    _require(count <= math.prod(shape), "it stores more values than its shape has")
    return count


def densify(values: Array, sparsity: Mapping[str, Any], shape: Shape) -> Array:
    """The whole tensor, given as many values as `stored_count` asked for."""
    dense = np.zeros(math.prod(shape), values.dtype)
    if values.size:
        offsets: Array = np.zeros(1, np.int64)
        for level, size, stride in _levels(sparsity, shape):
            if level["format"] == _DENSE:
                offsets = np.add.outer(offsets, np.arange(size) * stride).ravel()
            else:
                offsets = np.repeat(offsets, np.diff(level["array_segments"]))
                offsets += level["array_indices"].astype(np.int64) * stride
        dense[offsets] = values
    dense.flags.writeable = False
    return dense.reshape(shape)


def _levels(sparsity: Mapping[str, Any], shape: Shape) -> list[tuple[Any, int, int]]:
    """Each level of the layout, with its size and its stride in the dense tensor."""
    order = sparsity["traversal_order"].tolist()
    blocked_axes = [int(axis) for axis in sparsity.get("block_map", ())]
    levels, rank = sparsity["dim_metadata"], len(shape)
    _require(
        len(set(blocked_axes) & set(range(rank))) == len(blocked_axes)
        and sorted(order) == list(range(rank + len(blocked_axes)))
        and len(levels) == len(order),
        "its dimensions do not match the shape",
    )
    steps = [(shape[axis], math.prod(shape[axis + 1 :])) for axis in range(rank)]
    for block, axis in enumerate(blocked_axes):
        block_size = levels[order.index(rank + block)].get("dense_size", 0)
        size, stride = steps[axis]
        _require(block_size > 0 and size % block_size == 0, "its blocks do not tile the shape")
        steps[axis] = (size // block_size, stride * block_size)
        steps.append((block_size, stride))
    return [(level, *steps[dimension]) for level, dimension in zip(levels, order, strict=True)]


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise ModelError(f"its sparse layout is damaged: {cause}")
