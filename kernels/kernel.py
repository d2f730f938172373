"""Kernel, the base of every op: `configure` once, then `execute` for each run.

These are TFLM's Prepare and Eval. `configure` checks the operands and works out a frozen record of
numbers, `self.params`, which is TFLM's OpData. `execute` computes the op from that record in NumPy,
and is the reference that the backends are tested against. prelu.py is a short example.
"""

import copy
import functools
import inspect
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.checks import require_same_type, require_type
from motelite.kernels.common.params import Arrays, Params, Primitive
from motelite.kernels.runtimes import DEFAULT, Arithmetic, arithmetic_named
from motelite.schema.errors import OpError
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.tensor import ABSENT, Array, TensorSpec


@dataclass(frozen=True, eq=False)
class Node:
    """What `configure` is told. `outputs` are as the file declares them, so shapes may be stale."""

    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    arithmetic: Arithmetic = DEFAULT
    intermediates: tuple[TensorSpec, ...] = ()
    version: int = 1
    limits: Limits = DEFAULT_LIMITS
    context: "ModelContext | None" = None
    warn: Callable[[str], None] = warnings.warn  # In a model, it names the file and the op.
    copy_allowance: float = math.inf  # Packed weights may take this many bytes for each one.

    def operands(self, required: int, optional: int = 0) -> tuple[TensorSpec, ...]:
        """Exactly `required + optional` inputs, with ABSENT for optional ones left out."""
        total = required + optional
        if not required <= len(self.inputs) <= total:
            wanted = f"{required} to {total}" if optional else required
            raise OpError(f"has {len(self.inputs)} inputs, but takes {wanted}")
        for position, spec in enumerate(self.inputs[:required]):
            if spec.is_absent:
                raise OpError(f"input {position} is left out, but is required")
        return self.inputs + (ABSENT,) * (total - len(self.inputs))

    def results(self, count: int) -> tuple[TensorSpec, ...]:
        """The declared outputs, of which there must be `count`."""
        if len(self.outputs) != count:
            raise OpError(f"has {len(self.outputs)} outputs, but gives {count}")
        return self.outputs

    @property
    def output(self) -> TensorSpec:
        return self.results(1)[0]

    @property
    def model(self) -> "ModelContext":
        if self.context is None:
            raise OpError("runs only inside a model")
        return self.context

    def check_size(self, spec: TensorSpec) -> TensorSpec:
        """Refuse a tensor that is too large to make. The loader does so for outputs and scratch."""
        return check_size(spec, self.limits)


@dataclass(frozen=True, eq=False)
class State:
    """Memory that an op keeps from one run to the next. It starts as `spec.value`, or as zeros."""

    spec: TensorSpec
    shared_as: str = ""  # Ops that give the same name share the memory.


class Kernel(ABC):
    """One op of one graph, for one set of shapes.

    A subclass's annotated attributes are its options: each is set from the op's option of the
    same name before `configure`, and keeps its default if the file has none.
    """

    types: tuple[str, ...] = ()  # The table of ops lists these types of its main input.
    custom_data = b""  # These are a custom op's options as the file stores them.
    may_skip_rest = False  # It is True if `execute` ever raises RestSkippedError.

    # `configure` may set these.
    params: Params | None = None
    state: Sequence[State] = ()
    scratch: Sequence[TensorSpec] = ()  # Where `params` is a Params, its own `scratch` is used.
    work = 0  # This bounds what `execute` does beyond reading and writing. See common/cost.py.

    @abstractmethod
    def configure(self, node: Node) -> Sequence[TensorSpec]:
        """Check the operands, do all that does not depend on data, and return the output specs.

        Raises OpError, with the cause, for whatever `execute` could not do. If every returned
        spec has a value, the op is folded away and never executed.
        """

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        """Fill `outputs`: the op's own, then an array for each `state`, then each `scratch`.

        All arrays are C-contiguous. Only state and variable inputs keep their contents between
        runs. A kernel whose `params` are a shared Primitive needs no `execute` of its own.
        """
        if not isinstance(self.params, Primitive):
            raise OpError(f"{type(self).__name__} has no execute()")
        self.params.execute(inputs, outputs)

    def check_types(self, first: TensorSpec, *others: TensorSpec) -> None:
        """These tensors must share one of the op's `types`."""
        require_type(first, *self.types)
        require_same_type(first, *others)

    # A kernel's author needs nothing below this line.

    @property
    def lowered(self) -> Params | None:
        """The params that a backend may compile. A user's own `execute` always runs in Python."""
        is_builtin = self.execute.__module__.startswith("motelite.kernels.")
        return self.params if is_builtin and isinstance(self.params, Params) else None

    @property
    def all_scratch(self) -> Sequence[TensorSpec]:
        return self.params.scratch if isinstance(self.params, Params) else self.scratch

    def __setattr__(self, name: str, value: object) -> None:
        """Keep a subclass from overwriting the Params that its builtin base class has set."""
        old = self.params if name == "params" and value is not None else None
        if old is not None and isinstance(old, Params) != isinstance(value, Params):
            raise OpError(f"{type(self).__name__} sets self.params, as its base does; rename it")
        super().__setattr__(name, value)

    def with_options(self, options: Mapping[str, Any], custom_data: bytes = b"") -> Self:
        """A fresh copy of this unconfigured kernel that has an op's options."""
        kernel = copy.copy(self)
        kernel.custom_data = custom_data
        for name in options.keys() & option_names(cast("type", type(self))):
            default = getattr(type(self), name, getattr(self, name, None))
            setattr(kernel, name, _like(default, options[name], name))
        return kernel

    def default_outputs(self, inputs: Sequence[TensorSpec]) -> Sequence[TensorSpec]:
        """The outputs' types and quantization, when the kernel is called with none declared."""
        return [TensorSpec(first.type, (), first.quantization) for first in inputs[:1]]

    def __call__(
        self,
        *inputs: ArrayLike | TensorSpec | None,
        outputs: Sequence[TensorSpec] | None = None,
        arithmetic: str | Arithmetic = DEFAULT,
    ) -> Array | tuple[Array, ...]:
        """Configure a copy of the kernel and execute it once, with no model.

        A quantized input is given as `TensorSpec.of(array, quantization)`.
        """
        given = (ABSENT if value is None else value for value in inputs)
        operands = tuple(x if isinstance(x, TensorSpec) else TensorSpec.of(x) for x in given)
        declared = self.default_outputs(operands) if outputs is None else outputs
        kernel = copy.copy(self)
        specs = kernel.configure(Node(operands, tuple(declared), arithmetic_named(arithmetic)))
        results = kernel.evaluate([starting_value(spec) for spec in operands], specs)
        return results[0] if len(results) == 1 else tuple(results)

    def evaluate(self, inputs: Arrays, outputs: Sequence[TensorSpec]) -> list[Array]:
        """Execute the configured kernel into new arrays, from its starting state."""
        results = [starting_value(spec) for spec in outputs]
        if not outputs or any(spec.value is None for spec in outputs):
            extras = [*(state.spec for state in self.state), *self.all_scratch]
            with np.errstate(all="ignore"):
                self.execute(inputs, [*results, *map(starting_value, extras)])
        return results


@dataclass(frozen=True)
class Callee:
    """What a subgraph gives for some inputs."""

    outputs: Sequence[TensorSpec]
    shapes_known: bool = True  # If they depend on data, `outputs` are only as declared.


class ModelContext(Protocol):
    """The rest of the model, as control flow and resource variables need it."""

    def configure_call(self, subgraph: int, inputs: Sequence[TensorSpec]) -> Callee:
        """Prepare a subgraph for these inputs."""

    def variable_handle(self, name: str) -> int:
        """The number that stands for the resource variable of this name."""

    def variable(self, handle: int, use: TensorSpec) -> TensorSpec:
        """The named spec of a resource variable, whose first use fixes its type and shape."""


class Caller(Protocol):
    def call(self, subgraph: int, inputs: Arrays, counted: bool = True) -> Arrays:
        """Run a subgraph and return new arrays. Counted calls are held to the iteration limit."""


class ControlKernel(Kernel):
    """An op that runs subgraphs. It returns its outputs, since only a run may tell their shapes."""

    shapes_known = True  # It is False if the shapes that `configure` returned are only a guess.

    @abstractmethod
    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays: ...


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


def starting_value(spec: TensorSpec) -> Array:
    """A writable array that holds the tensor's value, or else a real zero in every element."""
    if spec.value is not None:
        return spec.value.copy()
    if spec.quantization is not None and spec.type == "int8":
        return np.full(spec.shape, spec.quantization.zero_points[0], spec.dtype)
    return np.zeros(spec.shape, spec.dtype)


@functools.lru_cache(maxsize=256)
def option_names(kernel_type: type) -> set[str]:
    declared = {name for base in kernel_type.__mro__ for name in inspect.get_annotations(base)}
    return declared - (set(dir(Kernel)) - {"params"})  # An option may be called `params`.


def _like(default: Any, value: Any, name: str) -> Any:
    """A custom op's options can hold anything, so each must be of its default's kind."""
    kind = type(default)
    if default is None or type(value) is kind:
        return value
    if (type(value), kind) in ((int, bool), (int, float), (list, tuple)):
        return kind(value)
    raise OpError(f"option {name} is {value!r:.40}, but must be of type {kind.__name__}")
