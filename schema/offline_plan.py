"""The metadata in which a file tells TFLM where in the arena each tensor goes.

An offset, or None for "plan it when loading", stands for each tensor of each subgraph in turn.
"""

from collections.abc import Sequence

import numpy as np

from motelite.schema.errors import ModelError
from motelite.schema.model import Model

ENTRY = "OfflineMemoryAllocation"
_HEADER = 3  # int32s: a version, the number of subgraphs, and the number of offsets
_UNPLANNED = -1


def read_offline_plan(model: Model) -> list[int | None] | None:
    if ENTRY not in model.metadata:
        return None
    words = np.frombuffer(model.metadata[ENTRY], "<i4", len(model.metadata[ENTRY]) // 4).tolist()
    count = sum(len(graph.tensors) for graph in model.subgraphs)
    offsets = words[_HEADER : _HEADER + count]
    if words[2:_HEADER] != [count] or len(offsets) < count:
        raise ModelError(f"its offline memory plan is not for its {count} tensors")
    if min(offsets, default=0) < _UNPLANNED:
        raise ModelError("its offline memory plan has a negative offset")
    return [None if offset == _UNPLANNED else offset for offset in offsets]


def offline_plan_bytes(model: Model, offsets: Sequence[int | None]) -> bytes:
    words = [_UNPLANNED if offset is None else offset for offset in offsets]
    return np.array([1, len(model.subgraphs), len(words), *words], "<i4").tobytes()
