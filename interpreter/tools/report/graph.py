"""The rows of a report's graph: the inputs, and then the ops in the order that they run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from motelite.interpreter.planner import Block, live_bytes
from motelite.interpreter.tools.device.summary import OpSummary, SubgraphSummary, TensorSummary
from motelite.schema.tensor import TensorSpec

_MAX_LANES = 12


@dataclass
class Row:
    op: OpSummary | None
    outputs: Sequence[TensorSummary]
    sources: list[int] = field(default_factory=list)  # It reads the outputs of these rows.
    lanes: dict[int, str] = field(default_factory=dict)  # Each is start, pass, tap or end.
    live_bytes: int = 0
    is_undrawn: bool = False


def rows_of(graph: SubgraphSummary, specs: Sequence[TensorSpec]) -> list[Row]:
    """A connection that skips rows runs in a lane beside them, if one is free."""
    rows = [Row(None, [x]) for x in graph.inputs] + [Row(op, op.outputs) for op in graph.ops]
    writers = {
        x.index: at for at, row in enumerate(rows) for x in row.outputs if x.type != "resource"
    }
    readers, last = [set[int]() for _ in rows], dict(writers)
    for at, row in enumerate(rows):
        for tensor in (
            x.index for x in (row.op.inputs if row.op else ()) if x and x.index in writers
        ):
            readers[writers[tensor]].add(at)
            row.sources.append(writers[tensor])
            last[tensor] = at
    last |= {x.index: len(rows) - 1 for x in graph.outputs}
    blocks = [Block(specs[x].nbytes, at, max(at, last[x])) for x, at in writers.items()]
    for row, size in zip(rows, live_bytes(blocks), strict=False):
        row.live_bytes = size
    for at, own in enumerate(readers):
        free = [lane for lane in range(_MAX_LANES) if lane not in rows[at].lanes]
        skips = (end := max(own, default=at)) > at + 1
        rows[at].is_undrawn = skips and not free
        if skips and free:
            for step in range(at, end + 1):
                kind = "tap" if step in own and step > at + 1 else "pass"
                rows[step].lanes[free[0]] = {at: "start", end: "end"}.get(step, kind)
    return rows
