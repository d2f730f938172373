"""The routines in order. The first that takes a primitive runs it; if none does, NumPy does."""

from collections.abc import Iterator
from typing import Any

from motelite._lazy import load_module
from motelite.backends.llvm.routine import MOST_ELEMENTS, Routine, Site
from motelite.backends.llvm.routines.finish import can_finish
from motelite.kernels.common.copy import Copy
from motelite.kernels.common.params import Params

# Each lists its rows in ROUTINES. Commonest first, as a module is imported only when reached.
MODULES = (
    *("convolution", "pooling", "softmax", "moves", "elementwise", "byte_table"),
    *("matmul", "transpose_convolution", "hybrid", "lstm", "svdf", "bilinear"),
    *("table_softmax", "vectors", "float_recurrence"),
    *("functions", "indexed", "ranking", "reductions", "normalizations", "boxes"),
    *("signal.spectrum", "signal.fourier", "signal.channels", "signal.streams"),
)


def routines() -> Iterator[Routine[Any]]:
    for module in MODULES:
        yield from load_module(f"motelite.backends.llvm.routines.{module}").ROUTINES


def obstacle(params: Params, site: Site) -> str | None:
    """What keeps a primitive from every routine."""
    sizes = [spec.size for spec in (*site.inputs, *site.outputs) if not spec.is_absent]
    if max(sizes, default=0) > MOST_ELEMENTS:
        return "a tensor is too large for native offsets"
    if 0 in sizes and not isinstance(params, Copy):
        return "a tensor is empty"
    if not all(map(can_finish, params.stages().values())):
        return "no routine has its rounding rule"
    return None


def accepting(params: Params, site: Site) -> Iterator[Routine[Any]]:
    """The routines that can run a primitive, best first."""
    return (routine for routine in routines() if routine.takes(params, site))
