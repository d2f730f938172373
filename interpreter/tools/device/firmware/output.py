"""The folder that `compile` or `firmware` writes: plain files, or a package for a build system."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import motelite
from motelite.interpreter.tools.debugging.recording import Run
from motelite.interpreter.tools.device.firmware.interface import header_of, ports_of
from motelite.interpreter.tools.device.firmware.packages import packaged
from motelite.interpreter.tools.device.firmware.self_test import self_test
from motelite.interpreter.tools.inputs.labels import embedded_labels
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.folders import write_folder
from motelite.schema.errors import located
from motelite.schema.model import Subgraph


@dataclass(frozen=True)
class Output:
    run: Run  # It becomes the self-test.
    folder: PathLike
    name: str
    package: str | None
    labels: Sequence[str] | None  # These are the first output's, in place of the model's own.
    keep: Iterable[PathLike]
    force: bool

    def interface(
        self, graph: Subgraph, arena: Iterable[str], by_rows: str = "", cxx: str = ""
    ) -> dict[str, str]:
        """NAME.h and NAME_test.c. `graph` has the tensors' shapes on the device."""
        c_text.check_name(name := self.name)
        ports, labels = ports_of(graph), {}
        for port in (each for each in ports if each.role == "output" and each.spec.rank):
            own = embedded_labels(self.run.network, port.position, port.spec.shape[-1])
            labels[port.label] = (self.labels if port.position == 0 else None) or own or ()
        with located(self.run.model.source):
            header = header_of(ports, name, arena, labels, by_rows, cxx)
            test = self_test(self.run, name, graph, bool(by_rows))
        return {f"{name}.h": header, f"{name}_test.c": test}

    def write(self, files: Mapping[str, str], command: str) -> list[str]:
        model, contents = self.run.model, {}
        maker = f"Written by motelite {motelite.__version__}, under the MIT licence"
        origin = (
            f"From {c_text.quoted(Path(model.source).name)}, CRC-32 {zlib.crc32(model.content):08x}"
            f", whose licence covers its weights. Its arithmetic is {self.run.arithmetic}"
        )
        for path, text in packaged(files, self.name, self.package).items():
            is_c = path.endswith((".h", ".c", ".cc", ".cpp", ".ino"))
            # Several models may share the kernels' headers, so those name none.
            lines = (maker,) if Path(path).name.startswith("mote_") else (maker, origin)
            stamp = "".join(f"/* {line}. */\n" if is_c else f"# {line}.\n" for line in lines)
            contents[path] = (stamp + text).encode("ascii")
        keep = [*self.keep, model.source]
        write_folder(self.folder, contents, f"{command} --name {self.name}", keep, self.force)
        return list(contents)
