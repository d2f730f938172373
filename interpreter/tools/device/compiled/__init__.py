"""A model as plain C99, with no interpreter: it calls the kernels of backends/c."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from motelite.backends.c.headers import with_includes
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.compiled.program import procedures_of
from motelite.interpreter.tools.device.compiled.source import SourceFile
from motelite.interpreter.tools.device.firmware.output import Output
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.schema.errors import InputError

ROW_OBSERVER = """
/* A layer that runs row by row is never whole, so `observe` misses it. This shows each such row. */
typedef void {name}_row_observer(int tensor, const void *row, uint32_t bytes);
int {name}_invoke_by_rows(void *arena, {name}_observer *observe, {name}_row_observer *observe_row);
"""


class OpCost(NamedTuple):
    op: int
    name: str
    constant_bytes: int
    live_bytes: int  # This much of the arena is in use while it runs, besides the state.
    by_rows: bool


class CompiledModel(NamedTuple):
    files: list[str]
    constant_bytes: int  # These go in flash, with the code.
    arena_bytes: int  # This is all of its RAM but the stack.
    state_bytes: int  # This part of the arena persists from one run to the next.
    ops: list[OpCost]  # An op that was folded into another is left out.


def source_of(network: Network, name: str = "model", whole_layers: bool = False) -> SourceFile:
    """Raises OpError with every op that has no C kernel."""
    c_text.check_name(name)
    if name.lower().partition("_")[0] == "mote":
        raise InputError(f"the name {name!r} would clash with the kernels, mote_*; choose another")
    network = network.fresh(backend="numpy")
    return SourceFile(procedures_of(network.plan.graph, network.plans, whole_layers), name)


def compile_to_c(
    recording: Recording,
    folder: PathLike,
    *,
    name: str = "model",
    keep: Iterable[PathLike] = (),
    force: bool = False,
    package: str | None = None,
    labels: Sequence[str] | None = None,
    whole_layers: bool = False,
) -> CompiledModel:
    """The recording's run becomes the self-test. No file of `keep` is replaced."""
    source = source_of(recording.run.network, name, whole_layers)
    output = Output(recording.run, folder, name, package, labels, keep, force)
    arena = [c_text.define(f"{name}_arena_bytes", source.arena_bytes)]
    files = output.interface(source.subgraph, arena, ROW_OBSERVER.format(name=name))
    written = output.write(
        files | {f"{name}.c": source.text} | with_includes(source.headers), "compile"
    )
    sizes = source.constant_bytes, source.arena_bytes, source.state_bytes
    return CompiledModel(written, *sizes, list(_op_costs(source)))


def _op_costs(source: SourceFile) -> Iterator[OpCost]:
    entry = source.entry
    for time, statement in enumerate(entry.statements, start=1):
        alive = (each for each in entry.blocks.items() if each[1].first <= time <= each[1].last)
        size = end = 0
        for start, length in sorted((entry.offsets.get(x, 0), block.size) for x, block in alive):
            size, end = size + max(start + length - max(start, end), 0), max(end, start + length)
        for step in (each.task.steps[-1] for each in statement.members or [statement]):
            constants = source.op_bytes.get(step, 0)
            yield OpCost(step.index, step.op.name, constants, size, bool(statement.chain))
