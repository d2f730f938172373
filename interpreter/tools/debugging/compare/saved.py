"""Layers that another run left on disk: a trace, a folder of dumps, or one dump or log."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from motelite.interpreter.network import (
    Network,
    entry_of,
    settings_of,
)
from motelite.interpreter.tools.debugging.compare.dump_names import LayerNames, assign_tensors
from motelite.interpreter.tools.debugging.compare.dump_values import (
    Listing,
    from_bytes,
    from_numbers,
)
from motelite.interpreter.tools.debugging.compare.glimpses import Checksum, Glimpse
from motelite.interpreter.tools.debugging.compare.log_lines import log_lines
from motelite.interpreter.tools.debugging.compare.log_sections import Section, sections
from motelite.interpreter.tools.debugging.recording import Recording, subgraph_of
from motelite.interpreter.tools.debugging.trace import HEADER_KEY, traced_tensors
from motelite.interpreter.tools.inputs.arrays import ArrayStream, open_npz
from motelite.interpreter.tools.inputs.files import open_file, read_bytes, read_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.values import fits
from motelite.schema.errors import InputError, located
from motelite.schema.limits import Limits
from motelite.schema.model import Subgraph
from motelite.schema.tensor import Array, TensorSpec

_RAW = (".bin", ".raw", ".dat")
_BASES = {".hex": 16, ".mem": 16, ".dec": 10}
_BINARY = (".npy", *_RAW)
_ENDINGS = (*_BINARY, *_BASES, ".txt", ".csv", ".tsv", ".log", ".out")
_Content = Array | bytes | Section


@dataclass(frozen=True, eq=False)
class SavedLayers:
    """What the files hold, by tensor. Only a run can tell every tensor's shape."""

    network: Network
    labels: Mapping[int, str]
    contents: Mapping[int, _Content]
    skipped: Sequence[str] = ()  # files that are of no input and no op's output
    bases: Mapping[int, int | None] = field(default_factory=dict)  # as the files' endings state

    def inputs(self) -> list[Array] | None:
        """The other side's own inputs, if it saved them all."""
        entry = entry_of(self.network)
        if not self.contents.keys() >= set(entry.input_tensors):
            return None
        specs = {}
        for tensor, spec in zip(entry.input_tensors, entry.inputs, strict=True):
            shape = getattr(self.contents[tensor], "shape", spec.shape)
            specs[tensor] = spec.with_shape(shape) if fits(spec, shape) else spec
        shown = self._shown(specs, is_to_run=True)
        given = [shown[tensor] for tensor in entry.input_tensors]
        arrays = [each for each in given if isinstance(each, np.ndarray)]
        return arrays if len(arrays) == len(given) else None

    def values(self, ours: Recording) -> dict[int, Array | Glimpse]:
        """By tensor, in the types and shapes of our own run."""
        return self._shown({tensor: each.spec for tensor, each in ours.activations.items()})

    def _shown(
        self, specs: Mapping[int, TensorSpec], is_to_run: bool = False
    ) -> dict[int, Array | Glimpse]:
        declared = subgraph_of(self.network).tensors
        picked: dict[int, Array | bytes | Listing | Checksum] = {}
        for tensor, content in self.contents.items():
            # One that is not asked for may still show in which base the board prints.
            with located(self.labels[tensor]) if tensor in specs else suppress(InputError):
                spec = specs.get(tensor, declared[tensor])
                picked[tensor] = content.content(spec) if isinstance(content, Section) else content
        evident = (
            each.evident_base(declared[tensor])
            for tensor, each in picked.items()
            if isinstance(each, Listing) and not (each.is_prefixed or each.is_memory)
        )
        bases = {base for base in evident if base}
        shown: dict[int, Array | Glimpse] = {}
        for tensor in sorted(specs.keys() & picked.keys()):
            each, spec, base = picked[tensor], specs[tensor], self.bases.get(tensor)
            with located(self.labels[tensor]):
                if isinstance(each, Listing):
                    is_stored = bool(base) or (is_to_run and spec.dtype.kind == "f")
                    shown[tensor] = each.values(spec, base or each.base(spec, bases), is_stored)
                elif isinstance(each, bytes):
                    shown[tensor] = from_bytes(each, spec)
                else:
                    shown[tensor] = each if isinstance(each, Checksum) else from_numbers(each, spec)
        return shown


def holds_layers(path: PathLike) -> bool:
    """Whether `read_saved` is the reader for it."""
    return Path(path).is_dir() or Path(path).suffix.lower() in (".npz", *_ENDINGS)


def read_saved(path: PathLike, network: Network) -> SavedLayers:
    """Open what docs/formats.md describes: a trace, or dumps in a folder or an .npz file."""
    place = Path(path)
    saved = _read_npz(place, network) if place.suffix.lower() == ".npz" else _read(place, network)
    if not saved.contents:
        raise InputError(
            f"{path}: nothing here is named after a layer of the model; "
            "use names like op3.txt, t17.bin, output.hex or the tensor's own, "
            "or headings like `tensor 17:` or `op3:` in a log"
        )
    return saved


def _read(place: Path, network: Network) -> SavedLayers:
    listed = sorted(place.iterdir()) if place.is_dir() else [place]
    files = {file.name: file for file in listed if not file.name.startswith(".")}
    stems = {
        name: file.stem
        for name, file in files.items()
        if file.suffix.lower() in ("", *_ENDINGS) and not file.is_dir()
    }
    graph, limits = subgraph_of(network), settings_of(network).limits
    with located(place):
        names = assign_tensors(stems, graph)
    # With no file named after a layer, any text may be a log of several.
    logs = [name for name in stems if files[name].suffix.lower() not in _BINARY]
    tensors = {name: tensor for tensor, name in names.items()} or dict.fromkeys(logs)
    labels: dict[int, str] = {}
    contents: dict[int, _Content] = {}
    bases, skipped = {}, set(files)
    for name, named in tensors.items():
        file = files[name]
        with located(file):
            held = _read_dump(file, named, graph, limits)
        for tensor, content in held.items():
            if tensor in labels:
                raise InputError(f"{labels[tensor]} and {file} both give tensor {tensor}")
            labels[tensor] = str(file) if list(held) == [named] else f"{file}: tensor {tensor}"
            contents[tensor], bases[tensor] = content, _BASES.get(file.suffix.lower())
            skipped.discard(name)
    return SavedLayers(network, labels, contents, sorted(skipped), bases)


def _read_dump(
    file: Path, named: int | None, graph: Subgraph, limits: Limits
) -> Mapping[int, _Content]:
    """`named` is the tensor that the file's own name stands for."""
    if named is not None and file.suffix.lower() == ".npy":
        with open_file(file) as stream:
            return {named: ArrayStream(stream, limits).read()}
    if named is not None and file.suffix.lower() in _RAW:
        return {named: read_bytes(file, limits)}
    text = read_text(file, limits)
    if named is not None and "\0" in text and len(text) <= graph.tensors[named].nbytes:
        raise InputError("it is not text; name raw bytes .bin")
    lines = list(log_lines(text))
    try:
        headed = sections(lines, LayerNames(graph))
    except InputError:  # a title that fits several tensors, of which the file's name picks one
        if named is None:
            raise
        headed = {}
    # A lone heading may count layers in its own way, and "node 3: 5" may be one of the values.
    is_session = len(headed) > 1 and not all(each.is_one_number for each in headed.values())
    is_just_output = len(headed) == 1 and file.stem.lower() in ("out", "output")
    if named is None or is_session or is_just_output:
        return headed
    return {named: Section([lines])}


def _read_npz(file: Path, network: Network) -> SavedLayers:
    graph = subgraph_of(network)
    with located(file), open_npz(file, settings_of(network).limits) as archive:
        if HEADER_KEY in archive.names:
            keys, skipped = traced_tensors(str(archive.array(HEADER_KEY).read()), graph), set()
        else:
            keys = assign_tensors({name: name for name in archive.names}, graph)
            skipped = set(archive.names) - set(keys.values())
        contents = {tensor: archive.array(key).read() for tensor, key in keys.items()}
    labels = {tensor: f"{file}: array {key!r}" for tensor, key in keys.items()}
    return SavedLayers(network, labels, contents, sorted(skipped))
