"""A recording as a C header, as JSON, or as files for Verilog's $readmemh."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from motelite.interpreter.tools.debugging.export.parameters import Value
from motelite.interpreter.tools.debugging.recording import Layer, Run
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.strict_json import to_json
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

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
