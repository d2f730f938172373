"""Graph to tasks. From here on, nothing asks the file what an op reads or writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from motelite.backends.llvm.routine import Call
from motelite.interpreter.graph import Graph, Step
from motelite.interpreter.state import private_name
from motelite.kernels.common.params import Arrays, Params, Primitive
from motelite.schema.model import OMITTED
from motelite.schema.tensor import ABSENT, TensorSpec


@dataclass(frozen=True, eq=False)
class Buffer:
    """Memory that tasks read or write: a constant, state, or a part of the arena.

    One task writes a buffer of the arena, before any reads it.
    """

    spec: TensorSpec
    state: str = ""  # its name in the StateStore, if it lasts from one run to the next
    is_visible: bool = False  # it is used from outside the tasks, so no pass may replace it
    within: "Buffer | None" = None  # it is another name for that one's bytes from `offset` on
    offset: int = 0

    @property
    def in_arena(self) -> bool:
        return self.spec.value is None and not self.state

    @property
    def is_private(self) -> bool:
        """Whether a pass may do away with it."""
        return self.in_arena and not self.is_visible


@dataclass(frozen=True, eq=False)
class Task:
    """A primitive, its operands, and the ops of the file that it covers."""

    params: Params | None  # with none, the kernel of its one step runs it
    inputs: tuple[Buffer, ...]
    outputs: tuple[Buffer, ...]  # followed by its state
    steps: tuple[Step, ...]

    # The backend fills these in, after the passes.
    scratch: tuple[Buffer, ...] = ()
    routine: str = ""  # empty for NumPy
    calls: Sequence[Call] = ()
    why_not_native: str = ""

    @property
    def is_idle(self) -> bool:
        """Its outputs are constants. It is there so that a trace shows them."""
        return self.steps[0].folded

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


def lower(graph: Graph, buffers: Mapping[int, Buffer]) -> list[Task]:
    """One task for each step."""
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
    return tasks
