"""Which file goes to which input, and which reader takes it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motelite.interpreter.network import Network, Source, as_network
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.arrays import ArrayStream, open_npz
from motelite.interpreter.tools.inputs.audio import read_audio
from motelite.interpreter.tools.inputs.binding import (
    Input,
    InputBinding,
    InputOptions,
    RangeCheck,
    bindings_of,
)
from motelite.interpreter.tools.inputs.columns import LABEL_WORDS, Columns
from motelite.interpreter.tools.inputs.files import open_file, read_bytes, read_text, users_code
from motelite.interpreter.tools.inputs.images import read_image
from motelite.interpreter.tools.inputs.json_values import edge_impulse_csv, json_numbers, parse_json
from motelite.interpreter.tools.inputs.listings import (
    C_ENDINGS,
    read_c_input,
    read_hex,
    read_listing,
)
from motelite.interpreter.tools.inputs.sensors import read_table
from motelite.interpreter.tools.inputs.tables import TABLE_ENDINGS, TextTable
from motelite.interpreter.values import as_numbers, is_quantized
from motelite.schema.errors import InputError, located
from motelite.schema.tensor import Array

SAMPLE_ARRAYS = ("x", "images", "data", "features", "x_test", "test_images")
_RANDOM = "random"
_FOR_ALL_INPUTS = (".npz", ".json", _RANDOM)
_MEMBER = re.compile(rf"(.+(?:\.npz|{'|'.join(map(re.escape, C_ENDINGS))})):(.+)", re.IGNORECASE)


def read_inputs(
    network: Network | Source,
    files: Sequence[str | os.PathLike[str]],
    options: InputOptions | None = None,
    seed: int = 0,
) -> list[Input]:
    """One Input for each of the network's, in graph order.

    `files` go by position, or as "NAME=FILE". One .npz or .json file may hold all the inputs,
    and "random" stands for values drawn with `seed`.
    """
    return read_into(bindings_of(as_network(network), options or InputOptions()), files, seed)


def read_into(
    bindings: Sequence[InputBinding], files: Sequence[str | os.PathLike[str]], seed: int = 0
) -> list[Input]:
    given = [os.fspath(file) for file in files]
    if not bindings:
        if given:
            raise InputError(f"the model takes no input, but got {given[0]}")
        return []
    options = bindings[0].options
    if len(given) == 1 and (options.preprocess or given[0].lower().endswith(_FOR_ALL_INPUTS)):
        for binding in bindings:
            binding.shares_file = len(bindings) > 1
    inputs = []
    assigned = given * len(bindings) if bindings[0].shares_file else _assign(bindings, given)
    for binding, file in zip(bindings, assigned, strict=True):
        with located(file):
            if file == _RANDOM:
                result = conversion.random_values(binding.spec, seed, binding.position)
            else:
                result, check = read_file(Path(file), binding), RangeCheck(binding)
                check.add(result)
                check.verify()
        inputs.append(replace(result, source=file))
    options.require_heeded({each.kind for each in inputs})
    return inputs


def read_file(path: Path, binding: InputBinding) -> Input:
    if binding.options.preprocess:
        result = _from_numbers(preprocessed(path, binding), binding)
        return replace(conversion.after(["preprocessed"], result), kind="single files")
    if (member := _MEMBER.fullmatch(str(path))) and not os.path.exists(path):
        read_member = _read_npz if member[1].lower().endswith(".npz") else read_c_input
        return read_member(Path(member[1]), binding, member[2])
    if listed := read_listing(path, binding):
        return listed
    if columns := table_in(path, binding):
        return read_table(columns, binding)
    if reader := _READERS.get(path.suffix.lower()):
        return reader(path, binding)
    open_file(path).close()  # A path that is wrong altogether is the likelier cause.
    raise InputError(
        f"its name must end in one of {' '.join([*TABLE_ENDINGS, *_READERS])}; "
        "--preprocess reads any other file"
    )


def table_in(path: Path, binding: InputBinding) -> Columns | None:
    """The columns of a CSV file or of an Edge Impulse sample. None for any other file."""
    text = None
    if path.suffix.lower() == ".json":
        text = edge_impulse_csv(parse_json(read_text(path, binding.limits)))
    is_table = text or path.suffix.lower() in TABLE_ENDINGS
    return Columns(TextTable(path, LABEL_WORDS, text)) if is_table else None


def preprocessed(path: Path, binding: InputBinding) -> Array:
    """What the user's function makes of a file. For several inputs, it returns a dict."""
    assert binding.options.preprocess
    open_file(path).close()
    with users_code("the --preprocess function"):
        result = binding.options.preprocess(str(path))
    if isinstance(result, Mapping):
        result = result[array_for(binding, list(result))]
    elif binding.shares_file:
        raise InputError("for several inputs, the --preprocess function must return a dict")
    numbers = as_numbers(binding.spec, result)
    is_real = binding.spec.dtype.kind == "f" or is_quantized(binding.spec)
    return numbers.astype(float) if is_real else numbers


def array_for(binding: InputBinding, names: Sequence[str]) -> str:
    """Which of a file's named arrays is meant for this input."""
    by_position = [f"arr_{binding.position}", f"input_{binding.position}"]
    for name in binding.names + ([] if _needs_names(binding.network) else by_position):
        if name in names:
            return name
    samples = [name for name in names if name.casefold() in SAMPLE_ARRAYS] or names
    if len(samples) == 1 and not binding.shares_file:
        return samples[0]
    remedy = "name each after its input, as the converter may reorder those"
    raise InputError(
        f"it has {list(names)}, and none is named {binding.names[0]!r} as the input is; "
        + (remedy if binding.network.inputs[1:] else "pick one as FILE.npz:ARRAY")
    )


def _needs_names(network: Network) -> bool:
    """The converter shuffles a signature's inputs, and a swap of equal sizes would go unnoticed."""
    sizes = [spec.size for spec in network.inputs]
    return bool(network.signatures) and len(set(sizes)) < len(sizes)


def _assign(bindings: Sequence[InputBinding], files: list[str]) -> Sequence[str]:
    """The file for each input."""
    network = bindings[0].network
    if not files:
        raise InputError(
            f"{network.entry.source} needs an INPUT for {', '.join(map(str, network.inputs))}; "
            f"name a file, or say {_RANDOM}"
        )
    known = {each.names[at]: each.names[0] for at in (-1, 0) for each in bindings}
    unnamed, named = [], {}
    for file in files:
        name, equals, path = file.partition("=")
        if not equals or os.path.exists(file) or os.path.exists(file.rpartition(":")[0]):
            unnamed.append(file)
        elif known.get(name, name) in named:
            raise InputError(f"input {name!r} is given twice")
        else:
            named[known.get(name, name)] = path
    if len(unnamed) == len(bindings) and set(unnamed) != {_RANDOM} and _needs_names(network):
        names = sorted(network.entry.input_positions)
        by_stem = {Path(file).stem: file for file in unnamed}
        if named or sorted(by_stem) != names:
            example = " ".join(map("{}={}".format, names, unnamed))
            raise InputError(f"the converter may reorder inputs, so name them, as in {example}")
        unnamed, named = [], by_stem
    return network.entry.in_order(unnamed, named)


def _from_numbers(numbers: Array, binding: InputBinding) -> Input:
    steps = [f"{numbers.dtype.name}{list(numbers.shape)}"]
    if not conversion.holds_samples(binding.spec, numbers.shape):
        return conversion.after(steps, conversion.convert_samples(numbers[np.newaxis], binding))
    names = [str(row) for row in range(len(numbers))]
    result = replace(conversion.convert_samples(numbers, binding), names=names)
    return conversion.after([*steps, f"{len(names):,} samples"], result)


def _from_stream(stream: ArrayStream, binding: InputBinding) -> Input:
    if not conversion.holds_samples(binding.spec, stream.shape):
        conversion.fitted_shape(binding.spec, stream.shape)  # Refuse before reading a huge array.
    return _from_numbers(stream.read(), binding)


def _read_npy(path: Path, binding: InputBinding) -> Input:
    with open_file(path) as file:
        return _from_stream(ArrayStream(file, binding.limits), binding)


def _read_npz(path: Path, binding: InputBinding, name: str | None = None) -> Input:
    with open_npz(path, binding.limits) as archive:
        name = name or array_for(binding, archive.names)
        return conversion.after([f"array {name!r}"], _from_stream(archive.array(name), binding))


def _read_bin(path: Path, binding: InputBinding) -> Input:
    spec, content = binding.spec, read_bytes(path, binding.limits)
    dtype = np.dtype(np.float32) if binding.options.real else spec.dtype
    if len(content) != spec.size * dtype.itemsize:
        hint = "; if it holds float32 values, say --real" if len(content) == 4 * spec.size else ""
        raise InputError(
            f"it has {len(content):,} bytes, but input {spec} takes "
            f"{spec.size * dtype.itemsize:,} as {dtype}{hint}"
        )
    return _from_numbers(np.frombuffer(content, dtype.newbyteorder("<")), binding)


def _read_json(path: Path, binding: InputBinding) -> Input:
    content = parse_json(read_text(path, binding.limits))
    if isinstance(content, Mapping):
        content = content[array_for(binding, list(content))]
    elif binding.shares_file:
        raise InputError("one file for several inputs must be an object with their names as keys")
    return _from_numbers(json_numbers(content), binding)


_READERS: Mapping[str, Callable[[Path, InputBinding], Input]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".json": _read_json,
    **dict.fromkeys((".bin", ".raw"), _read_bin),
    **dict.fromkeys(C_ENDINGS, read_c_input),
    ".hex": read_hex,
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp"), read_image),
    **dict.fromkeys((".avif", ".tif", ".tiff", ".pbm", ".pgm", ".ppm"), read_image),
    **dict.fromkeys((".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff"), read_audio),
}
