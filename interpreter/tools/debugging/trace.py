"""Every layer's values as an .npz file, and how near each layer is to the limits of its types."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from motelite.interpreter.tools.debugging.recording import Activation, Recording
from motelite.interpreter.tools.writing.files import PathLike, write_npz
from motelite.interpreter.values import is_quantized
from motelite.kernels.common.checks import type_range
from motelite.kernels.common.params import Accumulation
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.errors import InputError
from motelite.schema.model import Subgraph
from motelite.schema.tensor import TensorSpec

FORMAT_VERSION = 1
HEADER_KEY = "motelite_trace"
_MAX_NAME_LENGTH = 40


@dataclass(frozen=True)
class Usage:
    """How an activation uses its type. A field is None where it does not apply."""

    lowest: float | None = None
    highest: float | None = None
    saturated_low: float | None = None  # This fraction of the values is the type's lowest.
    saturated_high: float | None = None
    accumulator_bits: int | None = None
    headroom_bits: int | None = None  # It is negative if the largest accumulator overflowed.


def usage_of(activation: Activation) -> Usage:
    value, spec, layer = activation.value, activation.spec, activation.layer
    if not value.size or value.dtype.kind not in "iuf":
        return Usage()
    extremes = value.min().item(), value.max().item()
    if not is_quantized(spec):
        return Usage(*extremes)
    low, high = (float(np.mean(value == limit)) for limit in type_range(spec))
    params = layer.step.kernel.lowered if layer else None
    stage = params.output if isinstance(params, Accumulation) else None
    if not (layer and isinstance(params, Accumulation) and isinstance(stage, Requantization)):
        return Usage(*extremes, low, high)
    accumulators, bits = params.accumulators(layer.inputs), stage.accumulator_bits
    used = max(int(accumulators.max()), ~int(accumulators.min())).bit_length() + 1
    return Usage(*extremes, low, high, bits, bits - used)


def key_of(activation: Activation) -> str:
    """Its key in a trace, which is unique, and safe as a file name if the archive is unpacked."""
    name = re.sub("[^A-Za-z0-9]+", "_", activation.spec.name).lstrip("_")[:_MAX_NAME_LENGTH]
    return f"t{activation.tensor}_{name}".rstrip("_")


def write_trace(recording: Recording, path: PathLike, keep: Iterable[PathLike] = ()) -> None:
    """Save the recording in the layout of docs/mismatch.md. `path` may not be one of `keep`."""
    activations = recording.activations.values()
    tensors = [
        {"key": key_of(each), **each.identity(), **_scales_of(each.spec)} for each in activations
    ]
    header = {"version": FORMAT_VERSION, **recording.run.provenance, "tensors": tensors}
    arrays = {key_of(each): each.value for each in activations}
    inputs = [*keep, recording.run.model.source]
    write_npz(path, {HEADER_KEY: np.array(json.dumps(header)), **arrays}, inputs)


def traced_tensors(header: str, graph: Subgraph) -> dict[int, str]:
    """The key of each tensor that is not empty. The trace must be of a model like `graph`."""
    declared = dict(enumerate(graph.tensors))
    try:
        fields = json.loads(header)
        version = fields["version"]
        listed = fields["tensors"] if version == FORMAT_VERSION else []
        keys = {each["tensor"]: str(each["key"]) for each in listed if all(each["shape"])}
        foreign = [each["key"] for each in listed if not _is_of(each, declared.get(each["tensor"]))]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError("the trace's header is damaged") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"this trace has version {version!r:.20}, and this release reads "
            f"version {FORMAT_VERSION}; upgrade motelite"
        )
    if foreign:
        raise InputError(
            f"this is a trace of another model, whose tensor {foreign[0]} has another type or "
            "scale; compare against that model itself"
        )
    return keys


def _is_of(listed: Mapping[str, Any], spec: TensorSpec | None) -> bool:
    if spec is None:
        return False
    wanted = {"type": spec.type, **_scales_of(spec)}
    # They are compared as text, so that a scale of NaN equals itself.
    return all(repr(listed[field]) == repr(value) for field, value in wanted.items())


def _scales_of(spec: TensorSpec) -> dict[str, Any]:
    quantization = spec.quantization if is_quantized(spec) else None
    return {
        "scales": quantization.scales.ravel().tolist() if quantization else [],
        "zero_points": quantization.zero_points.ravel().tolist() if quantization else [],
    }
