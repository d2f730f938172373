"""Builds many compiled models into one program, and runs it on the host or on an emulated core."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import motelite
from motelite.backends.c.headers import with_includes
from motelite.interpreter.tools.device.compiled import ROW_OBSERVER, source_of
from motelite.interpreter.tools.device.firmware.interface import header_of, ports_of

BOARD = Path(__file__).parents[3] / "benchmarks" / "board"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wvla", "-Werror")
_BARE = (
    *("--specs=nano.specs", "-nostartfiles"),
    *(f"-T{BOARD / 'memory.ld'}", f"-I{BOARD}", BOARD / "start.c"),
)
_EMULATOR = (
    *("qemu-system-arm", "-display", "none", "-nodefaults", "-nic", "none", "-icount", "shift=0"),
    *("-chardev", "stdio,id=out", "-semihosting-config", "enable=on,chardev=out"),
)


@cache
def _builds_an_empty_program(compiler):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.c").write_text("int main(void) { return 0; }\n")
        try:
            checked(*compiler, "empty.c", "-o", "empty", folder=folder)
            checked(Path(folder, "empty"), folder=folder)
        except (OSError, AssertionError):
            return False
    return True


def require_toolchain(compiler):
    """Skips the test where the compiler is missing, or its sanitizers do not link or start."""
    if not _builds_an_empty_program(compiler):
        pytest.skip(f"cannot build and run a program with {' '.join(compiler)}")


@dataclass(frozen=True)
class Machine:
    compiler: tuple
    board: str = ""

    def run(self, folder, *files):
        """What the program prints."""
        for tool in (self.compiler[0], _EMULATOR[0]) if self.board else ():
            if not shutil.which(tool):
                pytest.skip(f"needs {tool}")
        if not self.board:
            require_toolchain(self.compiler)
        checked(*self.compiler, *STRICT, *files, "-lm", "-o", "program", folder=folder)
        start = (*_EMULATOR, "-M", self.board, "-kernel") if self.board else ()
        return checked(*start, "./program", folder=folder)


def _core(name, board, floats="hard"):
    flags = "-mfpu=auto", f"-mfloat-abi={floats}"
    return Machine(("arm-none-eabi-gcc", "-std=c99", "-O2", f"-mcpu={name}", *_BARE, *flags), board)


SANITIZED = Machine(
    ("gcc", "-std=c99", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover")
)
MACHINES = {
    "sanitized": SANITIZED,
    "clang-c++": Machine(("clang++", "-xc++", "-std=c++11", "-O1", "-funsigned-char")),
    "cortex-m4": _core("cortex-m4", "mps2-an386"),
    "cortex-m55": _core("cortex-m55", "mps3-an547"),
    "cortex-m0plus": _core("cortex-m0plus", "mps2-an386", "soft"),
}


def checked(*command, folder):
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-300:] + done.stderr[:3000]
    return done.stdout


class Batch:
    """Models with their feeds. All go into one file, so that a compiler reads each kernel once."""

    def __init__(self):
        self._files, self._runs, self._outputs = {}, [], {}

    def add(self, key, model, feeds, arithmetic="tflm", whole_layers=False, **settings):
        """Raises OpError or InputError if the model is refused."""
        network, name = motelite.load(model, arithmetic, backend="numpy"), f"m{len(self._runs)}"
        source = source_of(network.fresh(**settings), name, whole_layers)
        self._files[f"{name}.h"] = header_of(
            ports_of(source.subgraph), name, [], more=ROW_OBSERVER.format(name=name)
        )
        self._files |= with_includes(source.headers) | {f"{name}.c": source.text}
        shown = [port.spec for port in ports_of(source.subgraph) if port.role == "output"]
        lines = [f'#include "{name}.c"', f"static void run_{name}(void) {{"]
        lines += [f"void *arena = junk({source.arena_bytes});", f"{name}_reset(arena);"]
        for feed in feeds:
            for n, array in enumerate(feed):
                values = (
                    f"static const uint8_t x[] = {{{str(list(array.tobytes()) or [0])[1:-1]}}};"
                )
                lines.append(f"{{ {values} memcpy({name}_input{n}(arena), x, {array.nbytes}); }}")
            lines.append(f"show_status({name}_invoke(arena));")
            lines += (f"show({name}_output{n}(arena), {s.nbytes});" for n, s in enumerate(shown))
        self._runs.append((name, "\n".join([*lines, "release(arena);", "}"])))
        self._outputs[key] = len(feeds), shown

    def run(self, machine, folder):
        """By key, for each feed: the outputs, or the number of the error."""
        calls = "".join(f"run_{name}();" for name, _ in self._runs)
        runs = "\n".join(text for _, text in self._runs)
        main = f'#include "driver.h"\n{runs}\nint board_main(void) {{ {calls} return 0; }}\n'
        shutil.copy(Path(__file__).with_name("driver.h"), folder)
        for name, text in (self._files | {"main.c": main}).items():
            (folder / name).write_text(text)
        lines = (bytes.fromhex(line) for line in machine.run(folder, "main.c").splitlines())

        def result(specs):
            (status,) = next(lines)
            arrays = [np.frombuffer(next(lines), spec.dtype).reshape(spec.shape) for spec in specs]
            return status or arrays

        return {
            key: [result(specs) for _ in range(count)]
            for key, (count, specs) in self._outputs.items()
        }
