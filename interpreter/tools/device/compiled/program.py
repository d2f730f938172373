"""From a Graph to placed tasks that each have their C: lower, passes, choose routines, place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from motelite.backends.c.routine import CCall
from motelite.backends.c.table import MOST_BYTES, choose
from motelite.interpreter.graph import Graph, Step, op_label
from motelite.interpreter.passes import PASSES
from motelite.interpreter.placing import place
from motelite.interpreter.plan_cache import PlanCache, Planning
from motelite.interpreter.support import listed
from motelite.interpreter.task import Buffer, Task, buffers_of, lower
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT, with_overlaps
from motelite.kernels.common.checks import require
from motelite.kernels.control_flow import CallOnce, Composite, If, While
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec


class Statement(NamedTuple):
    """A task with the calls of its kernels, or with the subgraphs that it runs in its scratch."""

    task: Task
    headers: Sequence[str] = ()
    calls: Sequence[CCall] = ()
    leads: Mapping[int, int] = {}  # as `CSite.leads`
    callees: Sequence["Procedure"] = ()


@dataclass(frozen=True, eq=False)
class Procedure:
    """A subgraph as it becomes a C function. Its offsets count from the start of its frame."""

    graph: Graph
    statements: Sequence[Statement]
    buffers: Mapping[int, Buffer]  # by tensor
    offsets: Mapping[Buffer, int]
    frame_bytes: int

    @property
    def inputs(self) -> list[Buffer]:
        return [self.buffers[tensor] for tensor in self.graph.inputs]

    @property
    def outputs(self) -> list[Buffer]:
        return [self.buffers[tensor] for tensor in self.graph.outputs]


def procedures_of(graph: Graph, plans: PlanCache) -> list[Procedure]:
    """Callees before their callers, and so the graph's own last. Refuses with every op listed."""
    lowering = _Lowering(plans)
    lowering.procedure(graph, is_entry=True)
    if lowering.refused:
        raise OpError(f"{graph.model.source}: cannot compile to C: {listed(lowering.refused)}")
    return list(lowering.made.values())


class _Lowering:
    def __init__(self, plans: PlanCache) -> None:
        self._plans = plans
        self.made: dict[Graph, Procedure] = {}
        self.refused: dict[tuple[str, str], list[str]] = defaultdict(list)

    def procedure(self, graph: Graph, is_entry: bool = False) -> Procedure:
        if graph in self.made:
            return self.made[graph]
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
        if graph.pause and graph.pause.needs_value is not None:
            needed = graph.tensors[graph.pause.needs_value]
            cause = f"needs {needed} to be a constant; the ops after it were not looked at"
            self._refuse(graph, graph.pause.resume_at, cause)

        tasks = [statement.task for statement in statements]
        leads = [each.leads for each in statements]
        inputs, outputs = ([buffers[n] for n in side] for side in (graph.inputs, graph.outputs))
        offsets, size = place(
            tasks, inputs, outputs, ALIGNMENT, partial(with_overlaps, tasks, leads)
        )
        if size > MOST_BYTES:
            raise OpError(f"{graph.model.source}: an arena of {size:,} bytes is too large for C")
        return self.made.setdefault(graph, Procedure(graph, statements, buffers, offsets, size))

    def _statements(self, task: Task) -> list[Statement]:
        step = task.steps[0]
        if step.op.subgraphs:
            callees = [self.procedure(graph) for graph in self._called_graphs(step)]
            frame = _bytes(max(callee.frame_bytes for callee in callees))
            return [Statement(replace(task, scratch=(frame,)), callees=callees)]
        inputs, outputs = ([each.spec for each in side] for side in (task.inputs, task.outputs))
        if task.is_idle or not any(spec.size for spec in outputs):
            return []
        require(task.params, "has no C kernel")
        assert task.params
        headers, calls, site = choose(task.params, inputs, outputs)
        scratch = tuple(map(_bytes, site.scratch_bytes))
        return [Statement(replace(task, scratch=scratch), headers, calls, site.leads)]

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


def _bytes(size: int) -> Buffer:
    return Buffer(TensorSpec("uint8", (size,)))
