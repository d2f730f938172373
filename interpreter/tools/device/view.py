"""A model as TFLM reads it, which is not always as the file means it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.interpreter.tools.device.sites import Allowance, DeclaredOp, make_site
from motelite.schema.errors import ModelError
from motelite.schema.limits import Limits
from motelite.schema.model import Model
from motelite.schema.slots import BufferSlot, ModelSlot
from motelite.schema.tables import Flatbuffer
from motelite.schema.tensor import DTYPES, TensorSpec

OFFLINE_PLAN = "OfflineMemoryAllocation"
_PLAN_HEADER = 3  # int32s: a version, the number of subgraphs, and the number of offsets
_PLANNED_AT_RUN_TIME = -1

# These set their output's shape. Every other op trusts the one in the file.
_SHAPING_OPS = (
    *("DEPTH_TO_SPACE", "EMBEDDING_LOOKUP", "GATHER", "GATHER_ND"),
    *("L2_POOL_2D", "SPACE_TO_DEPTH"),
)


@dataclass(frozen=True, eq=False)
class View:
    model: Model
    tensors: Sequence[Sequence[TensorSpec]]  # of each subgraph
    sites: Sequence[DeclaredOp]
    has_buffers_outside: bool  # after the flatbuffer, where TFLM does not look

    @property
    def tensor_count(self) -> int:
        return sum(map(len, self.tensors))


def view_of(model: Model, limits: Limits) -> View:
    tensors = [list(graph.tensors) for graph in model.subgraphs]
    sites, allowance = [], Allowance(limits)
    for number, graph in enumerate(model.subgraphs):
        for index, op in enumerate(graph.operators):
            if op.name in _SHAPING_OPS:
                shaped = make_site(number, index, op, tensors[number], allowance).trial.outputs
                for tensor, spec in zip(op.outputs, shaped, strict=False):
                    tensors[number][tensor] = graph.tensors[tensor].with_shape(spec.shape)
            sites.append(make_site(number, index, op, tensors[number], allowance))

    root = Flatbuffer(model.content).root()
    outside = any(table.file_offset(BufferSlot.OFFSET) for table in root.tables(ModelSlot.BUFFERS))
    return View(model, tensors, sites, outside)


def arena_bytes(spec: TensorSpec) -> int:
    """A tensor's size. TFLM loads no model with a type that has none."""
    return spec.nbytes if spec.type in DTYPES else 0


def read_offline_plan(view: View) -> list[int | None] | None:
    """The offset, or None, that the file gives each tensor of each subgraph in turn."""
    data = view.model.metadata.get(OFFLINE_PLAN)
    if data is None:
        return None
    words = np.frombuffer(data, "<i4", len(data) // 4).tolist()
    count = view.tensor_count
    offsets = words[_PLAN_HEADER : _PLAN_HEADER + count]
    if words[2:_PLAN_HEADER] != [count] or len(offsets) < count:
        raise ModelError(f"its offline memory plan is not for its {count} tensors")
    if min(offsets, default=0) < _PLANNED_AT_RUN_TIME:
        raise ModelError("its offline memory plan has a negative offset")
    return [None if offset == _PLANNED_AT_RUN_TIME else offset for offset in offsets]


def offline_plan_bytes(view: View, offsets: Sequence[int | None]) -> bytes:
    """The inverse of `read_offline_plan`."""
    words = [_PLANNED_AT_RUN_TIME if offset is None else offset for offset in offsets]
    return np.array([1, len(view.tensors), len(words), *words], "<i4").tobytes()
