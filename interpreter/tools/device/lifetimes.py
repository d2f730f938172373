"""Which buffers TFLM plans, and when each is alive.

Time 0 holds whatever is never used, the inputs appear at time 1, and each op or call of a
subgraph takes the next time. Ops run in file order, and none works in place.
"""

import itertools
from dataclasses import dataclass

from motelite.interpreter.planner import Block, aligned
from motelite.interpreter.tools.device.devices import Device
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, MicroModel, arena_bytes
from motelite.interpreter.tools.device.sites import OpSite
from motelite.schema.model import OMITTED

UNUSED = 0


@dataclass(frozen=True)
class Lifetime:
    subgraph: int
    tensor: int | None  # None for an op's scratch
    name: str
    buffer: Block


class Schedule:
    """`moments[time]` is the op that is running then, or None before the first."""

    def __init__(self, micro: MicroModel) -> None:
        self._micro = micro
        self._sites = {
            subgraph: list(sites)
            for subgraph, sites in itertools.groupby(micro.sites, lambda site: site.subgraph)
        }
        self.moments: list[OpSite | None] = [None, None]
        self._first: dict[object, int] = {}  # by (subgraph, tensor), or by the op for its scratch
        self._last: dict[object, int] = {}
        self._run(0)

    def lifetimes(self, device: Device, fixed_offsets: list[int | None] | None) -> list[Lifetime]:
        """In TFLM's order, which breaks ties: each subgraph's tensors, then all scratch."""
        offsets = iter(fixed_offsets or ())
        # A handle points into its op's own data.
        handles = {site.output for site in self._micro.sites if site.op.name == "VAR_HANDLE"}
        found = []
        for subgraph, tensors in enumerate(self._micro.tensors):
            for tensor, spec in enumerate(tensors):
                offset = next(offsets, None)
                is_persistent = spec in handles or (spec.is_variable and offset is None)
                if spec.value is None and not is_persistent and (size := arena_bytes(spec)):
                    buffer = self._buffer((subgraph, tensor), size, offset)
                    found.append(Lifetime(subgraph, tensor, spec.name, buffer))
        for site in self._micro.sites:
            name = f"scratch of {site.op.name}"
            buffers = (self._buffer(site, size, None) for size in device.scratch_sizes(site))
            found += (Lifetime(site.subgraph, None, name, buffer) for buffer in buffers)
        return found

    def _buffer(self, key: object, size: int, offset: int | None) -> Block:
        first, last = self._first.get(key, UNUSED), self._last.get(key, UNUSED)
        return Block(aligned(size, ALIGNMENT), first, last, offset)

    def _run(self, subgraph: int) -> None:
        graph = self._micro.model.subgraphs[subgraph]

        def keys(tensors: tuple[int, ...]) -> list[object]:
            return [(subgraph, tensor) for tensor in tensors if tensor != OMITTED]

        self._create(keys(graph.inputs))
        for site in self._sites.get(subgraph, ()):
            self.moments.append(site)
            self._create([*keys(site.op.outputs), site])
            for callee in site.op.subgraphs:
                self.moments.append(site)
                self._run(callee)
            self._use([*keys(site.op.inputs + site.op.outputs), site])
        self._create(keys(graph.outputs))

    def _create(self, keys: list[object]) -> None:
        for key in keys:
            self._first.setdefault(key, len(self.moments) - 1)
        self._use(keys)

    def _use(self, keys: list[object]) -> None:
        self._last |= dict.fromkeys(keys, len(self.moments) - 1)
