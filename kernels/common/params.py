"""The frozen records of numbers that `Kernel.configure` works out.

`execute`, the backends, `explain` and `export` all read the same record.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, fields, is_dataclass
from typing import Any, dataclass_transform

import numpy as np

from motelite._frozen import frozen
from motelite.kernels.quantization.requantization import OutputStage
from motelite.schema.tensor import Array, TensorSpec

Arrays = Sequence[Array]
ALIGNMENT = 64  # Every tensor of the arena starts on a cache line.


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
class Record:
    """Params or a part of them. Each subclass becomes a frozen dataclass of numbers and arrays."""

    def __init_subclass__(cls, eq: bool = False, kw_only: bool = False) -> None:
        frozen(eq=eq, kw_only=kw_only)(cls)

    def stages(self) -> dict[str, OutputStage]:
        """Every stage that executing it applies, by its path, such as "from_input.output"."""
        return dict(_stages(self, ""))

    def contents(self) -> Iterator[tuple[str, object]]:
        """Every number, name, array and tuple of numbers in it, by its path."""
        return _leaves(self, "")

    @property
    def kept_bytes(self) -> int:
        """The size of the arrays that it holds."""
        return _array_bytes(vars(self).values())


class Params(Record):
    """All that one op needs at run time, such as its shapes, multipliers and shifts.

    Params that wrap others have, by default, the scratch and the costs of those.
    """

    @property
    def _wrapped(self) -> "list[Params]":
        return [part for _, part in _parts(self) if isinstance(part, Params)]

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        """The working arrays of `execute`. They hold junk when it starts."""
        return [spec for part in self._wrapped for spec in part.scratch]

    @property
    def macs(self) -> int:
        """Multiply-accumulates in one execution."""
        return sum(part.macs for part in self._wrapped)

    @property
    def work(self) -> int:
        """As `Kernel.work`."""
        return sum(part.work for part in self._wrapped) or self.macs


class Primitive(Params, ABC):
    """Params that carry their own NumPy code, so that ops can share it and passes rewrite it."""

    @abstractmethod
    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        """As `Kernel.execute`."""


class HasInputType:
    """For params that serve both floats and integers."""

    input_type: str

    @property
    def is_float(self) -> bool:
        return self.input_type == "float32"


class Accumulation(Primitive):
    """A primitive that makes one accumulator for each output value, then applies `output`."""

    output: OutputStage

    @abstractmethod
    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        """The accumulators, in the output's order and with its channels last: int64 or float."""

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, *scratch = outputs
        accumulators = self.accumulate(inputs, scratch)
        self.output.apply(accumulators, result.reshape(accumulators.shape))

    def accumulators(self, inputs: Arrays) -> Array:
        """The accumulators as a new array."""
        return self.accumulate(inputs, [np.empty(spec.shape, spec.dtype) for spec in self.scratch])


def aligned_zeros(size: int) -> Array:
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size]


def _parts(held: Any) -> Iterable[tuple[object, object]]:
    """A tuple's items, or those fields of a dataclass that bear on the result."""
    if isinstance(held, tuple):
        return enumerate(held)
    return ((each.name, getattr(held, each.name)) for each in fields(held) if each.compare)


def _stages(held: object, path: str) -> Iterator[tuple[str, OutputStage]]:
    if isinstance(held, OutputStage):
        yield path[1:], held
    elif isinstance(held, Record | tuple):
        for name, part in _parts(held):
            yield from _stages(part, f"{path}.{name}")


def _leaves(held: object, path: str) -> Iterator[tuple[str, object]]:
    is_numbers = isinstance(held, tuple) and all(isinstance(part, int | float) for part in held)
    if is_dataclass(held) or (isinstance(held, tuple) and not is_numbers):
        for name, part in _parts(held):
            yield from _leaves(part, f"{path}.{name}")
    else:
        yield path[1:], held


def _array_bytes(parts: Iterable[object]) -> int:
    total = 0
    for part in parts:
        if isinstance(part, np.ndarray):
            total += part.nbytes
        elif isinstance(part, tuple) or hasattr(part, "__dataclass_fields__"):
            total += _array_bytes(part if isinstance(part, tuple) else vars(part).values())
    return total
