"""Lowers a Graph for C: runs the passes, chooses each task's routine, and plans the memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from motelite.backends.c.routine import Call
from motelite.backends.c.table import MAX_BYTES, choose
from motelite.interpreter.graph import Graph, Step, op_label
from motelite.interpreter.passes import PASSES
from motelite.interpreter.plan_cache import PlanCache, Planning
from motelite.interpreter.support import listed
from motelite.interpreter.task import Buffer, Task, buffers_of, lower, plan_memory
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT, with_overlaps
from motelite.kernels.common.checks import require
from motelite.kernels.control_flow import CallOnce, Composite, If, While
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec


class Statement(NamedTuple):
    """A task with the calls of its kernels, or with the subgraphs that it runs in its scratch."""

    task: Task
    calls: Sequence[Call] = ()
    min_gaps: Mapping[int, int] = {}  # See `Site.min_gaps`.
    callees: Sequence["Procedure"] = ()


@dataclass(frozen=True, eq=False)
class Procedure:
    """A subgraph as it becomes a C function. Its offsets count from the start of its frame."""

    graph: Graph
    statements: Sequence[Statement]
    buffers: Mapping[int, Buffer]  # The key is the tensor's index.
    offsets: Mapping[Buffer, int]
    frame_bytes: int

    @property
    def inputs(self) -> list[Buffer]:
        return [self.buffers[tensor] for tensor in self.graph.inputs]

    @property
    def outputs(self) -> list[Buffer]:
        return [self.buffers[tensor] for tensor in self.graph.outputs]


def procedures_of(graph: Graph, plans: PlanCache) -> list[Procedure]:
    """Callees come before callers, so `graph` is last. An OpError lists every unsupported op."""
    lowering = _Lowering(plans)
    lowering.procedure(graph, is_entry=True)
    if lowering.refused:
        raise OpError(f"{graph.model.source}: cannot compile to C: {listed(lowering.refused)}")
    return list(lowering.procedures.values())


class _Lowering:
    def __init__(self, plans: PlanCache) -> None:
        self._plans = plans
        self.procedures: dict[Graph, Procedure] = {}
        self.refused: dict[tuple[str, str], list[str]] = defaultdict(list)

    def procedure(self, graph: Graph, is_entry: bool = False) -> Procedure:
        if graph in self.procedures:
            return self.procedures[graph]
        buffers = buffers_of(graph)
        tasks = lower(graph, buffers)
        passes = self._plans.settings.passes
        for rewrite in PASSES if passes is None else passes:
            tasks = rewrite(tasks)
        statements = []
        for task in tasks:
            try:
                require(is_entry or not task.steps[0].kernel.may_skip_rest, "is in control flow")
                statements += self._statements(task)
            except OpError as error:
                self._refuse(graph, task.steps[0].index, str(error))
        if graph.dynamic_shape and graph.dynamic_shape.needs_value is not None:
            needed = graph.tensors[graph.dynamic_shape.needs_value]
            cause = f"needs {needed} to be a constant; the ops after it were not checked"
            self._refuse(graph, graph.dynamic_shape.resume_at, cause)

        tasks = [statement.task for statement in statements]
        min_gaps = [each.min_gaps for each in statements]
        inputs, outputs = ([buffers[n] for n in side] for side in (graph.inputs, graph.outputs))
        offsets, size = plan_memory(
            tasks, inputs, outputs, ALIGNMENT, partial(with_overlaps, tasks, min_gaps)
        )
        if size > MAX_BYTES:
            raise OpError(f"{graph.model.source}: an arena of {size:,} bytes is too large for C")
        self.procedures[graph] = Procedure(graph, statements, buffers, offsets, size)
        return self.procedures[graph]

    def _statements(self, task: Task) -> list[Statement]:
        step = task.steps[0]
        if step.op.subgraphs:
            callees = [self.procedure(graph) for graph in self._called_graphs(step)]
            frame = _scratch(max(callee.frame_bytes for callee in callees))
            return [Statement(replace(task, scratch=(frame,)), callees=callees)]
        inputs, outputs = ([each.spec for each in side] for side in (task.inputs, task.outputs))
        if task.is_folded or not any(spec.size for spec in outputs):
            return []
        require(task.params, "has no C kernel")
        assert task.params
        calls, site = choose(task.params, inputs, outputs)
        scratch = tuple(map(_scratch, site.scratch_bytes))
        return [Statement(replace(task, scratch=scratch), calls, site.min_gaps)]

    def _called_graphs(self, step: Step) -> list[Graph]:
        require(step.shapes_known, "gives shapes or variables that depend on data")
        kernel, arguments = step.kernel, step.inputs
        if type(kernel) is If:
            numbers = [kernel.then_subgraph_index, kernel.else_subgraph_index]
            arguments = arguments[1:]
        elif type(kernel) is While:
            numbers = [kernel.cond_subgraph_index, kernel.body_subgraph_index]
        else:
            require(type(kernel) in (CallOnce, Composite), "has no C kernel")
            numbers = list(step.op.subgraphs)
        return [Planning(self._plans).plan(number, arguments).graph for number in numbers]

    def _refuse(self, graph: Graph, index: int, cause: str) -> None:
        name = graph.model.subgraphs[graph.subgraph].operators[index].name
        self.refused[name, cause].append(op_label(graph.subgraph, index))


def _scratch(size: int) -> Buffer:
    return Buffer(TensorSpec("uint8", (size,)))
