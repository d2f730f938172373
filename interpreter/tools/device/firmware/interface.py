"""The C interface of a model, which is the same whatever runs the model.

The templates beside this file are C, but for their `$slots`. The user's name replaces `model`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template
from typing import NamedTuple

from motelite.interpreter.tools.writing import c_text
from motelite.interpreter.values import is_quantized
from motelite.kernels.common.checks import type_range
from motelite.schema.errors import InputError
from motelite.schema.model import Subgraph
from motelite.schema.tensor import DTYPES, TensorSpec

_KINDS = {"i": "SIGNED", "u": "UNSIGNED", "b": "UNSIGNED"}
_UNPRINTABLE = ("resource", "int4", "uint4", "int2")


class Port(NamedTuple):
    """An input or an output, whose values the function `NAME_input0` or the like points to."""

    role: str  # "input" or "output"
    position: int
    tensor: int
    spec: TensorSpec

    @property
    def label(self) -> str:
        return f"{self.role}{self.position}"

    @property
    def c_type(self) -> str:
        return c_text.type_of(self.spec.dtype)


def ports_of(graph: Subgraph) -> list[Port]:
    return [
        Port(role, position, tensor, graph.tensors[tensor])
        for role, tensors in (("input", graph.inputs), ("output", graph.outputs))
        for position, tensor in enumerate(tensors)
    ]


def render(template: str, name: str, /, **slots: str | int | Iterable[str]) -> str:
    """Fill in a template of this folder. An iterable gives a slot one line for each item."""
    text = files(__package__).joinpath(template).read_text("ascii")
    names = {"model": name, "MODEL": name.upper()}
    text = re.sub(r'\b(model|MODEL)(?=_|\.h"|: )', lambda match: names[match[0]], text)
    lines = {
        key: str(each) if isinstance(each, str | int) else "\n".join(each)
        for key, each in slots.items()
    }
    return Template(text).substitute(lines)


def header_of(
    ports: Sequence[Port],
    name: str,
    arena: Iterable[str],
    labels: Mapping[str, Sequence[str]] = {},
    more: str = "",
    cxx: str = "",
) -> str:
    """NAME.h, with `more` declarations for C and `cxx` for C++. `labels` go by the port's own."""
    constants = list(arena)
    for port in ports:
        if kind_of(port.spec) is None:
            raise InputError(f"C has no type here for the {port.role} {port.spec}")
        constants += _port_lines(name, port, labels.get(port.label, ()))
    functions = (f"{port.c_type} *{name}_{port.label}(void *arena);" for port in ports)
    return render("model.h", name, constants=constants, ports=functions, more=more, cxx=cxx)


def kind_of(spec: TensorSpec) -> str | None:
    if spec.type in _UNPRINTABLE or spec.type not in DTYPES:
        return None
    return "FLOAT" if spec.type == "float32" else _KINDS.get(spec.dtype.kind)


def _port_lines(name: str, port: Port, labels: Sequence[str]) -> Iterator[str]:
    spec, prefix = port.spec, f"{name}_{port.label}".upper()
    yield f"\n/* {c_text.quoted(spec.name)}: {spec.type} */"
    for key, value in ("BYTES", spec.nbytes), ("COUNT", spec.size), ("RANK", spec.rank):
        yield c_text.define(f"{prefix}_{key}", value)
    yield f"#define {prefix}_SHAPE {{{', '.join(map(str, spec.shape or (1,)))}}}"
    if names := ", \\\n    ".join(map(c_text.quoted, labels)):
        yield f"#define {prefix}_LABELS {{{names}}}"
    if not spec.quantization or spec.quantization.per_channel:
        return
    scale, zero_point = f"{prefix}_SCALE", f"{prefix}_ZERO_POINT"
    yield c_text.define(scale, float(spec.quantization.scales[0]), "f")
    yield c_text.define(zero_point, int(spec.quantization.zero_points[0]))
    if port.role == "output" and is_quantized(spec):
        yield f"static inline float {name}_dequantize_{port.label}({port.c_type} quantized) {{"
        yield f"    return {scale} * ((float)quantized - {zero_point});\n}}"
    elif spec.dtype.itemsize <= 2 and is_quantized(spec):
        low, high = type_range(spec)
        yield f"static inline {port.c_type} {name}_quantize_{port.label}(float real) {{"
        yield f"    const float rounded = roundf(real / {scale}) + {zero_point};"
        yield f"    return ({port.c_type})fminf(fmaxf(rounded, {low}.0f), {high}.0f);\n}}"
