"""Lowers a Graph for C: runs the passes, chooses each task's routine, and plans the memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from motelite.backends.c.routine import Call, Site
from motelite.backends.c.table import MAX_BYTES, choose
from motelite.interpreter.graph import Graph, Step, op_label
from motelite.interpreter.passes import PASSES
from motelite.interpreter.plan_cache import PlanCache, Planning
from motelite.interpreter.planner import Block, Layout
from motelite.interpreter.support import listed
from motelite.interpreter.task import Buffer, Task, buffers_of, lower, plan_memory
from motelite.interpreter.tools.device.compiled.overlapping import ALIGNMENT, with_overlaps
from motelite.interpreter.tools.device.compiled.rows import (
    Chain,
    choose_chains,
    is_aligned,
    row_op,
    with_rows,
)
from motelite.kernels.common.checks import require
from motelite.kernels.control_flow import CallOnce, Composite, If, While
from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec

_WORTHWHILE = 0.95


class Statement(NamedTuple):
    """A task with the calls of its kernels, or with the subgraphs that it runs in its scratch."""

    task: Task
    calls: Sequence[Call] = ()
    min_gaps: Mapping[int, int] = {}  # See `Site.min_gaps`.
    callees: Sequence["Procedure"] = ()
    chain: Chain | None = None  # The task then stands for the whole chain.
    members: Sequence["Statement"] = ()  # Each computes one row of an op of the chain.
    rings: Mapping[Buffer, Buffer] = {}


@dataclass(frozen=True, eq=False)
class Procedure:
    """A subgraph as it becomes a C function. Its offsets count from the start of its frame."""

    graph: Graph
    statements: Sequence[Statement]
    buffers: Mapping[int, Buffer]  # The key is the tensor's index.
    offsets: Mapping[Buffer, int]
    frame_bytes: int
    blocks: Mapping[Buffer, Block]

    @property
    def inputs(self) -> list[Buffer]:
        return [self.buffers[tensor] for tensor in self.graph.inputs]

    @property
    def outputs(self) -> list[Buffer]:
        return [self.buffers[tensor] for tensor in self.graph.outputs]


def procedures_of(graph: Graph, plans: PlanCache, whole_layers: bool) -> list[Procedure]:
    """Callees come before callers, so `graph` is last. An OpError lists every unsupported op."""
    lowering = _Lowering(plans, whole_layers)
    lowering.procedure(graph, is_entry=True)
    if lowering.refused:
        raise OpError(f"{graph.model.source}: cannot compile to C: {listed(lowering.refused)}")
    return list(lowering.procedures.values())


class _Lowering:
    def __init__(self, plans: PlanCache, whole_layers: bool) -> None:
        self._plans, self._whole_layers = plans, whole_layers
        self.procedures: dict[Graph, Procedure] = {}
        self.refused: dict[tuple[str, str], list[str]] = defaultdict(list)

    def procedure(self, graph: Graph, is_entry: bool = False) -> Procedure:
        if graph in self.procedures:
            return self.procedures[graph]
        buffers = buffers_of(graph)
        passes, statements = self._plans.settings.passes, []
        for task in lower(graph, buffers, PASSES if passes is None else passes):
            try:
                require(is_entry or not task.steps[0].kernel.may_skip_rest, "is in control flow")
                statements += self._statements(task)
            except OpError as error:
                self._refuse(graph, task.steps[0].index, str(error))
        if graph.dynamic_shape and graph.dynamic_shape.needs_value is not None:
            needed = graph.tensors[graph.dynamic_shape.needs_value]
            cause = f"needs {needed} to be a constant; the ops after it were not checked"
            self._refuse(graph, graph.dynamic_shape.resume_at, cause)

        procedure = _planned(graph, statements, buffers)
        if not (self._whole_layers or self.refused):
            procedure = _with_chains(procedure)
        if (size := procedure.frame_bytes) > MAX_BYTES:
            raise OpError(f"{graph.model.source}: an arena of {size:,} bytes is too large for C")
        return self.procedures.setdefault(graph, procedure)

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
        calls, site = choose(task.params, Site(inputs, outputs, is_aligned(task)))
        scratch = tuple(map(_scratch, site.scratch_bytes))
        return [Statement(replace(task, scratch=scratch), calls, site.min_gaps)]

    def _called_graphs(self, step: Step) -> list[Graph]:
        require(step.shapes_known, "gives shapes or variables that depend on data")
        require(type(step.kernel) in (If, While, CallOnce, Composite), "has no C kernel")
        arguments = step.inputs[1:] if type(step.kernel) is If else step.inputs
        return [Planning(self._plans).plan(n, arguments).graph for n in step.op.subgraphs]

    def _refuse(self, graph: Graph, index: int, cause: str) -> None:
        name = graph.model.subgraphs[graph.subgraph].operators[index].name
        self.refused[name, cause].append(op_label(graph.subgraph, index))


def _planned(
    graph: Graph, statements: Sequence[Statement], buffers: Mapping[int, Buffer]
) -> Procedure:
    tasks, blocks = [each.task for each in statements], dict[Buffer, Block]()

    def improve(lifetimes: Mapping[Buffer, Block], layout: Layout) -> Layout:
        blocks.update(lifetimes)
        return with_overlaps(tasks, [each.min_gaps for each in statements], lifetimes, layout)

    inputs, outputs = ([buffers[n] for n in side] for side in (graph.inputs, graph.outputs))
    offsets, size = plan_memory(tasks, inputs, outputs, ALIGNMENT, improve)
    return Procedure(graph, statements, buffers, offsets, size, blocks)


def _with_chains(whole: Procedure) -> Procedure:
    """The procedure with some layers run row by row, if that makes its frame clearly smaller."""
    tasks, best = [each.task for each in whole.statements], whole
    ops = [row_op(each.task, each.calls) for each in whole.statements]
    # The planner cannot always have every overlap that the kernels allow, so both ways are tried.
    allowed = [each.min_gaps for each in whole.statements]
    for min_gaps in allowed, [dict[int, int]() for _ in tasks]:
        statements = list(whole.statements)
        chains = choose_chains(tasks, ops, min_gaps, whole.blocks)
        for start, chain in sorted(chains.items(), reverse=True):
            statements[start : start + len(chain.ops)] = [_chain_statement(chain)]
        chained = _planned(whole.graph, statements, whole.buffers) if chains else whole
        best = chained if chained.frame_bytes < _WORTHWHILE * best.frame_bytes else best
    return best


def _chain_statement(chain: Chain) -> Statement:
    """All its buffers are alive together. Its ops run in turn, so they share their scratch."""
    lowered, tasks = [op.calls(chain.rings) for op in chain.ops], [op.task for op in chain.ops]
    scratch = _scratch(max(sum(site.scratch_bytes) for _, site in lowered))
    rings = {each: Buffer(with_rows(each.spec, rows)) for each, rows in chain.rings.items()}
    merged = Task(
        None,
        tuple(each for task in tasks for each in task.inputs if each not in rings),
        tuple(task.outputs[0] for task in tasks if task.outputs[0] not in rings),
        tuple(step for task in tasks for step in task.steps),
        (scratch, *rings.values()),
    )
    pairs = zip(tasks, lowered, strict=True)
    members = [Statement(replace(task, scratch=(scratch,)), calls) for task, (calls, _) in pairs]
    return Statement(merged, chain=chain, members=members, rings=rings)


def _scratch(size: int) -> Buffer:
    return Buffer(TensorSpec("uint8", (size,)))
