"""A model as plain C99, with no interpreter: one more backend over the lowered tasks."""

from collections.abc import Iterable
from typing import NamedTuple

from motelite.backends.c.table import sources
from motelite.interpreter.network import Network, fresh, plan_of, plans_of
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.device.compiled.program import procedures_of
from motelite.interpreter.tools.device.compiled.source import SourceFile
from motelite.interpreter.tools.device.firmware.interface import interface_files
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.folders import write_folder
from motelite.schema.errors import InputError


class CompiledModel(NamedTuple):
    files: list[str]
    constant_bytes: int  # in flash, beside the code
    arena_bytes: int  # all of its RAM but the stack
    state_bytes: int  # the part of the arena that must last from one run to the next


def source_of(network: Network, name: str = "model") -> SourceFile:
    """Raises OpError with every op that has no C kernel."""
    c_text.check_name(name)
    if name.lower().partition("_")[0] == "mote":
        raise InputError(f"the name {name!r} starts as those of the kernels do; choose another")
    plain = fresh(network, backend="numpy")
    return SourceFile(procedures_of(plan_of(plain).graph, plans_of(plain)), name)


def compile_to_c(
    recording: Recording,
    folder: PathLike,
    *,
    name: str = "model",
    keep: Iterable[PathLike] = (),
    force: bool = False,
) -> CompiledModel:
    """The recording's run becomes the self-test. No file of `keep` is replaced."""
    source = source_of(recording.run.network, name)
    files = interface_files(recording.run, name, source.arena_bytes, graph=source.subgraph)
    files |= {f"{name}.c": source.text} | sources(source.headers)
    contents = {each: text.encode("ascii") for each, text in files.items()}
    write_folder(
        folder, contents, f"compile --name {name}", [*keep, recording.run.model.source], force
    )
    return CompiledModel(list(files), source.constant_bytes, source.arena_bytes, source.state_bytes)
