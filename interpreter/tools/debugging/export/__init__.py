"""Each layer's parameters and golden vectors, for ports to other libraries and to hardware."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from motelite.interpreter.tools.debugging.export.formats import files_of
from motelite.interpreter.tools.debugging.export.parameters import Value, fields_of
from motelite.interpreter.tools.debugging.recording import Recording, record
from motelite.interpreter.tools.writing.files import PathLike
from motelite.interpreter.tools.writing.folders import write_folder
from motelite.kernels.runtimes import DEFAULT, TFLM

# A loop of `layer_parameters` over the ops then repeats the run only once.
_UNDER_TFLM = WeakKeyDictionary[Recording, Recording]()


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
    if in_float := [each.step.index for each in layers if _requantizes_in_float(layers[each])]:
        warnings.warn(
            f"{recording.run.arithmetic} requantizes ops {in_float} in floating point, so they "
            "have no multiplier and shift; a fixed-point port needs --arithmetic tflm",
            stacklevel=2,
        )
    return Written(chosen, list(files))


def _requantizes_in_float(fields: Mapping[str, Value]) -> bool:
    return "real_multiplier" in fields and "multiplier" not in fields


def _for_port(recording: Recording) -> Recording:
    """With no runtime named, the run is repeated under TFLM, whose kernels are in fixed point."""
    if recording.run.arithmetic != DEFAULT.name:
        return recording
    if recording not in _UNDER_TFLM:
        _UNDER_TFLM[recording] = record(recording.run.with_settings(arithmetic=TFLM))
    return _UNDER_TFLM[recording]
