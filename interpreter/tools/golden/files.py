"""Golden files, which hold samples and real runtimes' answers. docs/golden.md has the format."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from motelite.interpreter import values
from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import Checksum
from motelite.interpreter.tools.golden.runtimes import RUNTIMES, Answer, Runtime
from motelite.interpreter.tools.golden.samples import Sample, layer_tensors
from motelite.interpreter.tools.inputs.arrays import Archive, open_npz
from motelite.interpreter.tools.writing.files import PathLike, write_npz
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, MoteliteError, located
from motelite.schema.tensor import Array, Quantization, TensorSpec

FORMAT_VERSION = 1
_HEADER = "motelite_golden"


class Golden(NamedTuple):
    samples: Sequence[Sample]
    answers: Mapping[Runtime, Sequence[Answer]]
    model_changed: bool = False
    is_drawn: bool = False  # The inputs came from a seed.


def write_golden(
    path: PathLike, network: Network, golden: Golden, keep: Iterable[PathLike]
) -> None:
    if os.path.exists(path):
        with located(path), open_npz(Path(path), network.settings.limits) as archive:
            held = set(_header(archive)["runtimes"])
            if lost := held - {each.arithmetic for each in golden.answers}:
                raise InputError(f"its answers of {min(lost)} would be lost; delete it first")
    arrays = _stacked("input", [each.inputs for each in golden.samples])
    arrays["resets"] = np.array([each.resets for each in golden.samples])
    for runtime, answers in golden.answers.items():
        arrays |= _stacked(f"{runtime.arithmetic}_output", [each.outputs for each in answers])
        if tensors := list(set.intersection(*(set(each.layers) for each in answers))):
            rows = [[vars(each.layers[n])["crc32"] for n in tensors] for each in answers]
            arrays[f"{runtime.arithmetic}_checksums"] = np.array([tensors, *rows], np.uint32)
    header = {
        "version": FORMAT_VERSION,
        "model_crc32": zlib.crc32(network.model.content),
        "runtimes": {each.arithmetic: each.version for each in golden.answers},
        "drawn": golden.is_drawn,
        **_layout(network),
    }
    write_npz(path, {_HEADER: np.array(json.dumps(header)), **arrays}, keep)


def read_golden(path: PathLike, network: Network) -> Golden:
    """If the model's scales have changed since, the values are converted to the new ones."""
    with located(path), open_npz(Path(path), network.settings.limits) as archive:
        try:
            arrays = {name: archive.array(name).read() for name in archive.names if name != _HEADER}
            return _unpacked(_header(archive), arrays, network)
        except MoteliteError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"the golden file is damaged: {error!r}") from None


def _header(archive: Archive) -> Any:
    if _HEADER not in archive.names:
        raise InputError("this is not a golden file, as `motelite verify --save` writes them")
    header = json.loads(str(archive.array(_HEADER).read()))
    if header["version"] != FORMAT_VERSION:
        raise InputError(f"its format is version {header['version']}; update motelite to read it")
    return header


def _unpacked(header: dict[str, Any], arrays: Mapping[str, Array], network: Network) -> Golden:
    def rows(prefix: str, saved: Sequence[Any], specs: Sequence[TensorSpec]) -> list[Arrays]:
        if [each["shape"] for each in saved] != [list(spec.shape) for spec in specs]:
            raise InputError("the model has changed its inputs or outputs; record the file again")
        stacks = [
            _converted(arrays[f"{prefix}{n}"], saved[n], spec, saturates=prefix == "input")
            for n, spec in enumerate(specs)
        ]
        return [[stack[at, ...] for stack in stacks] for at in range(len(arrays["resets"]))]

    inputs, answers = rows("input", header["inputs"], network.inputs), {}
    # In another graph, or under other scales, a checksum is that of other integers.
    is_alike = all(header[key] == value for key, value in _layout(network).items())
    for name in (each for each in RUNTIMES if each in header["runtimes"]):
        table = arrays.get(f"{name}_checksums") if is_alike else None
        tensors, *checksums = [[]] * (len(inputs) + 1) if table is None else table.tolist()
        layers = (dict(zip(tensors, map(Checksum, row), strict=False)) for row in checksums)
        outputs = rows(f"{name}_output", header["outputs"], network.outputs)
        answers[Runtime(name, header["runtimes"][name])] = list(map(Answer, outputs, layers))
    samples = list(map(Sample, inputs, arrays["resets"].tolist()))
    has_changed = header["model_crc32"] != zlib.crc32(network.model.content)
    return Golden(samples, answers, has_changed, header.get("drawn", True))


def _layout(network: Network) -> dict[str, Any]:
    inputs, outputs = (list(map(_described, side)) for side in (network.inputs, network.outputs))
    return {"layers": layer_tensors(network), "inputs": inputs, "outputs": outputs}


def _stacked(prefix: str, rows: Sequence[Arrays]) -> dict[str, Array]:
    columns = list(zip(*rows, strict=True))
    if any(each.shape != column[0].shape or not each.size for column in columns for each in column):
        raise InputError("a golden file cannot hold tensors that are empty, or change their shape")
    return {f"{prefix}{position}": np.stack(column) for position, column in enumerate(columns)}


def _described(spec: TensorSpec) -> dict[str, Any]:
    described: dict[str, Any] = {"type": spec.type, "shape": list(spec.shape)}
    if spec.quantization and values.is_quantized(spec) and not spec.quantization.per_channel:
        scales, zero_points = spec.quantization.scales, spec.quantization.zero_points
        described |= {"scale": scales.item(), "zero_point": zero_points.item()}
    return described


def _converted(stack: Array, saved: Mapping[str, Any], spec: TensorSpec, saturates: bool) -> Array:
    if saved == (new := _described(spec)):
        return stack
    old = Quantization(saved["scale"], saved["zero_point"]) if "scale" in saved else None
    real = TensorSpec.of(stack, old).dequantize(stack)
    if saturates or "scale" not in new:
        return values.saturate(spec, real)
    return np.asarray(np.rint(real / new["scale"]) + new["zero_point"], np.int64)
