"""A subgraph whose kernels are configured for one set of input shapes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from motelite.kernels.common.control import ControlKernel
from motelite.kernels.common.cost import work_on
from motelite.kernels.kernel import Kernel
from motelite.schema.model import Model, Operator
from motelite.schema.tensor import TensorSpec


@dataclass(frozen=True, eq=False)
class Step:
    """An op with its configured kernel."""

    index: int  # the op's place in its subgraph
    op: Operator
    kernel: Kernel
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    folded: bool  # its outputs are constants, so it never executes
    work: int = 0  # of one execution, towards `Limits.work`

    @property
    def shapes_known(self) -> bool:
        return not isinstance(self.kernel, ControlKernel) or self.kernel.shapes_known


@dataclass(frozen=True)
class Pause:
    """Where configuring had to stop, because a shape depends on data."""

    resume_at: int  # the op that the rest of the subgraph starts with
    needs_value: int | None = None  # the tensor whose value that op asked for


@dataclass(frozen=True, eq=False)
class Graph:
    """Steps that run in order. Tensors go by their index in the model's subgraph."""

    model: Model
    subgraph: int
    tensors: Mapping[int, TensorSpec]  # those that it uses, with their true shapes
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]  # after a pause: all that the rest of the subgraph needs
    steps: tuple[Step, ...]
    pause: Pause | None = None

    @cached_property
    def work(self) -> int:
        """Of one run, without the subgraphs that it calls."""
        ends = (self.tensors[tensor] for tensor in self.inputs + self.outputs)
        return work_on(ends) + sum(step.work for step in self.steps)


def op_label(subgraph: int, index: int) -> str:
    return f"subgraph {subgraph} op {index}" if subgraph else f"op {index}"


def op_place(model: Model, subgraph: int, index: int) -> tuple[str, str]:
    """The file and the op, as errors and warnings name them."""
    name = model.subgraphs[subgraph].operators[index].name
    return model.source, f"{op_label(subgraph, index)} ({name})"
