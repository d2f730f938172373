"""Lowers a Graph to tasks on buffers, which passes can rewrite, and plans their memory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from motelite._frozen import frozen
from motelite.interpreter.graph import Graph, Step
from motelite.interpreter.planner import Block, Layout, aligned, plan_arena
from motelite.interpreter.state import private_name
from motelite.kernels.common.params import Arrays, Params, Primitive
from motelite.schema.model import OMITTED
from motelite.schema.tensor import ABSENT, TensorSpec

_MAX_GAPS = 128  # This keeps planning linear when thousands of tensors are alive at once.


@frozen(eq=False)
class Buffer:
    """Memory that tasks read or write: a constant, state, or a part of the arena.

    One task writes a buffer of the arena, before any reads it.
    """

    spec: TensorSpec
    state: str = ""  # If it lasts from one run to the next, the StateStore has it by this name.
    is_visible: bool = False  # It is used from outside the tasks, so no pass may replace it.
    within: "Buffer | None" = None  # It is an alias of that buffer's bytes from `offset` on.
    offset: int = 0

    @property
    def in_arena(self) -> bool:
        return self.spec.value is None and not self.state

    @property
    def is_private(self) -> bool:
        """Whether a pass may do away with it."""
        return self.in_arena and not self.is_visible


@frozen(eq=False)
class Task:
    """A kernel's params, its operands, and the ops of the file that it covers."""

    params: Params | None  # With none, the kernel of its one step runs it.
    inputs: tuple[Buffer, ...]
    outputs: tuple[Buffer, ...]  # The op's state follows its own outputs.
    steps: tuple[Step, ...]

    # The backend fills these in, after the passes.
    scratch: tuple[Buffer, ...] = ()
    routine: str = ""  # It is empty if NumPy runs the task.
    calls: Sequence[Any] = ()
    why_not_native: str = ""

    @property
    def is_folded(self) -> bool:
        """Its outputs are constants. It is there so that a trace shows them."""
        return self.steps[0].folded

    def in_numpy(self, reason: str) -> "Task":
        """This task with the scratch that its NumPy code needs."""
        if self.is_folded:
            return replace(self, why_not_native="folded into a constant")
        if self.steps[0].op.subgraphs:
            return replace(self, why_not_native="it calls a subgraph")
        specs = self.params.scratch if self.params else self.steps[0].kernel.all_scratch
        return replace(self, why_not_native=reason, scratch=tuple(map(Buffer, specs)))

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        """Run in NumPy: by the op's kernel, unless a pass has rewritten its params."""
        for step in self.steps:
            if self.params is step.kernel.lowered:
                return step.kernel.execute(inputs, outputs)
        assert isinstance(self.params, Primitive), "passes rewrite only primitives"
        return self.params.execute(inputs, outputs)


def buffers_of(graph: Graph, all_visible: bool = False) -> dict[int, Buffer]:
    """A buffer for each tensor, by the tensor's index."""
    visible = {*(graph.tensors if all_visible else graph.inputs + graph.outputs)}
    return {OMITTED: Buffer(ABSENT)} | {
        tensor: Buffer(
            spec,
            private_name(graph.subgraph, f"tensor {tensor}") if spec.is_variable else "",
            tensor in visible,
        )
        for tensor, spec in graph.tensors.items()
    }


def lower(
    graph: Graph,
    buffers: Mapping[int, Buffer],
    passes: Iterable[Callable[[Sequence[Task]], list[Task]]] = (),
) -> list[Task]:
    """One task for each step, as rewritten by each pass in turn."""
    tasks = []
    for step in graph.steps:
        own = private_name(graph.subgraph, f"op {step.index}")
        state = (
            Buffer(state.spec, state.shared_as or f"{own}.{number}")
            for number, state in enumerate(step.kernel.state)
        )
        inputs = tuple(buffers[tensor] for tensor in step.op.inputs if not step.folded)
        # Outputs whose shapes only a run can tell get their memory then.
        outputs = (buffers[tensor] for tensor in step.op.outputs if step.shapes_known)
        params = None if step.folded else step.kernel.lowered
        tasks.append(Task(params, inputs, (*outputs, *state), (step,)))
    for rewrite in passes:
        tasks = rewrite(tasks)
    return tasks


def plan_memory(
    tasks: Sequence[Task],
    before: Iterable[Buffer],
    after: Iterable[Buffer],
    alignment: int,
    improve: Callable[[Mapping[Buffer, Block], Layout], Layout] | None = None,
) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset, and the arena's size, from the buffers' lifetimes.

    The buffers of `before` are written before the first task, and those of `after` are read
    after the last. Task n runs at time n + 1. A backend may `improve` on the planner's layout.
    """
    moments = [before, *(task.inputs + task.outputs + task.scratch for task in tasks), after]
    uses = [(time, each) for time, used in enumerate(moments) for each in used if each.in_arena]
    first = {buffer.within or buffer: time for time, buffer in reversed(uses)}
    last = {buffer.within or buffer: time for time, buffer in uses}
    blocks = [Block(aligned(each.spec.nbytes, alignment), first[each], last[each]) for each in last]
    layout = plan_arena(blocks, most_gaps=_MAX_GAPS)
    if improve:
        layout = improve(dict(zip(last, blocks, strict=True)), layout)
    starts = dict(zip(last, layout.offsets, strict=True))
    return {each: starts[each.within or each] + each.offset for _, each in uses}, layout.size
