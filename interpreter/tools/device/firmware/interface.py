"""The C interface of a model and its self-test, which are the same whatever runs the model.

The templates beside this file are C, but for their `$slots`. The user's name replaces `model`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import NamedTuple

import numpy as np

from motelite.interpreter.tools.debugging.recording import Run, subgraph_of
from motelite.interpreter.tools.writing import c_text
from motelite.schema.errors import InputError, located
from motelite.schema.model import Subgraph
from motelite.schema.tensor import DTYPES, Array, TensorSpec

_KINDS = {"i": "SIGNED", "u": "UNSIGNED", "b": "UNSIGNED"}
_UNPRINTABLE = ("resource", "int4", "uint4", "int2")
_FLOAT_TOLERANCE = 1e-4  # This is relative to an output's largest magnitude.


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


def interface_files(
    run: Run, name: str, arena_bytes: int, more: str = "", graph: Subgraph | None = None
) -> dict[str, str]:
    """NAME.h, with `more` at its end, and NAME_test.c, whose golden values come from `run`.

    `graph` has the tensors' shapes on the device, if they are not those of the file.
    """
    c_text.check_name(name)
    graph = graph or subgraph_of(run.network)
    ports = ports_of(graph)
    with located(run.model.source):
        header = header_of(ports, name, arena_bytes, more)
    return {f"{name}.h": header, f"{name}_test.c": _self_test(run, name, graph, ports)}


def header_of(ports: Sequence[Port], name: str, arena_bytes: int, more: str = "") -> str:
    for port in ports:
        if _kind(port.spec) is None:
            raise InputError(f"C has no type here for the {port.role} {port.spec}")
    constants = [c_text.define(f"{name}_arena_bytes", arena_bytes)]
    constants += (line for port in ports for line in _constants(name, port))
    functions = (f"{port.c_type} *{name}_{port.label}(void *arena);" for port in ports)
    return render("model.h", name, constants=constants, ports=functions, more=more)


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


def _golden_values(run: Run, ports: Sequence[Port]) -> tuple[list[Array], list[bool]]:
    """Each port's values in every run, and whether each run reached all the outputs."""
    network, source = run.network.fresh(), run.model.source
    runs, reached, done = [], [], set[int]()
    for inputs in (*run.earlier, run.inputs):
        arrays = Run(network, inputs).arrays
        done.clear()
        runs.append([*arrays, *network.observe(arrays, lambda step, *_: done.add(step.index))])
        reached.append(len(done) == len(subgraph_of(network).operators))
        for port, array in zip(ports, runs[-1], strict=True):
            if array.size != port.spec.size:
                raise InputError(
                    f"{source}: the {port.role} {port.spec} has the shape {list(array.shape)} "
                    "in this run, but firmware has only the file's shapes"
                )
    if not any(reached):
        raise InputError(f"{source}: it gives outputs only every few runs; add runs with --earlier")
    by_port = zip(ports, zip(*runs, strict=True), strict=True)
    golden = [
        np.array([each.ravel() for each in arrays], port.spec.dtype) for port, arrays in by_port
    ]
    return golden, reached


def _self_test(run: Run, name: str, graph: Subgraph, ports: Sequence[Port]) -> str:
    golden, reached = _golden_values(run, ports)
    arrays = [c_text.constant_array("has_outputs", np.array(reached))]
    null_checks, print_inputs, set_inputs, check_outputs = [], [], [], []
    for port, values in zip(ports, golden, strict=True):
        pointer, array = f"{name}_{port.label}(arena)", f"{name}_golden_{port.label}"
        expected = f"{array} + run * {port.spec.size}"
        arrays.append(c_text.constant_array(array, values))
        null_checks += [f"!{pointer}"] if port.spec.size else []
        if port.role == "input":
            print_inputs.append(
                f"    print_tensor({port.tensor}, {pointer}, {name.upper()}_VALUES);"
            )
            set_inputs.append(f"        memcpy({pointer}, {expected}, {port.spec.nbytes});")
        else:
            arguments = f"{port.tensor}, {pointer}, {expected}, {_tolerance(values)}"
            check_outputs.append(f"        if (check_output({arguments})) return 1;")
    return render(
        "model_test.c",
        name,
        runs=len(reached),
        golden=arrays,
        tensors=_tensor_rows(graph),
        has_null_tensor=" || ".join(null_checks) or "0",
        print_inputs=print_inputs,
        set_inputs=set_inputs,
        check_outputs=check_outputs,
    )


def _tensor_rows(graph: Subgraph) -> Iterator[str]:
    written = (tensor for op in graph.operators for tensor in op.outputs)
    for tensor in dict.fromkeys((*graph.inputs, *written, *graph.outputs)):
        spec = graph.tensors[tensor]
        if kind := _kind(spec):
            yield f"    {{{tensor}, {kind}, {spec.dtype.itemsize}, {spec.size}}},"


def _tolerance(values: Array) -> str:
    if values.dtype.kind != "f":
        return "0"
    largest = float(np.abs(values[np.isfinite(values)]).max(initial=0))
    return c_text.number(_FLOAT_TOLERANCE * largest, "f")
