"""NAME_test.c: runs the model here, and fills the template with what each layer must give."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from motelite.interpreter.graph import Step
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import Checksum
from motelite.interpreter.tools.debugging.recording import Run
from motelite.interpreter.tools.device.firmware.interface import Port, kind_of, ports_of, render
from motelite.interpreter.tools.golden.samples import layer_tensors
from motelite.interpreter.tools.inputs.conversion import random_range
from motelite.interpreter.tools.writing import c_text
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, LimitError, OpError
from motelite.schema.model import Subgraph
from motelite.schema.tensor import Array, TensorSpec

_RANDOM_RUNS, _RANDOM_RUNS_WITH_STATE = 2, 32
_FLOAT_TOLERANCE = 1e-4  # This is relative to an output's largest magnitude.


class _Expected(NamedTuple):
    ports: Arrays
    checksums: dict[int, int]
    has_outputs: bool
    resets: bool


def self_test(run: Run, name: str, graph: Subgraph, by_rows: bool) -> str:
    """`graph` has the tensors' shapes on the device."""
    ports, network, random = ports_of(graph), run.network.fresh(), []
    inputs = [port for port in ports if port.role == "input"]
    with suppress(OpError, LimitError):  # A made-up input may be a bad index or divisor.
        for at in range(_RANDOM_RUNS_WITH_STATE if network.has_state else _RANDOM_RUNS):
            arrays = [_random(each.spec, at * len(inputs) + each.position) for each in inputs]
            random.append(_expected(network, arrays, ports, at == 0))
    stream = [(each, at == 0) for at, each in enumerate((*run.earlier, run.inputs))]
    golden = [
        _expected(network, Run(network, each).arrays, ports, resets or at == 0)
        for at, (each, resets) in enumerate((*run.also_tested, *stream))
    ]
    runs, rows = random + golden, dict(_tensor_rows(network, graph))
    if not any(each.has_outputs for each in runs):
        raise InputError("it gives outputs only every few runs; add runs with --earlier")
    table = np.array([[each.checksums.get(tensor, 0) for tensor in rows] for each in runs], "u4")
    arrays_in_c = [
        c_text.constant_array("has_outputs", np.array([each.has_outputs for each in runs])),
        c_text.constant_array("resets", np.array([each.resets for each in runs])),
        c_text.constant_array("checksums", table),
    ]
    print_inputs, set_inputs, take_outputs, check_outputs = (list[str]() for _ in range(4))
    for at, port in enumerate(ports):
        values = np.array([each.ports[at].ravel() for each in golden], port.spec.dtype)
        pointer, array = f"{name}_{port.label}(arena)", f"{name}_golden_{port.label}"
        tensor = f"{port.tensor}, {pointer}"
        stored = f"{array} + (run - RANDOM_RUNS) * {port.spec.size}"
        arrays_in_c.append(c_text.constant_array(array, values))
        if port.role == "input":
            seed = f"run * {len(inputs)} + {port.position}"
            print_inputs.append(f"    if (detail) print_tensor({tensor}, {name.upper()}_VALUES);")
            set_inputs += (
                f"        if (is_golden) memcpy({pointer}, {stored}, {port.spec.nbytes});",
                f"        else fill_randomly({tensor}, {seed}, {_random_bits(port.spec)});",
            )
        else:
            largest = float(np.abs(values[np.isfinite(values)], dtype=float).max(initial=0))
            tolerance = c_text.number(_FLOAT_TOLERANCE * largest, "f")
            take_outputs.append(f"            take_tensor({tensor});")
            check_outputs.append(
                f"        if (check_output({tensor}, {stored}, {tolerance})) return 1;"
            )
    function = "by_rows(arena, on_layer, take_row)" if by_rows else "observed(arena, on_layer)"
    null_checks = [f"!{name}_{port.label}(arena)" for port in ports if port.spec.size]
    return render(
        "model_test.c",
        name,
        random_runs=len(random),
        runs=len(runs),
        count=len(rows),
        golden=arrays_in_c,
        tensors=rows.values(),
        invoke=f"{name}_invoke_{function}",
        has_null_tensor=" || ".join(null_checks) or "0",
        print_inputs=print_inputs,
        set_inputs=set_inputs,
        take_outputs=take_outputs,
        check_outputs=check_outputs,
    )


def _expected(network: Network, inputs: Arrays, ports: Sequence[Port], resets: bool) -> _Expected:
    checksums, done = dict[int, int](), set[int]()

    def take(step: Step, _: Arrays, outputs: Arrays) -> None:
        done.add(step.index)
        checksums.update(zip(step.op.outputs, map(_checksum, outputs), strict=True))

    if resets:
        network.reset()
    arrays = [*inputs, *network.observe(inputs, take)]
    for port, array in zip(ports, arrays, strict=True):
        if array.size != port.spec.size:
            raise InputError(
                f"the {port.role} {port.spec} has the shape {list(array.shape)} in this run, but "
                "firmware has only the file's shapes"
            )
    operators = network.subgraph.operators
    return _Expected(arrays, checksums, len(done) == len(operators), resets)


@np.errstate(all="ignore")
def _checksum(values: Array) -> int:
    """This is `take_row` of the template."""
    if values.dtype != np.float32:
        return Checksum.of(values).crc32
    total = np.abs(values.ravel(), dtype=float) @ (1 + np.arange(values.size) % 7)
    return int(np.float32(total).view(np.uint32))


def _random_bits(spec: TensorSpec) -> int:
    low, high = random_range(spec)
    return 8 if spec.type == "float32" else (high - low).bit_length()


def _random(spec: TensorSpec, seed: int) -> Array:
    """This is `fill_randomly` of the template."""
    hashes: Array = (
        np.arange(spec.size, dtype=np.uint32) + (seed << 20 & 0xFFFFFFFF) + 1
    ) * 0x9E3779B1
    hashes = (hashes ^ hashes >> 15) * 0x85EBCA6B >> 32 - _random_bits(spec)
    values = hashes / 128 - 1 if spec.type == "float32" else hashes
    return np.asarray(values.astype(spec.dtype).reshape(spec.shape))


def _tensor_rows(network: Network, graph: Subgraph) -> Iterator[tuple[int, str]]:
    exact = set(layer_tensors(network, exact=True))
    ops = {
        tensor: f"op {n} {op.name}" for n, op in enumerate(graph.operators) for tensor in op.outputs
    }
    for tensor in dict.fromkeys((*graph.inputs, *ops, *graph.outputs)):
        if kind := kind_of(spec := graph.tensors[tensor]):
            is_checked = tensor in exact or (tensor in ops and kind == "FLOAT")
            op = c_text.quoted(ops[tensor]) if is_checked else "NULL"
            yield tensor, f"    {{{tensor}, {kind}, {spec.dtype.itemsize}, {spec.size}, {op}}},"
