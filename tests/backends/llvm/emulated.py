"""Machines for `guarded.problems` that run code which this CPU may lack, with server/serve.c."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest

from motelite.backends.llvm import compiler
from tests.backends.llvm.guarded import StrayAccessError

_SERVER = Path(__file__).with_name("server")


def assembly(codes, target, triple, tuning="generic"):
    module = llvm.parse_assembly(compiler.module_text(codes, target, tuning))
    module.triple = triple
    return compiler._machine(target, triple).emit_assembly(module)


class Emulated:
    """A subclass writes the code, starts `_process` with a pipe of `_replies`, and sends to it."""

    def __init__(self, codes, target):
        self.numbers = {code: number for number, code in enumerate(codes)}
        self._target = target
        self._temporary = tempfile.TemporaryDirectory()
        self._folder = folder = Path(self._temporary.name)
        symbols = ", ".join(map(compiler.symbol, range(len(codes))))
        (folder / "functions.h").write_text(
            "typedef void Function(char **, int64_t, int64_t);\n"
            f"Function {symbols}, *const functions[] = {{{symbols}}};\n"
        )
        link = [f"{self.triple}-gcc", "-static", "-I.", _SERVER / "serve.c", *self.link_arguments]
        subprocess.run([*link, self._write(codes), "-o", "server"], cwd=folder, check=True)
        self._start()

    def _stop(self):
        self._process.communicate()
        self._replies.close()
        return self._process.returncode

    def close(self):
        self._stop()
        self._temporary.cleanup()

    def execute(self, memory, launches, pointers=(), functions=()):
        """`pointers` and `functions` are where the memory has offsets, and numbers of codes."""
        request = [len(pointers), *pointers, len(functions), *functions]
        request += [len(memory.forbidden), *memory.forbidden, len(launches)]
        for code, start, stop, offsets in launches:
            request += [self.numbers[code], start, stop, len(offsets), *offsets]
        parts = (np.int64(len(memory.bytes)), memory.bytes, np.array(request, np.int64))
        self._send(b"".join(part.tobytes() for part in parts))
        self._process.stdin.flush()
        if self._replies.readinto(memory.bytes) < len(memory.bytes):
            status = self._stop()
            self._start()
            raise StrayAccessError(f"the emulator ended with status {status}")


class Qemu(Emulated):
    """AArch64, as a Linux process."""

    program, triple = "qemu-aarch64", "aarch64-linux-gnu"
    link_arguments = (_SERVER / "linux.c",)

    def _write(self, codes):
        text, path = compiler.module_text(codes, self._target), self._folder / "code.o"
        path.write_bytes(compiler.object_code(text, self._target, self.triple))
        return path

    def _start(self):
        # Without the dot product, so that its use would be an illegal instruction.
        cpu = "neoverse-n1" if "dotprod" in self._target.features else "cortex-a53"
        self._process = subprocess.Popen(
            [self.program, "-cpu", cpu, "server"],
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._replies = self._process.stdout

    def _send(self, request):
        self._process.stdin.write(request)


class Bochs(Emulated):
    """AVX-512 and VNNI, which QEMU lacks, on a bare PC that is driven through Bochs's debugger."""

    program, triple = "bochs", "x86_64-linux-gnu"
    tuning = "skylake-avx512"
    link_arguments = (
        *("-O1", "-fpie", "-ffreestanding", "-fno-stack-protector", "-nostdlib"),
        *("-Wl,--build-id=none", "-T", _SERVER / "rom.ld"),
        *(_SERVER / "boot.S", _SERVER / "bare_pc.c"),
    )
    _DISK_BYTES = 32 * 2**20  # as in bochsrc

    def _write(self, codes):
        path = self._folder / "code.s"
        text = assembly(codes, self._target, self.triple, self.tuning)
        # Bochs 2.7 scales the one-byte offset of these EVEX instructions wrongly, and so uses
        # another address. Their long encoding has a four-byte offset, which is not scaled.
        text = re.sub(r"\b(vpextrw|vpinsrb)\b", r"{disp32} \1", text)
        # It reads 16 bytes for this broadcast of 8, and so meets the guards.
        text = re.sub(r"vmovddup(\s+\S*\), %xmm)", r"vpbroadcastq\1", text)
        # It has no AVX-VNNI either. Unmarked, the same instructions take their AVX-512 encoding.
        path.write_text(text.replace("{vex}", ""))
        return path

    def _start(self):
        # Without VNNI if the row has none, so that its use would be an illegal instruction.
        cpu = "corei7_icelake_u" if self._target.byte_dot else "corei7_skylake_x"
        with (self._folder / "disk").open("wb") as disk:
            disk.truncate(self._DISK_BYTES)
        reading, self._writing = os.pipe()
        self._process = subprocess.Popen(
            [self.program, "-q", "-unlock", "-f", _SERVER / "bochsrc"],
            cwd=self._folder,
            env={**os.environ, "CPU": cpu, "TERM": "dumb"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[self._writing],
        )
        os.close(self._writing)
        self._replies = os.fdopen(reading, "rb")

    def _send(self, request):
        with (self._folder / "disk").open("r+b") as disk:
            disk.write(request)
        commands = f'continue\nwritemem "/dev/fd/{self._writing}" rsi rcx\n'
        self._process.stdin.write(commands.encode())


def machine_for(target):
    """The emulator of a target. Skips the test if it is not installed."""
    machine = {"aarch64": Qemu, "x86_64": Bochs}[target.architecture]
    for program in (machine.program, f"{machine.triple}-gcc"):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    return machine
