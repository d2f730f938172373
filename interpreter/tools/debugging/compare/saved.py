"""Layers that another run left on disk: a trace, a folder of dumps, or a single dump."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from motelite.interpreter.network import (
    Network,
    entry_of,
    settings_of,
)
from motelite.interpreter.tools.debugging.compare.dump_names import assign_tensors
from motelite.interpreter.tools.debugging.compare.dump_values import (
    Listing,
    from_bytes,
    from_numbers,
)
from motelite.interpreter.tools.debugging.recording import Recording, subgraph_of
from motelite.interpreter.tools.debugging.trace import HEADER_KEY, traced_tensors
from motelite.interpreter.tools.inputs.arrays import ArrayStream, open_npz
from motelite.interpreter.tools.inputs.files import naming, open_file, read_bytes
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.values import fits
from motelite.schema.errors import InputError
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array, TensorSpec

_RAW = (".bin", ".raw", ".dat")
_BASES = {".hex": 16, ".mem": 16, ".dec": 10}
_ENDINGS = (".npy", *_RAW, *_BASES, ".txt", ".csv", ".tsv", ".log", ".out")
_Content = Array | bytes | Listing


@dataclass(frozen=True, eq=False)
class SavedLayers:
    """What the files hold, by tensor. Only a run can tell every tensor's shape."""

    network: Network
    labels: Mapping[int, str]
    contents: Mapping[int, _Content]
    skipped: Sequence[str] = ()  # files that are of no input and no op's output

    def inputs(self) -> list[Array] | None:
        """The other side's own inputs, if it saved them all."""
        entry = entry_of(self.network)
        if not self.contents.keys() >= set(entry.input_tensors):
            return None
        specs = {}
        for tensor, spec in zip(entry.input_tensors, entry.inputs, strict=True):
            shape = getattr(self.contents[tensor], "shape", spec.shape)
            specs[tensor] = spec.with_shape(shape) if fits(spec, shape) else spec
        values = self._values(specs)
        return [values[tensor] for tensor in entry.input_tensors]

    def values(self, ours: Recording) -> dict[int, Array]:
        """By tensor, in the types and shapes of our own run."""
        return self._values({tensor: each.spec for tensor, each in ours.activations.items()})

    def _values(self, specs: Mapping[int, TensorSpec]) -> dict[int, Array]:
        declared, values = subgraph_of(self.network).tensors, {}
        evident = (
            content.evident_base(declared[tensor])
            for tensor, content in self.contents.items()
            if isinstance(content, Listing) and not content.is_prefixed
        )
        bases = {base for base in evident if base}
        for tensor in sorted(specs.keys() & self.contents.keys()):
            label, content, spec = self.labels[tensor], self.contents[tensor], specs[tensor]
            with naming(label):
                if isinstance(content, Listing):
                    base = _BASES.get(Path(label).suffix.lower()) or content.base(spec, bases)
                    values[tensor] = content.values(spec, base)
                elif isinstance(content, bytes):
                    values[tensor] = from_bytes(content, spec)
                else:
                    values[tensor] = from_numbers(content, spec)
        return values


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
            "use names like op3.txt, t17.bin, output.hex or the tensor's own"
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
    with naming(place):
        names = assign_tensors(stems, graph)
    return SavedLayers(
        network,
        {tensor: str(files[name]) for tensor, name in names.items()},
        {
            tensor: _read_dump(files[name], graph.tensors[tensor], limits)
            for tensor, name in names.items()
        },
        sorted(files.keys() - names.values()),
    )


def _read_dump(file: Path, declared: TensorSpec, limits: Limits) -> _Content:
    with naming(file):
        if file.suffix.lower() == ".npy":
            with open_file(file) as stream:
                return ArrayStream(stream, limits).read()
        content = read_bytes(file, limits)
        return content if file.suffix.lower() in _RAW else Listing.of(content, declared.size)


def _read_npz(file: Path, network: Network) -> SavedLayers:
    graph = subgraph_of(network)
    with naming(file), open_npz(file, settings_of(network).limits) as archive:
        if HEADER_KEY in archive.names:
            keys, skipped = traced_tensors(str(archive.array(HEADER_KEY).read()), graph), set()
        else:
            keys = assign_tensors({name: name for name in archive.names}, graph)
            skipped = set(archive.names) - set(keys.values())
        contents = {tensor: archive.array(key).read() for tensor, key in keys.items()}
    labels = {tensor: f"{file}: array {key!r}" for tensor, key in keys.items()}
    return SavedLayers(network, labels, contents, sorted(skipped))
