"""Compiles Codes to machine code. It is the only module that imports llvmlite."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from motelite._fork import RELEASED_IN_CHILD
from motelite.backends.llvm import cache
from motelite.backends.llvm.ir import Function
from motelite.backends.llvm.routine import Code
from motelite.backends.llvm.targets import TARGETS, Target

# A fork waits for compiling, but the finalizer of an engine takes this lock at any time.
RELEASED_IN_CHILD.add(llvm.ffi.lib._lock._lock)


def may_execute() -> bool:
    """SELinux and systemd can forbid it, and LLVM would then crash at the first call."""
    try:
        llvm.check_jit_execution()
    except OSError:
        return False
    return True


@functools.cache
def host_targets() -> tuple[Target, ...]:
    """The targets that this CPU can run, best first."""
    triple = llvm.get_process_triple().replace("arm64", "aarch64")
    try:
        features = {name for name, present in llvm.get_host_cpu_features().items() if present}
    except RuntimeError:  # LLVM cannot tell on every OS.
        features = set()
    if triple.startswith("aarch64"):
        # LLVM lists few of an Arm CPU's features, or none. NumPy asks the OS for them.
        features |= {"neon", "dotprod"} if __cpu_features__.get("ASIMDDP") else {"neon"}
    return tuple(
        target
        for target in TARGETS
        if triple.startswith(target.architecture) and features.issuperset(target.features)
    )


def symbol(number: int) -> str:
    return f"motelite_{number}"


def module_text(codes: Sequence[Code], target: Target, tuning: str = "generic") -> str:
    functions = [Function(symbol(number)) for number in range(len(codes))]
    for code, function in zip(codes, functions, strict=True):
        code.emit(function, target)
    declarations = sorted(set().union(*(function.declarations for function in functions)))
    attributes = f'nounwind "tune-cpu"="{tuning}" "min-legal-vector-width"="{32 * target.lanes}"'
    bodies = (function.text() for function in functions)
    return "\n".join([*declarations, *bodies, f"attributes #0 = {{ {attributes} }}"])


def object_code(text: str, target: Target, triple: str) -> bytes:
    """No IR passes are run: the routines are written as they should execute."""
    machine = _machine(target, triple)
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = triple, str(machine.target_data)
    module.verify()
    return bytes(machine.emit_object(module))


@functools.lru_cache(maxsize=16)
def load(codes: tuple[Code, ...], target: Target) -> tuple[dict[Code, int], object]:
    """The functions' addresses in this process, and the object that keeps them there."""
    triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
    if os.name == "nt":  # The JIT's linker is only dependable on ELF objects.
        triple += "-elf"
    key = cache.key(codes, target, triple, cpu, llvm.llvm_version_info)
    compiled = cache.read(key)
    if compiled is None:
        compiled = object_code(module_text(codes, target, cpu), target, triple)
        cache.write(key, compiled)
    empty = llvm.parse_assembly(f'target triple = "{triple}"', llvm.create_context())
    # llvmlite's memory manager keeps code and constants within reach of 32-bit offsets.
    engine = llvm.create_mcjit_compiler(empty, _machine(target, triple), use_lmm=True)
    engine.add_object_file(llvm.ObjectFileRef.from_data(compiled))
    engine.finalize_object()
    addresses = {code: engine.get_function_address(symbol(n)) for n, code in enumerate(codes)}
    return addresses, engine


def _machine(target: Target, triple: str) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # Only the target's own features, so that the code which runs is the code that was tested.
    features = ",".join(f"+{feature}" for feature in target.features)
    return llvm.Target.from_triple(triple).create_target_machine(
        features=features, opt=2, reloc="pic", codemodel="small", jit=True
    )
