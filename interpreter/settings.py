"""The choices that a user makes when loading a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from motelite.interpreter.passes import Pass
from motelite.kernels.kernel import Kernel
from motelite.kernels.registry import find_kernel
from motelite.kernels.runtimes import Arithmetic, arithmetic_named
from motelite.schema.errors import InputError
from motelite.schema.limits import DEFAULT_LIMITS, Limits

BACKENDS = ("auto", "numpy", "native")
UserKernels = Mapping[str, type[Kernel] | Kernel]


@dataclass(frozen=True)
class Settings:
    """The arguments of `motelite.load`, which explains them."""

    arithmetic: str | Arithmetic = "default"
    backend: str = "auto"
    threads: int = 1
    kernels: UserKernels = field(default_factory=dict)
    limits: Limits = DEFAULT_LIMITS
    expected_runs: int | None = None
    instruction_set: str | None = None
    preserve_all_tensors: bool = False
    passes: Sequence[Pass] | None = None  # These replace the usual ones.

    def __post_init__(self) -> None:
        arithmetic_named(self.arithmetic)
        check_threads(self.threads)
        if self.backend not in BACKENDS:
            raise InputError(f"backend {self.backend!r} is not one of {', '.join(BACKENDS)}")
        for name, kernel in self.kernels.items():
            if not issubclass(kernel if isinstance(kernel, type) else type(kernel), Kernel):
                raise InputError(f"kernels[{name!r}] must be a Kernel subclass, not {kernel!r}")

    def kernel_for(self, op_name: str) -> Kernel | None:
        kernel = self.kernels.get(op_name) or find_kernel(op_name)
        return kernel() if isinstance(kernel, type) else kernel


def check_threads(threads: object) -> None:
    if not isinstance(threads, int) or threads < 1:
        raise InputError(f"the number of threads must be an int of at least 1, not {threads!r}")
