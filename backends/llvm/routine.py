"""What a routine makes of an op's Params: calls of generated functions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Function
from motelite.backends.llvm.targets import Target
from motelite.backends.slot import Slot as Slot
from motelite.kernels.common.params import Params, aligned_zeros
from motelite.schema.tensor import Array, Shape, TensorSpec

MAX_CALLS = 4096  # If an op has more, binding them costs more than NumPy does.
MAX_ELEMENTS = 2**27  # Tables of offsets are 32-bit, and must stay small beside the tensors.
Lowered = TypeVar("Lowered", bound=Params)


class Code(ABC):
    """A function to generate. Subclasses are frozen dataclasses of numbers and names.

    It holds no weights and no addresses, so equal layers share it, and its repr keys the cache.
    """

    @abstractmethod
    def emit(self, function: Function, target: Target) -> None:
        """Emit the work for the tiles from `function.start` to `function.stop`."""


OUTPUT = Slot("output")
# One byte. Code that meets a bad index or divisor passes over it, stores 1 here, and leaves all
# state as it was. NumPy then runs the task again, and says what is wrong.
STATUS = Slot("status")
Argument = Slot | Array


class Call(NamedTuple):
    """Any split of range(tiles) into windows, in any order or at once, gives the same result."""

    code: Code
    arguments: Sequence[Argument]
    tiles: int
    cycles: int  # This rough cost decides whether threads would repay.


# Each function's address in this process, and the object that keeps it there.
Compiled = Mapping[Code, tuple[int, object]]


@dataclass
class Site:
    """What a routine is told about its op. It asks here for scratch memory."""

    inputs: Sequence[TensorSpec]
    outputs: Sequence[TensorSpec]
    target: Target
    scratch_bytes: list[int] = field(default_factory=list)

    @property
    def input_slots(self) -> list[Slot]:
        return [Slot("input", position) for position in range(len(self.inputs))]

    @property
    def output_slots(self) -> list[Slot]:
        return [Slot("output", position) for position in range(len(self.outputs))]

    def scratch(self, elements: int, dtype: str) -> Slot:
        self.scratch_bytes.append(elements * np.dtype(dtype).itemsize)
        return Slot("scratch", len(self.scratch_bytes) - 1)


@frozen()
class Routine(Generic[Lowered]):
    """A row of the table: one way to run one kind of Params."""

    name: str
    params: type[Lowered]
    calls: Callable[[Lowered, Site], list[Call]]
    accepts: Callable[[Lowered, Site], bool] = lambda params, site: True

    def takes(self, params: Params, site: Site) -> bool:
        """It never takes a subclass of its Params, which may compute something else."""
        return type(params) is self.params and self.accepts(params, site)


def aligned_array(shape: Shape, dtype: str) -> Array:
    return aligned_zeros(math.prod(shape) * np.dtype(dtype).itemsize).view(dtype).reshape(shape)


def packed(values: Array, dtype: str) -> Array:
    """A constant for native code: contiguous, of this type, and starting on a cache line."""
    array = aligned_array(values.shape, dtype)
    array[...] = values
    return array
