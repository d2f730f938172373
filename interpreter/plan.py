"""The way from a Graph to something that runs: lower, passes, choose routines, place, compile."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from motelite.backends import llvm
from motelite.backends.llvm.routine import ALIGNMENT, Code, Compiled, Site
from motelite.backends.llvm.targets import Target
from motelite.interpreter.graph import Graph
from motelite.interpreter.passes import PASSES, passes_for
from motelite.interpreter.placing import place
from motelite.interpreter.settings import Settings
from motelite.interpreter.task import Buffer, Task, buffers_of, lower
from motelite.schema.tensor import TensorSpec

# Rough costs in seconds, which only decide whether `auto` compiles for a few runs.
_COMPILER_START, _COMPILE_STEP = 0.1, 0.025
_NUMPY_WORK = 1e-10
_MOST_FUNCTIONS, _MOST_CALLS = 2000, 200_000  # about a minute of compiling and binding


@dataclass(frozen=True, eq=False)
class Plan:
    """Immutable, so any number of frames and threads may share it."""

    graph: Graph
    settings: Settings
    target: Target | str  # the instruction set, or why nothing is compiled
    tasks: tuple[Task, ...]
    buffers: Mapping[int, Buffer]  # by tensor. A pass may have replaced those that are private
    offsets: Mapping[Buffer, int]
    arena_bytes: int
    compiled: Compiled
    total_bytes: int = 0  # with constants and state: what counts towards `Limits.tensor_bytes`

    @cached_property
    def without_passes(self) -> "Plan":
        """The Plan that a trace runs, in which every op writes its own outputs."""
        plan = make_plan(self.graph, replace(self.settings, passes=()), self.target)
        return replace(plan, total_bytes=self.total_bytes - self.arena_bytes + plan.arena_bytes)


def make_plan(graph: Graph, settings: Settings, target: Target | str) -> Plan:
    buffers = buffers_of(graph, settings.preserve_all_tensors)
    tasks = lower(graph, buffers)
    usual = PASSES if isinstance(target, str) else passes_for(llvm.NativeLayers(target))
    for rewrite in usual if settings.passes is None else settings.passes:
        tasks = rewrite(tasks)
    tasks = list(_with_routines(tasks, target))

    # The inputs are kept to the end, as LiteRT's users set one once and invoke many times.
    inputs = [buffers[tensor] for tensor in graph.inputs]
    written = (each.within or each for task in tasks for each in task.outputs)
    kept = inputs + [buffer for buffer in written if buffer.is_visible]
    offsets, size = place(tasks, inputs, kept, ALIGNMENT)
    settings.limits.check("tensor_bytes", size, "the size of the arena, in bytes,")

    calls = [call for task in tasks for call in task.calls]
    compiled = {} if isinstance(target, str) else llvm.compile_calls(calls, target)
    return Plan(graph, settings, target, tuple(tasks), buffers, offsets, size, compiled)


def choose_target(graph: Graph, settings: Settings) -> Target | str:
    """The instruction set to compile for, or why NumPy runs everything."""
    if settings.backend == "numpy":
        return "the backend is numpy"
    if settings.backend == "auto" and settings.expected_runs is not None:
        steps = [step for step in graph.steps if step.kernel.lowered and not step.folded]
        saved = settings.expected_runs * _NUMPY_WORK * sum(step.work for step in steps)
        if saved < _COMPILER_START + _COMPILE_STEP * len(steps):
            return "compiling would take longer than the runs"
    return llvm.why_unavailable() or llvm.host_target(settings.instruction_set)


def _with_routines(tasks: Sequence[Task], target: Target | str) -> Iterator[Task]:
    """Tasks are compiled until they have used up what one graph may ask of the compiler."""
    codes, calls = set[Code](), 0
    for task in tasks:
        yield (task := _with_routine(task, target))
        codes.update(call.code for call in task.calls)
        calls += len(task.calls)
        if len(codes) > _MOST_FUNCTIONS or calls > _MOST_CALLS:
            target = "the ops before it are as many as may be compiled"


def _with_routine(task: Task, target: Target | str) -> Task:
    step = task.steps[0]
    if task.is_idle:
        return replace(task, why_not_native="folded into a constant")
    if step.op.subgraphs:
        return replace(task, why_not_native="it calls a subgraph")
    if task.params is None or isinstance(target, str):
        reason = target if isinstance(target, str) else "the op is written in NumPy only"
    else:
        inputs, outputs = ([each.spec for each in side] for side in (task.inputs, task.outputs))
        site = Site(inputs, outputs, target)
        routine = llvm.choose_routine(task.params, site)
        if not isinstance(routine, str):
            calls = [call for call in routine.calls(task.params, site) if call.tiles]
            scratch = (Buffer(TensorSpec("uint8", (size,))) for size in site.scratch_bytes)
            return replace(task, routine=routine.name, calls=calls, scratch=tuple(scratch))
        reason = routine
    specs = task.params.scratch if task.params else step.kernel.all_scratch
    return replace(task, why_not_native=reason, scratch=tuple(map(Buffer, specs)))
