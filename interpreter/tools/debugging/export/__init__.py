"""Each layer's parameters and golden vectors, for ports to other libraries and to hardware."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from motelite.interpreter.tools.debugging.export.formats import export
from motelite.interpreter.tools.debugging.export.parameters import Value, fields_of
from motelite.interpreter.tools.debugging.recording import Recording
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.folders import write_folder
from motelite.kernels.quantization.requantization import Rounding


class Written(NamedTuple):
    ops: list[int]
    files: list[str]  # the main one is first


def layer_parameters(recording: Recording, op: int) -> dict[str, Value]:
    """What `export_layers` writes of an op, such as its weights, multipliers and shifts."""
    return copy.deepcopy(fields_of(recording.layer(op)))  # the kernel goes on using its own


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
    exported = export(recording, ops, name)
    files = exported.files(format)
    # The json and hex formats share NAME.json, so each replaces the other. A header can stay.
    owner = f"export --name {name}" + (" --format c" if format == "c" else "")
    write_folder(folder, files, owner, [*keep, recording.run.model.source], force)
    rules = {layer.op: layer.fields.get("rounding") for layer in exported.layers}
    if in_float64 := [op for op, rule in rules.items() if rule == Rounding.FLOAT64.value]:
        warnings.warn(
            f"under the {recording.run.arithmetic} arithmetic, ops {in_float64} rescale in "
            "float64; a fixed-point port needs the vectors of --arithmetic tflm",
            stacklevel=2,
        )
    return Written(list(rules), list(files))
