"""Layers that another run left on disk: a trace, a folder of dumps, or one dump or log."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from motelite._text import open_text
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import Checksum, Dump
from motelite.interpreter.tools.debugging.compare.dump_names import LayerNames
from motelite.interpreter.tools.debugging.compare.dump_values import Listing, to_tensor
from motelite.interpreter.tools.debugging.compare.log_lines import Line, log_lines
from motelite.interpreter.tools.debugging.compare.log_sections import Section, sections
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.debugging.trace import HEADER_KEY, traced_tensors
from motelite.interpreter.tools.inputs.arrays import ArrayStream, open_npz
from motelite.interpreter.tools.inputs.files import open_file, read_bytes, read_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.values import fits
from motelite.schema.errors import InputError, LimitError, located
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array, TensorSpec

_MAX_LOG_BYTES = 256 << 20
_RAW = (".bin", ".raw", ".dat")
_BASES = {".hex": 16, ".mem": 16, ".dec": 10}
_TEXT = (*_BASES, ".txt", ".csv", ".tsv", ".log", ".out")
_SUFFIXES = (".npy", *_RAW, *_TEXT)
_NOT_DUMPS = (".md", ".pdf", ".png", ".py", ".sh", ".tflite")
_Specs = Mapping[int, TensorSpec]
_Content = Array | bytes | Section


@dataclass(eq=False)
class SavedLayers:
    """What the files at `path` hold, by tensor."""

    path: Path
    network: Network
    labels: dict[int, str] = field(default_factory=dict)  # Messages use these.
    contents: dict[int, _Content] = field(default_factory=dict)
    bases: dict[int, int | None] = field(default_factory=dict)  # A suffix may state one.
    skipped: Sequence[str] = ()  # These may be layers' dumps, but are named after none.
    ignored: Sequence[str] = ()  # These are dumps of an op's inputs and parameters.
    is_one_dump: bool = False  # `path` is one file that is named after its tensor.

    def inputs(self) -> list[Array] | None:
        """The other side's own inputs, if it saved them all."""
        specs = {}
        for tensor, spec in zip(self.network.entry.input_tensors, self.network.inputs, strict=True):
            shape = getattr(self.contents.get(tensor), "shape", spec.shape)
            specs[tensor] = spec.with_shape(shape) if fits(spec, shape) else spec
        dumps = self._decode(specs, is_to_run=True)
        arrays = [each for each in map(dumps.get, specs) if isinstance(each, np.ndarray)]
        return arrays if len(arrays) == len(specs) else None

    def values(self, ours: Recording) -> dict[int, Dump]:
        """The tensors, in the types and shapes of our own run."""
        return self._decode({tensor: each.spec for tensor, each in ours.activations.items()})

    def _decode(self, specs: _Specs, is_to_run: bool = False) -> dict[int, Dump]:
        contents = self.contents
        texts = {t: each.spec for t, each in contents.items() if isinstance(each, Section)}
        if any(specs.get(tensor, spec).shape != spec.shape for tensor, spec in texts.items()):
            contents = _read_files(self.path, self.network, specs).contents  # Shapes are dynamic.
        picked: dict[int, Array | bytes | Listing | Checksum] = {}
        for tensor, content in contents.items():
            # A tensor that is not asked for may still show in which base the board prints.
            with located(self.labels[tensor]) if tensor in specs else suppress(InputError):
                picked[tensor] = content.content() if isinstance(content, Section) else content
        bases = {
            base
            for tensor, each in picked.items()
            if isinstance(each, Listing) and not (each.is_prefixed or each.is_memory)
            if (base := each.evident_base(texts[tensor]))
        }
        dumps: dict[int, Dump] = {}
        for tensor in sorted(specs.keys() & picked.keys()):
            each, spec, base = picked[tensor], specs[tensor], self.bases.get(tensor)
            with located(self.labels[tensor]):
                if isinstance(each, Listing):
                    is_exact = bool(base) or (is_to_run and spec.dtype.kind == "f")
                    dumps[tensor] = each.values(spec, base or each.base(spec, bases), is_exact)
                else:
                    dumps[tensor] = each if isinstance(each, Checksum) else to_tensor(each, spec)
        return dumps


def holds_layers(path: PathLike) -> bool:
    """Whether `read_saved` is the reader for it."""
    return Path(path).is_dir() or Path(path).suffix.lower() in (".npz", *_SUFFIXES)


def read_saved(path: PathLike, network: Network) -> SavedLayers:
    """Open a trace, a log, or dumps in a folder or an .npz file. docs/mismatch.md has the rules."""
    is_npz = Path(path).suffix.lower() == ".npz"
    saved = _read_npz(Path(path), network) if is_npz else _read_files(Path(path), network, {})
    if not saved.contents:
        raise InputError(
            f"{path}: nothing here is named after a layer of the model; "
            "use names like op3.txt, t17.bin, output.hex or the tensor's own, "
            "or headings like `tensor 17:` or `op3:` in a log"
        )
    return saved


def _read_files(place: Path, network: Network, known: _Specs) -> SavedLayers:
    """`known` has the tensors whose shapes may not be the declared ones."""
    graph, saved = network.subgraph, SavedLayers(place, network)
    names, specs = LayerNames(graph), {**dict(enumerate(graph.tensors)), **known}
    listed = sorted(place.glob("[!.]*")) if place.is_dir() else [place]
    files = {each.name: each for each in listed if each.suffix.lower() not in _NOT_DUMPS}
    suffixes = {name: file.suffix.lower() for name, file in files.items() if not file.is_dir()}
    stems = {name: files[name].stem for name, end in suffixes.items() if end in ("", *_SUFFIXES)}
    with located(place):
        assigned = {name: tensor for tensor, name in names.assign(stems).items()}
    # If no file is named after a layer, any text may be a log of several.
    logs = [name for name in stems if suffixes[name] in ("", *_TEXT)]
    headings = []
    for name, named in (assigned or dict.fromkeys(logs)).items():
        file = files[name]
        with located(file):
            held, unknown = _read_dump(file, named, names, specs, network.settings.limits)
        headings += [f"the heading {each!r:.40}" for each in unknown if held]
        saved.is_one_dump = file == place and list(held) == [named]
        for tensor, content in held.items():
            if tensor in saved.labels:
                raise InputError(f"{saved.labels[tensor]} and {file} both give tensor {tensor}")
            label = str(file) if list(held) == [named] else f"{file}: tensor {tensor}"
            saved.labels[tensor], saved.contents[tensor] = label, content
            saved.bases[tensor] = _BASES.get(suffixes[name])
            files.pop(name, None)
    saved.ignored = [name for name, file in files.items() if names.is_parameter(file.stem)]
    unread = [n for n in files if n not in saved.ignored and not _is_export_index(files[n])]
    saved.skipped = unread + headings
    return saved


def _is_export_index(file: Path) -> bool:
    """`export --format hex` lists its files in NAME.json."""
    if file.suffix != ".json" or not file.is_file():
        return False
    with file.open("rb") as stream:
        return b'"model_crc32"' in stream.read(100)


def _read_dump(
    file: Path, named: int | None, names: LayerNames, specs: _Specs, limits: Limits
) -> tuple[Mapping[int, _Content], Sequence[str]]:
    """Its tensors, and any headings that it skipped. The file is `named` after this tensor."""
    if named is not None and file.suffix.lower() == ".npy":
        with open_file(file) as stream:
            return {named: ArrayStream(stream, limits).read()}, ()
    if named is not None and file.suffix.lower() in _RAW:
        return {named: read_bytes(file, limits)}, ()
    try:
        headed, skipped = sections(_lines(file, limits), names, specs)
    except InputError:  # A heading may fit several tensors, of which the file's name picks one.
        if named is None:
            raise
        headed, skipped = {}, []
    # A single heading may count layers in its own way, and "node 3: 5" may be one of the values.
    is_log = len(headed) > 1 and any(each.count != 1 for each in headed.values())
    if named is None or is_log or (len(headed) == 1 and file.stem.lower() in ("out", "output")):
        return headed, skipped
    section = Section(specs[named])
    for line in _lines(file, limits):
        section.add(line)
    if file.stat().st_size <= section.spec.nbytes and "\0" in read_text(file, limits):
        raise InputError("it is not text; name raw bytes .bin")
    return {named: section}, ()


def _lines(file: Path, limits: Limits) -> Iterator[Line]:
    with open_text(open_file(file)) as text:
        if file.stat().st_size > (limit := min(limits.file_bytes, _MAX_LOG_BYTES)):
            raise LimitError(f"a log may have {limit:,} bytes at most; keep only one run")
        yield from log_lines(text)


def _read_npz(file: Path, network: Network) -> SavedLayers:
    graph, saved = network.subgraph, SavedLayers(file, network)
    with located(file), open_npz(file, network.settings.limits) as archive:
        if HEADER_KEY in archive.names:
            keys = traced_tensors(str(archive.array(HEADER_KEY).read()), graph)
        else:
            names = LayerNames(graph)
            keys = names.assign({name: name for name in archive.names})
            others = sorted(set(archive.names) - set(keys.values()))
            saved.ignored = list(filter(names.is_parameter, others))
            saved.skipped = [name for name in others if name not in saved.ignored]
        saved.contents = {tensor: archive.array(key).read() for tensor, key in keys.items()}
    saved.labels = {tensor: f"{file}: array {key!r}" for tensor, key in keys.items()}
    return saved
