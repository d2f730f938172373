"""Compiles primitives to vector code. The routines and LLVM are imported only when needed."""

import functools
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from motelite.backends.llvm.driver import DRIVER
from motelite.backends.llvm.routine import Call, Compiled, Routine, Site
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.fused import FusedLayer, Storage
from motelite.kernels.common.params import Params
from motelite.schema.errors import InputError
from motelite.schema.tensor import TensorSpec


@functools.cache
def why_unavailable() -> str | None:
    """None if this process can compile and run machine code."""
    if importlib.util.find_spec("llvmlite") is None:
        return "llvmlite is not installed"
    try:
        from motelite.backends.llvm.compiler import may_execute
    except (ImportError, OSError) as error:
        return f"llvmlite cannot load ({' '.join(str(error).split())})"
    return None if may_execute() else "this system does not let a program make memory executable"


def host_target(name: str | None = None) -> Target:
    """The named instruction set, or else the best that this CPU has."""
    from motelite.backends.llvm.compiler import host_targets

    for target in host_targets():
        if name in (None, target.name):
            return target
    names = ", ".join(target.name for target in host_targets())
    raise InputError(f"instruction set {name!r} is not one that this CPU has: {names}")


def choose_routine(params: Params, site: Site) -> Routine[Any] | str:
    """The first routine that takes a primitive, or why there is none."""
    from motelite.backends.llvm import table

    lacking = f"no routine takes this {type(params).__name__}"
    return table.obstacle(params, site) or next(table.accepting(params, site), lacking)


@dataclass(frozen=True)
class NativeLayers:
    """Answers the passes that fuse layers."""

    target: Target

    def takes(
        self, layer: FusedLayer, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
    ) -> bool:
        # Asking the whole table would import every routine before it said no.
        from motelite.backends.llvm.routines.convolution import ROUTINES
        from motelite.backends.llvm.table import obstacle

        site = Site(inputs, outputs, self.target)
        return not obstacle(layer, site) and any(row.takes(layer, site) for row in ROUTINES)

    def reads_best(
        self, layer: FusedLayer, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
    ) -> Storage | None:
        from motelite.backends.llvm.routines.convolution import reads_best

        return reads_best(layer.layer, Site(inputs, outputs, self.target))


def compile_calls(calls: Sequence[Call], target: Target) -> Compiled:
    """The code of these calls, and that of the driver."""
    from motelite.backends.llvm.compiler import load

    own = tuple(dict.fromkeys(call.code for call in calls))
    loaded = (load(codes, target) for codes in (own, DRIVER) if codes)
    return {code: (at, owner) for addresses, owner in loaded for code, at in addresses.items()}
