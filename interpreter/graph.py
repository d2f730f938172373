"""A graph of Kernel objects, configured for one set of input shapes.

loader.py makes a Graph from the file. plan.py gives its tensors their places in the arena, and
executor.py runs it.
"""

from collections.abc import Mapping
from functools import cached_property

from motelite._frozen import frozen
from motelite.kernels.common.cost import work_on
from motelite.kernels.kernel import ControlKernel, Kernel
from motelite.schema.model import Model, Operator
from motelite.schema.tensor import TensorSpec


@frozen(eq=False)
class Step:
    """An op with its configured kernel, like TFLM's NodeAndRegistration."""

    index: int  # This is the op's position in its subgraph.
    op: Operator
    kernel: Kernel
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    folded: bool  # Its outputs are constants, so it never executes.
    work: int = 0  # Each execution counts this much towards `Limits.work`.

    @property
    def shapes_known(self) -> bool:
        return not isinstance(self.kernel, ControlKernel) or self.kernel.shapes_known


@frozen()
class DynamicShape:
    """A shape depends on data, so the remaining ops can be configured only during a run."""

    resume_at: int  # This is the first of those ops.
    needs_value: int | None = None  # That op asked for this tensor's value.


@frozen(eq=False)
class Graph:
    """Steps that run in order. A tensor is named by its index in the model's subgraph."""

    model: Model
    subgraph: int
    tensors: Mapping[int, TensorSpec]  # These have their inferred shapes.
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]  # With a dynamic shape, these are all that the remaining ops need.
    steps: tuple[Step, ...]
    dynamic_shape: DynamicShape | None = None

    @cached_property
    def work(self) -> int:
        """The work of one run, without that of the subgraphs that it calls."""
        ends = (self.tensors[tensor] for tensor in self.inputs + self.outputs)
        return work_on(ends) + sum(step.work for step in self.steps)


def op_label(subgraph: int, index: int) -> str:
    return f"subgraph {subgraph} op {index}" if subgraph else f"op {index}"


def op_location(model: Model, subgraph: int, index: int) -> tuple[str, str]:
    """The file and the op, as errors and warnings name them."""
    name = model.subgraphs[subgraph].operators[index].name
    return model.source, f"{op_label(subgraph, index)} ({name})"
