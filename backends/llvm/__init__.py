"""Compiles ops to vector code. The routines and LLVM are imported only when needed."""

import functools
import importlib.util
from collections.abc import Sequence
from typing import Any

from motelite.backends.llvm.driver import DRIVER
from motelite.backends.llvm.routine import Call, Compiled, Routine, Site
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.params import Params
from motelite.schema.errors import InputError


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
    """The first routine that takes these params, or why there is none."""
    from motelite.backends.llvm import table

    lacking = f"no routine takes this {type(params).__name__}"
    return table.unsupported_reason(params, site) or next(table.accepting(params, site), lacking)


def compile_calls(calls: Sequence[Call], target: Target) -> Compiled:
    """The code of these calls, and that of the driver."""
    from motelite.backends.llvm.compiler import load

    own = tuple(dict.fromkeys(call.code for call in calls))
    loaded = (load(codes, target) for codes in (own, DRIVER) if codes)
    return {code: (at, owner) for addresses, owner in loaded for code, at in addresses.items()}
