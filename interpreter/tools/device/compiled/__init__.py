"""A model as plain C99, with no interpreter: it calls the kernels of backends/c."""

from collections.abc import Iterable
from typing import NamedTuple

from motelite.backends.c.headers import with_includes
from motelite.interpreter.network import Network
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
    constant_bytes: int  # These go in flash, with the code.
    arena_bytes: int  # This is all of its RAM but the stack.
    state_bytes: int  # This part of the arena persists from one run to the next.


def source_of(network: Network, name: str = "model") -> SourceFile:
    """Raises OpError with every op that has no C kernel."""
    c_text.check_name(name)
    if name.lower().partition("_")[0] == "mote":
        raise InputError(f"the name {name!r} would clash with the kernels, mote_*; choose another")
    network = network.fresh(backend="numpy")
    return SourceFile(procedures_of(network.plan.graph, network.plans), name)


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
    files |= {f"{name}.c": source.text} | with_includes(source.headers)
    contents = {each: text.encode("ascii") for each, text in files.items()}
    write_folder(
        folder, contents, f"compile --name {name}", [*keep, recording.run.model.source], force
    )
    return CompiledModel(list(files), source.constant_bytes, source.arena_bytes, source.state_bytes)
