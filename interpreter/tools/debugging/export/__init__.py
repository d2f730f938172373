"""Each layer's parameters and golden vectors, for ports to other libraries and to hardware."""

import copy
import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from motelite.interpreter.tools.debugging.export.parameters import Value, fields_of
from motelite.interpreter.tools.debugging.recording import Layer, Recording, Run, record
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.folders import write_folder
from motelite.interpreter.tools.writing.strict_json import to_json
from motelite.kernels.runtimes import DEFAULT
from motelite.kernels.runtimes.tflm import TFLM
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

# A loop of `layer_parameters` over the ops then repeats the run only once.
_UNDER_TFLM = WeakKeyDictionary[Recording, Recording]()
Layers = Mapping[Layer, Mapping[str, Value]]  # Each layer has its fields.
FORMATS = ("c", "json", "hex")
FORMAT_VERSION = 1
_CONVENTIONS = (
    "Arrays are in row-major order, and images are [batch, height, width, channel].",
    "real value = scale * (quantized - zero_point).",
    "Offsets are added. That of an input or of the weights is minus its zero point, and "
    "output_offset is plus the output's.",
    "accumulator = bias + sum((input + input_offset) * (weight + weight_offset)). "
    "Padding adds nothing.",
    "real_multiplier is close to multiplier * 2**(shift - 31), so a positive shift is to the left.",
    "output = clamp(MultiplyByQuantizedMultiplier(accumulator, multiplier, shift) + "
    "output_offset, activation_min, activation_max), rounded by the rule that `rounding` names.",
    "Double rounding is SaturatingRoundingDoublingHighMul, then RoundingDivideByPOT. An op that "
    "requantizes in floating point has only a real_multiplier.",
)


class Written(NamedTuple):
    ops: list[int]
    files: list[str]  # The main file is first.


def layer_parameters(recording: Recording, op: int) -> dict[str, Value]:
    """What `export_layers` writes of an op, such as its weights, multipliers and shifts."""
    return copy.deepcopy(fields_of(_for_port(recording).layer(op)))  # The kernel keeps its own.


def export_layers(
    recording: Recording,
    folder: PathLike,
    format: str = "c",
    *,
    ops: Sequence[int] = (),
    name: str = "model",
    keep: Iterable[PathLike] = (),
    force: bool = False,
) -> Written:
    """Write `ops`, or else all, as "c", "json" or "hex". No file of `keep` is replaced."""
    recording = _for_port(recording)
    unfolded = [op for op, layer in recording.layers.items() if not layer.step.folded]
    chosen = sorted(set(ops)) or unfolded
    layers = {layer: fields_of(layer) for layer in map(recording.layer, chosen)}
    files = files_of(recording.run, layers, format, name)
    # The json and hex formats share NAME.json, so each replaces the other. A header can stay.
    owner = f"export --name {name}" + (" --format c" if format == "c" else "")
    write_folder(folder, files, owner, [*keep, recording.run.model.source], force)
    requantized = (each for each in layers if "real_multiplier" in layers[each])
    if in_float := [each.step.index for each in requantized if "multiplier" not in layers[each]]:
        warnings.warn(
            f"{recording.run.arithmetic} requantizes ops {in_float} in floating point, so they "
            "have no multiplier and shift; a fixed-point port needs --arithmetic tflm",
            stacklevel=2,
        )
    return Written(chosen, list(files))


def _for_port(recording: Recording) -> Recording:
    """With no runtime named, the run is repeated under TFLM, whose kernels are in fixed point."""
    if recording.run.arithmetic != DEFAULT.name:
        return recording
    if recording not in _UNDER_TFLM:
        _UNDER_TFLM[recording] = record(recording.run.with_settings(arithmetic=TFLM))
    return _UNDER_TFLM[recording]


def files_of(run: Run, layers: Layers, format: str, name: str = "model") -> dict[str, bytes]:
    """`name` starts the C identifiers and names the main file. No tensor's name does either."""
    c_text.check_name(name)
    if format not in FORMATS:
        raise InputError(f"format {format!r} is not one of {', '.join(FORMATS)}")
    provenance = {"version": FORMAT_VERSION, **run.provenance}
    if format == "c":
        files = {f"{name}.h": _c_header(provenance, layers, name)}
    else:
        files = _json_and_hex(provenance, layers, name, with_hex=format == "hex")
    return {each: f"{text}\n".encode("ascii") for each, text in files.items()}


def _c_header(provenance: Mapping[str, Any], layers: Layers, name: str) -> str:
    wrapped = (textwrap.wrap(each, 96, subsequent_indent="  ") for each in _CONVENTIONS)
    lines = [
        "/* Layer parameters and golden vectors, written by `motelite export`.",
        *(f" * {line}" for rule in wrapped for line in rule),
        " */",
        f"#ifndef {name.upper()}_EXPORT_H\n#define {name.upper()}_EXPORT_H\n",
        "#include <math.h>\n#include <stdint.h>\n",
        *(c_text.define(f"{name}_export_{key}", value) for key, value in provenance.items()),
    ]
    for layer, fields in layers.items():
        lines.append(f"\n/* {_title(layer)} */")
        for key, value in fields.items():
            identifier = f"{name}_op{layer.step.index}_{key}"
            if isinstance(value, np.ndarray):
                lines.append(c_text.define(f"{identifier}_length", _real(value).size))
                lines.append(c_text.constant_array(identifier, _real(value)))
            else:
                lines.append(c_text.define(identifier, value))
    return "\n".join([*lines, "\n#endif"])


def _json_and_hex(
    provenance: Mapping[str, Any], layers: Layers, name: str, with_hex: bool
) -> dict[str, str]:
    entries, hex_files = [], {}
    for layer, fields in layers.items():
        op, names = layer.step.index, [spec.name for spec in layer.step.outputs]
        entry: dict[str, Any] = {"op": op, "op_name": layer.step.op.name, "output_names": names}
        for key, value in fields.items():
            if not isinstance(value, np.ndarray):
                entry[key] = value
                continue
            array, file = _real(value), f"op{op}_{key}.hex"
            contents = {"file": file} if with_hex else {"values": array.ravel()}
            entry[key] = {"type": array.dtype.name, "shape": array.shape, **contents}
            if with_hex:
                title = f"// {key} {array.dtype}{list(array.shape)} of {_title(layer)}"
                big_endian = array.astype(array.dtype.newbyteorder(">"))
                words = big_endian.tobytes().hex("\n", array.itemsize)
                hex_files[file] = f"// motelite export, version {FORMAT_VERSION}\n{title}\n{words}"
        entries.append(entry)
    index = {**provenance, "conventions": _CONVENTIONS, "layers": entries}
    return {f"{name}.json": to_json(index, 1 if with_hex else None), **hex_files}


def _title(layer: Layer) -> str:
    """The names are escaped, so that the title is safe inside a comment."""
    names = ", ".join(c_text.quoted(spec.name) for spec in layer.step.outputs)
    title = f"op {layer.step.index}: {c_text.quoted(layer.step.op.name)}"
    return f"{title} -> {names}" if names else title


def _real(array: Array) -> Array:
    """A complex array gets a last axis for its two parts."""
    return np.stack([array.real, array.imag], axis=-1) if array.dtype.kind == "c" else array
