"""What the interpreter and the tools do with a Kernel. Its author needs none of this."""

import copy
import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.arithmetic import Arithmetic, arithmetic_named
from motelite.kernels.node import Node
from motelite.kernels.primitives import Arrays, Primitive
from motelite.schema.errors import OpError
from motelite.schema.tensor import ABSENT, Array, TensorSpec

if TYPE_CHECKING:
    from motelite.kernels.kernel import Kernel


class Handling:
    """The base of Kernel, and of nothing else."""

    types: tuple[str, ...] = ()  # what the main operand may be, for docs/ops.md
    custom_data = b""  # a custom op's options as the file stores them
    may_skip_rest = False  # whether `execute` ever raises RestSkippedError

    @property
    def lowered(self) -> Primitive | None:
        """The primitive, unless a subclass has put an `execute` of its own in its place."""
        executes = sum("execute" in vars(base) for base in type(self).__mro__)
        return cast("Kernel", self).primitive if executes == 1 else None

    @property
    def all_scratch(self) -> Sequence[TensorSpec]:
        kernel = cast("Kernel", self)
        return (kernel.primitive or kernel).scratch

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
        arithmetic: str | Arithmetic = "litert",
    ) -> Array | tuple[Array, ...]:
        """Configure a copy of the kernel and execute it once, with no model.

        A quantized input is given as `TensorSpec.of(array, quantization)`.
        """
        operands = tuple(_as_constant(value) for value in inputs)
        declared = self.default_outputs(operands) if outputs is None else outputs
        kernel = copy.copy(cast("Kernel", self))
        specs = kernel.configure(Node(operands, tuple(declared), arithmetic_named(arithmetic)))
        results = kernel.evaluate([starting_value(spec) for spec in operands], specs)
        return results[0] if len(results) == 1 else tuple(results)

    def evaluate(self, inputs: Arrays, outputs: Sequence[TensorSpec]) -> list[Array]:
        """Execute the configured kernel into new arrays, from its starting state."""
        kernel, results = cast("Kernel", self), [starting_value(spec) for spec in outputs]
        if not outputs or any(spec.value is None for spec in outputs):
            extras = [*(state.spec for state in kernel.state), *self.all_scratch]
            with np.errstate(all="ignore"):
                kernel.execute(inputs, [*results, *map(starting_value, extras)])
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
    kernel_itself = next(base for base in kernel_type.__mro__ if Handling in base.__bases__)
    return declared.difference(dir(kernel_itself))


def _like(default: Any, value: Any, name: str) -> Any:
    """A custom op's options can hold anything, so each must be of its default's kind."""
    kind = type(default)
    if default is None or type(value) is kind:
        return value
    if (type(value), kind) in ((int, bool), (int, float), (list, tuple)):
        return kind(value)
    raise OpError(f"option {name} is {value!r:.40}, but must be of type {kind.__name__}")
