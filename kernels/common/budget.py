"""Counts work and memory against the limits. Kernels only declare their costs (cost.py)."""

from array import array
from collections.abc import Sequence

from motelite.kernels.common.cost import LOOP_COST, STEP_COST, work_on
from motelite.kernels.kernel import Kernel
from motelite.schema.limits import Limits
from motelite.schema.model import Model
from motelite.schema.tensor import TensorSpec

_MAX_COUNTED = 2**62
_BYTES_FOR_COPIES = 128 << 20  # Any model may spend this on copies of its weights.
_WORK_IN_SLICE = 2 * 10**9  # A native loop returns this often, so that Ctrl-C works.


class Budget:
    """What one activity, such as "loading" or "this run", has used so far."""

    def __init__(self, limits: Limits, activity: str = "loading") -> None:
        self.limits, self._activity = limits, activity
        totals = (limits.work, limits.while_iterations, _WORK_IN_SLICE)
        self._allowed = array("q", (min(each, _MAX_COUNTED) for each in totals))
        self.left = self._allowed[:]  # Native code counts these down too.
        self.bytes = self._operators = 0

    def restart(self) -> None:
        self.left[:] = self._allowed
        self.bytes = self._operators = 0

    def spend(self, work: int = 0, iterations: int = 0) -> None:
        work_left, iterations_left = self.left[0] - work, self.left[1] - iterations
        if work_left < 0 or iterations_left < 0:
            check, (max_work, max_iterations, _) = self.limits.check, self._allowed
            check("while_iterations", max_iterations - iterations_left, "the count of iterations")
            check("work", max_work - work_left, f"the work of {self._activity}")
        self.left[0], self.left[1] = work_left, iterations_left

    def settle(self) -> None:
        """Machine code has taken a count below zero: refuse, or give it another slice."""
        self.spend()
        self.left[2] = _WORK_IN_SLICE

    def reserve(self, size: int) -> None:
        self.bytes += size
        self.limits.check("tensor_bytes", self.bytes, "the memory for all tensors, in bytes,")

    def count_operators(self, count: int) -> None:
        self._operators += count
        self.limits.check("operators", self._operators, "the number of ops to plan")


def work_of(kernel: Kernel, operands: Sequence[TensorSpec]) -> int:
    """What one execution counts towards `Limits.work`, given its inputs and outputs."""
    kept = [*kernel.all_scratch, *(state.spec for state in kernel.state)]
    own = (kernel.lowered or kernel).work
    return STEP_COST + own + work_on(operands) + LOOP_COST * sum(spec.size for spec in kept)


def copy_allowance(model: Model) -> float:
    """The bytes for each weight that a backend may spend on a copy that is quicker to read.

    A small model can afford any. A large one must stay under three times its file's size.
    """
    values, unpacked = model.constant_totals
    return max(_BYTES_FOR_COPIES, 2.5 * len(model.content) - unpacked) / max(values, 1)


def kept_bytes(kernel: Kernel, operands: Sequence[TensorSpec], allowance: float) -> int:
    """Roughly the memory that a configured kernel keeps: tables, and copies of constants."""
    params = kernel.lowered
    narrowest = 4 if params and params.macs and allowance >= 4 else 1  # Weights become floats.
    constants = (spec for spec in operands if spec.value is not None)
    copies = sum(spec.size * max(spec.dtype.itemsize, narrowest) for spec in constants)
    tables = sum(getattr(held, "nbytes", 0) for held in vars(kernel).values())
    return max(copies, tables + (params.kept_bytes if params else 0))
