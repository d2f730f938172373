"""The contract for ops that decide which other ops run."""

from abc import abstractmethod
from typing import Protocol

from motelite.kernels.common.params import Arrays
from motelite.kernels.kernel import Kernel


class Caller(Protocol):
    def call(self, subgraph: int, inputs: Arrays, counted: bool = True) -> Arrays:
        """Run a subgraph and return new arrays. Counted calls are held to the iteration limit."""


class ControlKernel(Kernel):
    """A kernel that returns its outputs, since only a run may tell their shapes."""

    shapes_known = True  # False if the shapes that `configure` returned are only a guess

    @abstractmethod
    def run(self, inputs: Arrays, state: Arrays, caller: Caller) -> Arrays: ...
