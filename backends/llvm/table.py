"""The routines in order. The first that takes an op runs it. If none does, NumPy does."""

from collections.abc import Iterator
from typing import Any

from motelite._lazy import load_module
from motelite.backends.llvm.routine import MAX_ELEMENTS, Routine, Site
from motelite.backends.llvm.routines.epilogue import has_epilogue
from motelite.kernels.common.copy import Copy
from motelite.kernels.common.params import Params

# Each module lists its routines in ROUTINES. The commonest come first, as imports are lazy.
MODULES = (
    *("convolution", "pool", "softmax", "copy", "elementwise", "lookup", "functions", "matmul"),
    *("transpose_conv", "hybrid", "lstm", "svdf", "resize_bilinear", "gather", "reduce"),
    *("signal.spectrum", "signal.fft", "signal.channels", "signal.streams"),
)


def routines() -> Iterator[Routine[Any]]:
    for module in MODULES:
        yield from load_module(f"motelite.backends.llvm.routines.{module}").ROUTINES


def unsupported_reason(params: Params, site: Site) -> str | None:
    """Why no routine can run these params, if there is such a reason."""
    sizes = [spec.size for spec in (*site.inputs, *site.outputs) if not spec.is_absent]
    if max(sizes, default=0) > MAX_ELEMENTS:
        return "a tensor is too large for native offsets"
    if 0 in sizes and not isinstance(params, Copy):
        return "a tensor is empty"
    if not all(map(has_epilogue, params.stages().values())):
        return "no routine has its rounding rule"
    return None


def accepting(params: Params, site: Site) -> Iterator[Routine[Any]]:
    """The routines that can run these params, best first."""
    return (routine for routine in routines() if routine.takes(params, site))
