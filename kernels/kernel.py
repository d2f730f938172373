"""Kernel, the base of every op: `configure` once, then `execute` for each run.

These are TFLM's Prepare and Eval. `configure` checks the operands and works out a frozen record of
numbers, `self.params`, which is TFLM's OpData. `execute` computes the op from that record in NumPy,
and is the reference that the backends are tested against. prelu.py is a short example.
"""

import copy
import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.common.params import Arrays, Params, Primitive
from motelite.kernels.node import Node
from motelite.kernels.runtimes import DEFAULT, Arithmetic, arithmetic_named
from motelite.schema.errors import OpError
from motelite.schema.tensor import ABSENT, Array, TensorSpec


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

    types: tuple[str, ...] = ()  # the types of its main input, for the table of ops
    custom_data = b""  # a custom op's options as the file stores them
    may_skip_rest = False  # whether `execute` ever raises RestSkippedError

    # `configure` may set these.
    params: Params | None = None
    state: Sequence[State] = ()
    scratch: Sequence[TensorSpec] = ()
    work = 0  # the most that `execute` does beyond reading and writing; see common/cost.py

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
        """A user's `params` may be anything, unless a builtin base class needs them for its own."""
        old = self.params if name == "params" and value is not None else None
        if old is not None and isinstance(old, Params) != isinstance(value, Params):
            raise OpError(f"{type(self).__name__} sets self.params, as its base does; rename it")
        super().__setattr__(name, value)

    def with_options(self, options: Mapping[str, Any], custom_data: bytes = b"") -> Self:
        """A fresh copy of this unconfigured kernel that has an op's options."""
        kernel = copy.copy(self)
        kernel.custom_data = custom_data
        for name in options.keys() & _option_names(cast("type", type(self))):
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
        operands = tuple(_as_constant(value) for value in inputs)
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


def starting_value(spec: TensorSpec) -> Array:
    """A writable array that holds the tensor's value, or else a real zero in every element."""
    if spec.value is not None:
        return spec.value.copy()
    if spec.quantization is not None and spec.type == "int8":
        return np.full(spec.shape, spec.quantization.zero_points[0], spec.dtype)
    return np.zeros(spec.shape, spec.dtype)


def _as_constant(value: ArrayLike | TensorSpec | None) -> TensorSpec:
    if value is None:
        return ABSENT
    return value if isinstance(value, TensorSpec) else TensorSpec.of(value)


@functools.lru_cache(maxsize=256)
def _option_names(kernel_type: type) -> set[str]:
    declared = {name for base in kernel_type.__mro__ for name in inspect.get_annotations(base)}
    return declared - (set(dir(Kernel)) - {"params"})  # A custom op may name an option so.


def _like(default: Any, value: Any, name: str) -> Any:
    """A custom op's options can hold anything, so each must be of its default's kind."""
    kind = type(default)
    if default is None or type(value) is kind:
        return value
    if (type(value), kind) in ((int, bool), (int, float), (list, tuple)):
        return kind(value)
    raise OpError(f"option {name} is {value!r:.40}, but must be of type {kind.__name__}")
