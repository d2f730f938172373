"""Which buffers TFLM plans, and when each is alive.

Time 0 holds whatever is never used, the inputs appear at time 1, and each op or call of a
subgraph takes the next time. Ops run in file order, and none works in place.
"""

from dataclasses import dataclass

from motelite.interpreter.planner import Block, aligned
from motelite.interpreter.tools.device.devices import Device
from motelite.interpreter.tools.device.micro_model import (
    ALIGNMENT,
    MicroModel,
    MicroOp,
    arena_bytes,
)
from motelite.schema.model import OMITTED
from motelite.schema.offline_plan import OfflinePlan

UNUSED = 0


@dataclass(frozen=True)
class Lifetime:
    subgraph: int
    tensor: int | None  # It is None for an op's scratch.
    name: str
    buffer: Block


class Schedule:
    """`op_at[time]` is the op that is running then, or None before the first."""

    def __init__(self, micro: MicroModel) -> None:
        self._micro = micro
        self.op_at: list[MicroOp | None] = [None, None]
        self._first: dict[object, int] = {}  # A key is (subgraph, tensor), or an op for scratch.
        self._last: dict[object, int] = {}
        self._run(0)

    def lifetimes(self, device: Device, plan: OfflinePlan | None) -> list[Lifetime]:
        """In TFLM's order, which breaks ties: each subgraph's tensors, then all scratch."""
        # A handle points into its op's own data.
        handles = {op.output for op in self._micro.ops if op.name == "VAR_HANDLE"}
        found = []
        for subgraph, tensors in enumerate(self._micro.tensors):
            for tensor, spec in enumerate(tensors):
                offset = plan.get((subgraph, tensor)) if plan else None
                is_persistent = spec in handles or (spec.is_variable and offset is None)
                if spec.value is None and not is_persistent and (size := arena_bytes(spec)):
                    buffer = self._buffer((subgraph, tensor), size, offset)
                    found.append(Lifetime(subgraph, tensor, spec.name, buffer))
        for op in self._micro.ops:
            name = f"scratch of {op.name}"
            buffers = (self._buffer(op, size, None) for size in device.scratch_sizes(op))
            found += (Lifetime(op.subgraph, None, name, buffer) for buffer in buffers)
        return found

    def _buffer(self, key: object, size: int, offset: int | None) -> Block:
        first, last = self._first.get(key, UNUSED), self._last.get(key, UNUSED)
        return Block(aligned(size, ALIGNMENT), first, last, offset)

    def _run(self, subgraph: int) -> None:
        graph = self._micro.model.subgraphs[subgraph]

        def keys(tensors: tuple[int, ...]) -> list[object]:
            return [(subgraph, tensor) for tensor in tensors if tensor != OMITTED]

        self._create(keys(graph.inputs))
        for op in self._micro.ops_by_subgraph[subgraph]:
            self.op_at.append(op)
            self._create([*keys(op.op.outputs), op])
            for callee in op.op.subgraphs:
                self.op_at.append(op)
                self._run(callee)
            self._use([*keys(op.op.inputs + op.op.outputs), op])
        self._create(keys(graph.outputs))

    def _create(self, keys: list[object]) -> None:
        for key in keys:
            self._first.setdefault(key, len(self.op_at) - 1)
        self._use(keys)

    def _use(self, keys: list[object]) -> None:
        self._last |= dict.fromkeys(keys, len(self.op_at) - 1)
