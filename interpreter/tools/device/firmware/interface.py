"""The C interface of a model and its self-test, which are the same whatever runs the model.

The templates beside this file are C, but for their `$slots`. A name of the user's replaces `model`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import NamedTuple

import numpy as np

from motelite.interpreter.network import entry_of, fresh, observe
from motelite.interpreter.tools.debugging.recording import Run
from motelite.interpreter.tools.writing import c_text
from motelite.schema.errors import InputError
from motelite.schema.model import Subgraph
from motelite.schema.tensor import DTYPES, Array, TensorSpec

_KINDS = {"i": "SIGNED", "u": "UNSIGNED", "b": "UNSIGNED"}
_UNPRINTABLE = ("resource", "int4", "uint4", "int2")
_FLOAT_TOLERANCE = 1e-4  # of an output's largest magnitude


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


def filled(template: str, name: str, /, **slots: str | int | Iterable[str]) -> str:
    """A template of this folder. A slot that is given several lines has one below the other."""
    text = files(__package__).joinpath(template).read_text("ascii")
    text = re.sub(r'\bmodel(?=_|\.h"|: )', name, text)
    text = re.sub(r"\bMODEL_", f"{name.upper()}_", text)
    lines = {
        key: str(each) if isinstance(each, str | int) else "\n".join(each)
        for key, each in slots.items()
    }
    return Template(text).substitute(lines)


def interface_files(run: Run, name: str, arena_bytes: int, more: str = "") -> dict[str, str]:
    """NAME.h, with `more` at its end, and NAME_test.c, whose golden values come from `run`."""
    c_text.check_name(name)
    graph = run.model.subgraphs[entry_of(run.network).subgraph]
    ports = ports_of(graph)
    for port in ports:
        if _kind(port.spec) is None:
            raise InputError(
                f"{run.model.source}: C has no type here for the {port.role} {port.spec}"
            )
    constants = [c_text.define(f"{name}_arena_bytes", arena_bytes)]
    constants += (line for port in ports for line in _constants(name, port))
    functions = (f"{port.c_type} *{name}_{port.label}(void *arena);" for port in ports)
    return {
        f"{name}.h": filled("model.h", name, constants=constants, ports=functions, more=more),
        f"{name}_test.c": _self_test(name, graph, ports, _golden_values(run, ports)),
    }


def _kind(spec: TensorSpec) -> str | None:
    if spec.type in _UNPRINTABLE or spec.type not in DTYPES:
        return None
    return "FLOAT" if spec.type == "float32" else _KINDS.get(spec.dtype.kind)


def _constants(name: str, port: Port) -> Iterator[str]:
    spec, prefix = port.spec, f"{name}_{port.label}"
    yield f"\n/* {c_text.quoted(spec.name)}: {spec.type}{list(spec.shape)} */"
    yield c_text.define(f"{prefix}_bytes", spec.nbytes)
    if spec.quantization and not spec.quantization.per_channel:
        yield c_text.define(f"{prefix}_scale", float(spec.quantization.scales[0]), "f")
        yield c_text.define(f"{prefix}_zero_point", int(spec.quantization.zero_points[0]))


def _golden_values(run: Run, ports: Sequence[Port]) -> list[Array]:
    """For each port, its values in every run."""
    network = fresh(run.network)
    runs = []
    for inputs in (*run.earlier, run.inputs):
        arrays = Run(network, inputs).arrays
        runs.append([*arrays, *observe(network, arrays, lambda *_: None)])
        for port, array in zip(ports, runs[-1], strict=True):
            if array.size != port.spec.size:
                raise InputError(
                    f"{run.model.source}: the {port.role} {port.spec} has the shape "
                    f"{list(array.shape)} in this run, but firmware has only the file's shapes"
                )
    by_port = zip(ports, zip(*runs, strict=True), strict=True)
    return [
        np.array([each.ravel() for each in arrays], port.spec.dtype) for port, arrays in by_port
    ]


def _self_test(name: str, graph: Subgraph, ports: Sequence[Port], golden: Sequence[Array]) -> str:
    written = (tensor for op in graph.operators for tensor in op.outputs)
    specs = {tensor: graph.tensors[tensor] for tensor in (*graph.inputs, *written, *graph.outputs)}
    print_inputs, set_inputs, check_outputs = [], [], []
    for port, values in zip(ports, golden, strict=True):
        place, known = (
            f"{name}_{port.label}(arena)",
            f"{name}_golden_{port.label} + run * {port.spec.size}",
        )
        if port.role == "input":
            print_inputs.append(f"    say_tensor({port.tensor}, {place}, {name.upper()}_VALUES);")
            set_inputs.append(f"        memcpy({place}, {known}, {port.spec.nbytes});")
        else:
            arguments = f"{port.tensor}, {place}, {known}, {_tolerance(values)}"
            check_outputs.append(f"        if (check({arguments})) return 1;")
    return filled(
        "model_test.c",
        name,
        runs=len(golden[0]) if golden else 1,
        golden=map(
            c_text.constant_array, (f"{name}_golden_{port.label}" for port in ports), golden
        ),
        tensors=(
            f"    {{{tensor}, {kind}, {spec.dtype.itemsize}, {spec.size}}},"
            for tensor, spec in specs.items()
            if (kind := _kind(spec))
        ),
        has_no_ports=" || ".join(f"!{name}_{port.label}(arena)" for port in ports if port.spec.size)
        or "0",
        print_inputs=print_inputs,
        set_inputs=set_inputs,
        check_outputs=check_outputs,
    )


def _tolerance(values: Array) -> str:
    if values.dtype.kind != "f":
        return "0"
    largest = float(np.abs(values[np.isfinite(values)]).max(initial=0))
    return c_text.number(_FLOAT_TOLERANCE * largest, "f")
