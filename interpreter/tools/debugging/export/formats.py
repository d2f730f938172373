"""A recording as a C header, as JSON, or as files for Verilog's $readmemh."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from motelite.interpreter.tools.debugging.export.parameters import Value, fields_of
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.tools.writing.strict_json import to_json
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array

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


@dataclass(frozen=True, eq=False)
class ExportedLayer:
    op: int
    op_name: str
    output_names: Sequence[str]
    fields: Mapping[str, Value]

    @property
    def title(self) -> str:
        """The title is escaped, so that it is safe inside a comment."""
        names = ", ".join(map(c_text.quoted, self.output_names))
        return f"op {self.op}: {c_text.quoted(self.op_name)}" + (f" -> {names}" if names else "")


@dataclass(frozen=True, eq=False)
class Export:
    """`name` starts the C identifiers and names the main file. No tensor's name does either."""

    name: str
    provenance: Mapping[str, Any]
    layers: Sequence[ExportedLayer]

    def files(self, format: str) -> dict[str, bytes]:
        """The contents of each file, by name. `format` is one of FORMATS."""
        if format not in FORMATS:
            raise InputError(f"format {format!r} is not one of {', '.join(FORMATS)}")
        return {name: f"{text}\n".encode("ascii") for name, text in FORMATS[format](self)}


def export(recording: Recording, ops: Sequence[int] = (), name: str = "model") -> Export:
    """The chosen `ops`, or else all that are not folded into constants."""
    c_text.check_name(name)
    unfolded = [op for op, layer in recording.layers.items() if not layer.step.folded]
    layers = []
    for op in sorted(set(ops)) or unfolded:
        layer = recording.layer(op)
        names = [spec.name for spec in layer.step.outputs]
        layers.append(ExportedLayer(op, layer.step.op.name, names, fields_of(layer)))
    return Export(name, {"version": FORMAT_VERSION, **recording.run.provenance}, layers)


def _c_files(export: Export) -> Iterator[tuple[str, str]]:
    prefix = export.name.upper()
    wrapped = (textwrap.wrap(each, 96, subsequent_indent="  ") for each in _CONVENTIONS)
    lines = [
        "/* Layer parameters and golden vectors, written by `motelite export`.",
        *(f" * {line}" for rule in wrapped for line in rule),
        " */",
        f"#ifndef {prefix}_EXPORT_H\n#define {prefix}_EXPORT_H\n",
        "#include <math.h>\n#include <stdint.h>\n",
    ]
    for key, value in export.provenance.items():
        lines += _c_definitions(f"{export.name}_export_{key}", value)
    for layer in export.layers:
        lines.append(f"\n/* {layer.title} */")
        for key, value in layer.fields.items():
            lines += _c_definitions(f"{export.name}_op{layer.op}_{key}", value)
    yield f"{export.name}.h", "\n".join([*lines, "\n#endif"])


def _c_definitions(name: str, value: Value) -> Iterator[str]:
    if isinstance(value, np.ndarray):
        array = _real(value)
        yield c_text.define(f"{name}_length", array.size)
        yield c_text.constant_array(name, array)
    else:
        yield c_text.define(name, value)


def _json_files(export: Export) -> Iterator[tuple[str, str]]:
    def listed(_: str, array: Array) -> Mapping[str, object]:
        return {"values": array.ravel()}

    yield f"{export.name}.json", _as_json(export, listed, indent=None)


def _hex_files(export: Export) -> Iterator[tuple[str, str]]:
    yield f"{export.name}.json", _as_json(export, lambda name, _: {"file": f"{name}.hex"}, indent=1)
    for layer in export.layers:
        for key, value in layer.fields.items():
            if isinstance(value, np.ndarray):
                array = _real(value)
                width = array.dtype.itemsize
                title = f"// {key} {array.dtype}{list(array.shape)} of {layer.title}"
                words = array.astype(array.dtype.newbyteorder(">")).tobytes().hex("\n", width)
                version = f"// motelite export, version {FORMAT_VERSION}"
                yield f"op{layer.op}_{key}.hex", f"{version}\n{title}\n{words}"


def _as_json(
    export: Export, contents: Callable[[str, Array], Mapping[str, object]], indent: int | None
) -> str:
    def described(name: str, value: Value) -> object:
        if not isinstance(value, np.ndarray):
            return value
        array = _real(value)
        return {"type": array.dtype.name, "shape": array.shape, **contents(name, array)}

    layers = [
        {
            "op": layer.op,
            "op_name": layer.op_name,
            "output_names": layer.output_names,
            **{key: described(f"op{layer.op}_{key}", value) for key, value in layer.fields.items()},
        }
        for layer in export.layers
    ]
    fields = {**export.provenance, "conventions": _CONVENTIONS, "layers": layers}
    return to_json(fields, indent)


def _real(array: Array) -> Array:
    """A complex array gets a last axis for its two parts."""
    return np.stack([array.real, array.imag], axis=-1) if array.dtype.kind == "c" else array


FORMATS: Mapping[str, Callable[[Export], Iterator[tuple[str, str]]]] = {
    "c": _c_files,
    "json": _json_files,
    "hex": _hex_files,
}
