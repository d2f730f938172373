"""Which file goes to which input, and which reader takes it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from motelite.interpreter.network import (
    Network,
    Source,
    as_network,
    entry_of,
)
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.arrays import ArrayStream, open_npz
from motelite.interpreter.tools.inputs.audio import read_audio
from motelite.interpreter.tools.inputs.destination import (
    Destination,
    Input,
    InputOptions,
    destinations_of,
)
from motelite.interpreter.tools.inputs.files import open_file, read_bytes, read_text
from motelite.interpreter.tools.inputs.images import read_image
from motelite.interpreter.tools.inputs.json_values import json_numbers, parse_json
from motelite.interpreter.tools.inputs.listings import (
    C_ENDINGS,
    read_c_input,
    read_hex,
    read_listing,
)
from motelite.interpreter.tools.inputs.sensors import open_sensor_table, read_sensor_table
from motelite.interpreter.tools.inputs.tables import read_csv
from motelite.schema.errors import InputError, located
from motelite.schema.tensor import Array

_RANDOM = "random"
_FOR_ALL_INPUTS = (".npz", ".json", _RANDOM)
_NPZ_MEMBER = re.compile(r"(.+\.npz):(.+)", re.IGNORECASE)
_C_MEMBER = re.compile(rf"(.+(?:{'|'.join(map(re.escape, C_ENDINGS))})):(\w+)", re.IGNORECASE)
_TEXT_ENDINGS = (".csv", ".tsv", ".txt")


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
    network = as_network(network)
    destinations = destinations_of(network, options or InputOptions())
    given = [os.fspath(file) for file in files]
    if len(destinations) > 1 and len(given) == 1 and given[0].lower().endswith(_FOR_ALL_INPUTS):
        assigned: Sequence[str] = given * len(destinations)
        for destination in destinations:
            destination.shares_file = True
    else:
        assigned = _assign(network, given)
    inputs = []
    for destination, file in zip(destinations, assigned, strict=True):
        if file == _RANDOM:
            drawn = conversion.random_values(destination.spec, seed, destination.position)
            inputs.append(replace(drawn, source=file))
        else:
            with located(file):
                inputs.append(replace(read_file(Path(file), destination), source=file))
    if options:
        is_audio = any(each.times is not None and not each.is_table for each in inputs)
        options.require_suited(audio=is_audio, table=any(each.is_table for each in inputs))
    if options and options.crop and not any(each.photo for each in inputs):
        raise InputError("--crop is for images, and no input is one")
    return inputs


def read_file(path: Path, destination: Destination) -> Input:
    if (member := _NPZ_MEMBER.fullmatch(str(path))) and not os.path.exists(path):
        return _read_npz(Path(member[1]), destination, member[2])
    if (member := _C_MEMBER.fullmatch(str(path))) and not os.path.exists(path):
        return read_c_input(Path(member[1]), destination, member[2])
    if path.suffix.lower() in _TEXT_ENDINGS and (listed := read_listing(path, destination)):
        return listed
    if reader := _READERS.get(path.suffix.lower()):
        return reader(path, destination)
    open_file(path).close()  # a path that is wrong altogether is the likelier cause
    raise InputError(f"its name must end in one of {' '.join(_READERS)}")


def array_for(destination: Destination, names: Sequence[str]) -> str:
    """Which of a file's named arrays is meant for this input."""
    by_place = (f"arr_{destination.position}", f"input_{destination.position}")
    for name in (*_names_of(destination.network, destination.position), *by_place):
        if name in names:
            return name
    if len(names) == 1 and not destination.shares_file:
        return names[0]
    wanted = _names_of(destination.network, destination.position)[0]
    raise InputError(f"it has {list(names)}, and none is named {wanted!r} as the input is")


def _names_of(network: Network, position: int) -> list[str]:
    """An input's name in the signature, then its tensor's."""
    in_signature = entry_of(network).input_positions.items()
    return [*(name for name, at in in_signature if at == position), network.inputs[position].name]


def _assign(network: Network, files: list[str]) -> Sequence[str]:
    """The file for each input."""
    count = len(network.inputs)
    if count and not files:
        raise InputError(
            f"{entry_of(network).source} needs an INPUT for {', '.join(map(str, network.inputs))}; "
            f"name a file, or say {_RANDOM}"
        )
    aliases = [_names_of(network, position) for position in range(count)]
    known = {names[-1]: names[0] for names in aliases} | {names[0]: names[0] for names in aliases}
    unnamed, named = [], {}
    for file in files:
        name, equals, path = file.partition("=")
        if not equals or os.path.exists(file):
            unnamed.append(file)
        elif known.get(name, name) in named:
            raise InputError(f"input {name!r} is given twice")
        else:
            named[known.get(name, name)] = path
    return entry_of(network).in_order(unnamed, named)


def _from_numbers(numbers: Array, destination: Destination, steps: Sequence[str] = ()) -> Input:
    if conversion.holds_samples(destination.spec, numbers.shape):
        names = [str(row) for row in range(len(numbers))]
        result = replace(conversion.convert_samples(numbers, destination), names=names)
        steps = [*steps, f"{len(names):,} samples"]
    else:
        result = conversion.convert_samples(numbers[np.newaxis], destination)
    return conversion.after([f"{numbers.dtype.name}{list(numbers.shape)}", *steps], result)


def _from_text(numbers: Array, destination: Destination, steps: Sequence[str] = ()) -> Input:
    result = _from_numbers(numbers, destination, steps)
    return replace(result, steps=(f"{numbers.size:,} numbers", *result.steps[1:]))


def _from_stream(stream: ArrayStream, destination: Destination) -> Input:
    if not conversion.holds_samples(destination.spec, stream.shape):
        conversion.fitted_shape(destination.spec, stream.shape)  # before a huge array is read
    return _from_numbers(stream.read(), destination)


def _read_npy(path: Path, destination: Destination) -> Input:
    with open_file(path) as file:
        return _from_stream(ArrayStream(file, destination.limits), destination)


def _read_npz(path: Path, destination: Destination, name: str | None = None) -> Input:
    with open_npz(path, destination.limits) as archive:
        name = name or array_for(destination, archive.names)
        return conversion.after([f"array {name!r}"], _from_stream(archive.array(name), destination))


def _read_bin(path: Path, destination: Destination) -> Input:
    spec, content = destination.spec, read_bytes(path, destination.limits)
    dtype = np.dtype(np.float32) if destination.options.real else spec.dtype
    if len(content) != spec.size * dtype.itemsize:
        hint = "; if it holds float32 values, say --real" * (len(content) == 4 * spec.size)
        raise InputError(
            f"it has {len(content):,} bytes, but input {spec} takes "
            f"{spec.size * dtype.itemsize:,} as {dtype}{hint}"
        )
    return _from_numbers(np.frombuffer(content, dtype.newbyteorder("<")), destination)


def _read_csv(path: Path, destination: Destination) -> Input:
    if readings := open_sensor_table(path, destination):
        return read_sensor_table(readings, destination)
    numbers, steps = read_csv(path, destination.spec)
    return _from_text(numbers, destination, steps)


def _read_json(path: Path, destination: Destination) -> Input:
    content = parse_json(read_text(path, destination.limits))
    if isinstance(content, Mapping):
        content = content[array_for(destination, list(content))]
    elif destination.shares_file:
        raise InputError("one file for several inputs must be an object with their names as keys")
    return _from_text(json_numbers(content), destination)


_READERS: Mapping[str, Callable[[Path, Destination], Input]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".json": _read_json,
    **dict.fromkeys((".bin", ".raw"), _read_bin),
    **dict.fromkeys(_TEXT_ENDINGS, _read_csv),
    **dict.fromkeys(C_ENDINGS, read_c_input),
    ".hex": read_hex,
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp"), read_image),
    **dict.fromkeys((".avif", ".tif", ".tiff", ".pbm", ".pgm", ".ppm"), read_image),
    **dict.fromkeys((".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff"), read_audio),
}
