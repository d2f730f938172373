"""Builds a compiled model for a core, and counts its instructions in qemu."""

import shutil
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.compiled import compile_to_c
from motelite.interpreter.tools.writing import c_text
from motelite.schema.errors import InputError, MissingExtraError, OpError

_HARD_FLOAT = "-mthumb -mfpu=auto -mfloat-abi=hard"
# The C is the same for every core: the compiler's macros choose its innermost loops.
FLAGS = {
    "cortex-m0plus": "-O2 -mcpu=cortex-m0plus -mthumb",
    **{f"cortex-m{n}": f"-O2 -mcpu=cortex-m{n} {_HARD_FLOAT}" for n in (4, 7, 33, 55)},
    "esp32-c3": "-O2 -march=rv32imc -mabi=ilp32",
}
_RUNS_WITH_STATE, _TIMEOUT = 8, 600


class _Toolchain(NamedTuple):
    prefix: str
    link: str
    emulator: str
    packages: str


# A Cortex-M55 runs the code of every older Cortex-M.
_ARM = _Toolchain(
    "arm-none-eabi",
    "--specs=nano.specs -Wl,-estart,-Ttext=0x60000000,--section-start=.vectors=0",
    "qemu-system-arm -M mps3-an547 -icount shift=6",
    "gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm",
)
_RISC_V = _Toolchain(
    "riscv64-unknown-elf",
    "--specs=picolibc.specs -Tlink.ld",
    "qemu-system-riscv32 -M virt -bios none -icount shift=0",
    "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf qemu-system-misc",
)
_RISC_V_LINK = "SECTIONS { . = 0x80000000; .text : { KEEP(*(.vectors)) *(.text*) } }"
_BARE = "-nodefaults -display none -nic none -chardev stdio,id=out -semihosting-config chardev=out"


class Count(NamedTuple):
    instructions: int  # For a model with state, this is the mean of its first runs.
    code_bytes: int
    constant_bytes: int
    arena_bytes: int
    stack_bytes: int
    ops: list[dict[str, int | str]]


def count_instructions(recording: Recording, target: str) -> Count:
    if target not in FLAGS:
        raise InputError(
            f"instructions can be counted for {', '.join(FLAGS)}, and not for {target}"
        )
    tools, run = _ARM if target.startswith("cortex") else _RISC_V, recording.run
    compiler = f"{tools.prefix}-gcc {FLAGS[target]} -ffunction-sections"
    if missing := [
        x for x in (compiler.split()[0], tools.emulator.split()[0]) if not shutil.which(x)
    ]:
        raise MissingExtraError(f"{missing[0]} is missing; on Debian, apt install {tools.packages}")
    graph, runs = run.network.subgraph, _RUNS_WITH_STATE if run.network.has_state else 1
    lines = ['#include "model.h"', f"enum {{ RUNS = {runs}, TENSORS = {len(graph.tensors)} }};"]
    lines += (c_text.constant_array(f"x{n}", array) for n, array in enumerate(run.arrays))
    copies = (f"memcpy(model_input{n}(a), x{n}, {x.nbytes});" for n, x in enumerate(run.arrays))
    lines.append(f"static void set_inputs(void *a) {{ {' '.join(copies)} }}")
    with tempfile.TemporaryDirectory() as folder:
        compiled = compile_to_c(recording, folder)
        Path(folder, "inputs.h").write_text("\n".join(lines))
        Path(folder, "link.ld").write_text(_RISC_V_LINK)
        Path(folder, "board.c").write_bytes(files(__package__).joinpath("board.c").read_bytes())
        _run(f"{compiler} {tools.link.split()[0]} -c model.c", folder)
        _run(f"{compiler} {tools.link} -nostartfiles board.c model.o -lm -o program", folder)
        sections = map(str.split, _run(f"{tools.prefix}-size -A model.o", folder).splitlines())
        code = sum(int(row[1]) for row in sections if row and row[0].startswith(".text"))
        printed = _run(f"{tools.emulator} {_BARE} -kernel program", folder)
    unit, total, stack, *spent = (int(word, 16) for word in printed.split())
    scale = 2**24 / unit / runs
    by_tensor = np.array(spent) * scale
    ops = [
        {"index": n, "name": op.name, "instructions": round(by_tensor[list(op.outputs)].sum())}
        for n, op in enumerate(graph.operators)
    ]
    return Count(
        round(total * scale), code, compiled.constant_bytes, compiled.arena_bytes, stack, ops
    )


def _run(command: str, folder: str) -> str:
    try:
        done = subprocess.run(
            command.split(), cwd=folder, input="", capture_output=True, text=True, timeout=_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise OpError(f"{command.split()[0]} did not finish in {_TIMEOUT} s") from None
    if done.returncode:
        raise OpError(f"{command.split()[0]} failed with {done.returncode}: {done.stderr[:500]}")
    return done.stdout
