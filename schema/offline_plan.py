"""The metadata in which a file tells TFLM where in the arena each tensor goes."""

from collections.abc import Mapping

import numpy as np

from motelite.schema.errors import ModelError
from motelite.schema.model import Model

ENTRY = "OfflineMemoryAllocation"
_HEADER = 3  # Its int32s are a version, the number of subgraphs, and the number of offsets.
_UNPLANNED = -1  # TFLM plans such a tensor when it loads the model.
OfflinePlan = Mapping[tuple[int, int | None], int]  # It has offsets by subgraph and tensor.


def read_offline_plan(model: Model) -> OfflinePlan | None:
    if ENTRY not in model.metadata:
        return None
    words = np.frombuffer(model.metadata[ENTRY], "<i4", len(model.metadata[ENTRY]) // 4).tolist()
    count = len(tensors := _tensors(model))
    offsets = words[_HEADER : _HEADER + count]
    if words[2:_HEADER] != [count] or len(offsets) < count:
        raise ModelError(f"its offline memory plan is not for its {count} tensors")
    if min(offsets, default=0) < _UNPLANNED:
        raise ModelError("its offline memory plan has a negative offset")
    return {key: at for key, at in zip(tensors, offsets, strict=True) if at != _UNPLANNED}


def offline_plan_bytes(model: Model, plan: OfflinePlan) -> bytes:
    words = [plan.get(key, _UNPLANNED) for key in _tensors(model)]
    return np.array([1, len(model.subgraphs), len(words), *words], "<i4").tobytes()


def _tensors(model: Model) -> list[tuple[int, int]]:
    return [(n, t) for n, graph in enumerate(model.subgraphs) for t in range(len(graph.tensors))]
