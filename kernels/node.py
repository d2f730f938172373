"""What a kernel is told when it is configured."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from motelite.kernels.runtimes import DEFAULT, Arithmetic
from motelite.schema.errors import OpError
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.tensor import ABSENT, TensorSpec


@dataclass(frozen=True)
class Callee:
    """What a subgraph gives for some inputs."""

    outputs: Sequence[TensorSpec]
    shapes_known: bool = True  # False if they depend on data, and `outputs` are as declared


class ModelContext(Protocol):
    """The rest of the model, as control flow and resource variables need it."""

    def configure_call(self, subgraph: int, inputs: Sequence[TensorSpec]) -> Callee:
        """Prepare a subgraph for these inputs."""

    def variable_handle(self, name: str) -> int:
        """The number that stands for the resource variable of this name."""

    def variable(self, handle: int, use: TensorSpec) -> TensorSpec:
        """The named spec of a resource variable, whose first use fixes its type and shape."""


@dataclass(frozen=True, eq=False)
class Node:
    """An op's operands. `outputs` are as the file declares them: their shapes may be stale."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    arithmetic: Arithmetic = DEFAULT
    intermediates: tuple[TensorSpec, ...] = ()
    version: int = 1
    limits: Limits = DEFAULT_LIMITS
    context: ModelContext | None = None
    warn: Callable[[str], None] = warnings.warn  # In a model, it names the file and the op.
    copy_allowance: float = math.inf  # the bytes that a backend may keep for each weight

    def operands(self, required: int, optional: int = 0) -> tuple[TensorSpec, ...]:
        """Exactly `required + optional` inputs, with ABSENT for optional ones left out."""
        most = required + optional
        if not required <= len(self.inputs) <= most:
            wanted = f"{required} to {most}" if optional else required
            raise OpError(f"has {len(self.inputs)} inputs, but takes {wanted}")
        for position, spec in enumerate(self.inputs[:required]):
            if spec.is_absent:
                raise OpError(f"input {position} is left out, but is required")
        return self.inputs + (ABSENT,) * (most - len(self.inputs))

    def results(self, count: int) -> tuple[TensorSpec, ...]:
        """The declared outputs, of which there must be `count`."""
        if len(self.outputs) != count:
            raise OpError(f"has {len(self.outputs)} outputs, but gives {count}")
        return self.outputs

    @property
    def output(self) -> TensorSpec:
        return self.results(1)[0]

    @property
    def model(self) -> ModelContext:
        if self.context is None:
            raise OpError("runs only inside a model")
        return self.context

    def check_size(self, spec: TensorSpec) -> TensorSpec:
        """Refuse a tensor that is too large to make. The loader does so for outputs and scratch."""
        return check_size(spec, self.limits)


def check_size(spec: TensorSpec, limits: Limits) -> TensorSpec:
    if min(spec.shape, default=0) < 0:
        raise OpError(f"{spec} would have a negative dimension")
    # An empty tensor's other dimensions still size loops and index tables.
    values = math.prod(filter(None, spec.shape))
    size = values * spec.dtype.itemsize
    # The messages are slow to format, so they are made only for a refusal.
    if spec.rank > limits.rank or size > limits.tensor_bytes or values > limits.tensor_values:
        limits.check("rank", spec.rank, f"the rank of {spec}")
        limits.check("tensor_bytes", size, f"the size in bytes of {spec}")
        limits.check("tensor_values", values, f"the number of values in {spec}")
    return spec
