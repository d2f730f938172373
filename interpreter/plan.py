"""From a Graph to a Plan: lower to tasks, run the passes, plan the memory, and compile."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Protocol

from motelite._fork import delays_fork
from motelite._frozen import frozen
from motelite.interpreter.graph import Graph
from motelite.interpreter.passes import PASSES, Pass
from motelite.interpreter.settings import Settings
from motelite.interpreter.task import Buffer, Task, buffers_of, lower, plan_memory
from motelite.kernels.common.params import ALIGNMENT


class Backend(Protocol):
    """An optional compiler of tasks. native.py has the only one."""

    name: str  # It is named after its instruction set.
    passes: tuple[Pass, ...]

    def choose_routines(self, tasks: Sequence[Task]) -> Iterable[Task]: ...
    def compile(self, tasks: Sequence[Task]) -> Mapping[Any, Any]: ...


class Deferred:
    """A compile that waits for a graph's second run, as a script that runs it once never gains."""

    def __init__(self, make: Callable[[], "Plan"]) -> None:
        self.plan, self.is_due = cache(make), False


@frozen(eq=False)
class Plan:
    """It is immutable, so any number of executors and threads may share it."""

    graph: Graph
    settings: Settings
    backend: Backend | str  # A string says why NumPy runs everything.
    tasks: tuple[Task, ...]
    buffers: Mapping[int, Buffer]  # A pass may have replaced a tensor's private buffer.
    offsets: Mapping[Buffer, int]
    arena_bytes: int
    compiled: Mapping[Any, Any]  # This is the backend's machine code.
    total_bytes: int = 0  # With constants and state, it counts towards `Limits.tensor_bytes`.
    deferred: Deferred | None = None

    @cached_property
    def without_passes(self) -> "Plan":
        """The Plan that a trace runs, in which every op writes its own outputs."""
        plan = make_plan(self.graph, replace(self.settings, passes=()), self.backend)
        return replace(plan, total_bytes=self.total_bytes - self.arena_bytes + plan.arena_bytes)


@delays_fork()
def make_plan(graph: Graph, settings: Settings, backend: Backend | str) -> Plan:
    buffers = buffers_of(graph, settings.preserve_all_tensors)
    usual = PASSES if isinstance(backend, str) else backend.passes
    tasks = lower(graph, buffers, usual if settings.passes is None else settings.passes)
    if isinstance(backend, str):
        tasks = [task.in_numpy(backend) for task in tasks]
    else:
        tasks = list(backend.choose_routines(tasks))

    # The inputs live to the end, because LiteRT's users set one once and invoke many times.
    inputs = [buffers[tensor] for tensor in graph.inputs]
    written = (each.within or each for task in tasks for each in task.outputs)
    kept = inputs + [buffer for buffer in written if buffer.is_visible]
    offsets, size = plan_memory(tasks, inputs, kept, ALIGNMENT)
    settings.limits.check("tensor_bytes", size, "the size of the arena, in bytes,")

    compiled = {} if isinstance(backend, str) else backend.compile(tasks)
    return Plan(graph, settings, backend, tuple(tasks), buffers, offsets, size, compiled)
