"""A model as TFLM reads it, which is not always as the file means it."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.interpreter.tools.device.sites import OpSite
from motelite.kernels.common.budget import Budget
from motelite.schema.limits import Limits
from motelite.schema.model import Model
from motelite.schema.tensor import DTYPES, TensorSpec

ALIGNMENT = 16  # of everything that a kernel gets from the arena

# These set their output's shape. Every other op trusts the one in the file.
_SHAPING_OPS = (
    *("DEPTH_TO_SPACE", "EMBEDDING_LOOKUP", "GATHER", "GATHER_ND"),
    *("L2_POOL_2D", "SPACE_TO_DEPTH"),
)


@dataclass(frozen=True, eq=False)
class MicroModel:
    model: Model
    tensors: Sequence[Sequence[TensorSpec]]  # of each subgraph
    sites: Sequence[OpSite]

    @property
    def tensor_count(self) -> int:
        return sum(map(len, self.tensors))


def as_tflm_reads(model: Model, limits: Limits) -> MicroModel:
    tensors = [list(graph.tensors) for graph in model.subgraphs]
    sites, budget = [], Budget(limits)
    for number, graph in enumerate(model.subgraphs):
        for index, op in enumerate(graph.operators):
            if op.name in _SHAPING_OPS:
                shaped = OpSite(number, index, op, tensors[number], budget).computed_outputs
                for tensor, spec in zip(op.outputs, shaped, strict=False):
                    tensors[number][tensor] = graph.tensors[tensor].with_shape(spec.shape)
            sites.append(OpSite(number, index, op, tensors[number], budget))
    return MicroModel(model, tensors, sites)


def arena_bytes(spec: TensorSpec) -> int:
    """A tensor's size. TFLM loads no model with a type that has none."""
    return spec.nbytes if spec.type in DTYPES else 0
