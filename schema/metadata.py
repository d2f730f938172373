"""What a model says about its own use: the TFLITE_METADATA flatbuffer, and the zip appended to it.

A `position` counts the main subgraph's inputs or outputs.
"""

import io
import json
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from motelite.schema.errors import LimitError, ModelError, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.model import Model
from motelite.schema.tables import Flatbuffer, Table
from motelite.schema.tensor import Array

_ENTRY = "TFLITE_METADATA"
_IDENTIFIER = b"M001"
# `zipfile` also reports damage with these. A RuntimeError is a member that is encrypted or too new.
_ZIP_DAMAGE = (zlib.error, struct.error, EOFError, OverflowError, ValueError, RuntimeError)

# These are the slots of the metadata schema, table by table.
_MODEL_SUBGRAPHS = 3
_SUBGRAPH_INPUTS, _SUBGRAPH_OUTPUTS = 2, 3
_TENSOR_CONTENT, _TENSOR_PROCESS_UNITS, _TENSOR_FILES = 3, 4, 6
_UNION_TYPE, _UNION_VALUE = 0, 1  # Both Content and ProcessUnit have these.
_NORMALIZATION_MEAN, _NORMALIZATION_STD = 0, 1
_AUDIO_SAMPLE_RATE = 0
_FILE_NAME, _FILE_TYPE = 0, 2

_NORMALIZATION_UNIT = 1
_AUDIO_CONTENT = 4
_LABEL_FILE_TYPES = (2, 3)  # These are TENSOR_AXIS_LABELS and TENSOR_VALUE_LABELS.


def attached_files(model: Model, limits: Limits = DEFAULT_LIMITS) -> Mapping[str, bytes]:
    """The files of the zip appended to the model, by name. It is empty if there is no zip."""
    import zipfile  # It is slow to import.

    with located(f"{model.source}: the appended zip"):
        try:
            if not zipfile.is_zipfile(stream := io.BytesIO(model.content)):
                return {}
            archive = zipfile.ZipFile(stream)
            members = [each for each in archive.infolist() if not each.filename.endswith("/")]
            size = sum(max(each.file_size, each.compress_size) for each in members)
            limits.check("zip_bytes", size, "its unpacked size")
            # Only these unpack a bounded piece at a time, whatever size a member declares.
            methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            if any(each.compress_type not in methods for each in members):
                raise NotImplementedError("its compression method is not supported")
            # Asking for a byte more reaches the end, where the checksum is tested.
            return {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
        except LimitError:
            raise
        except (zipfile.BadZipFile, *_ZIP_DAMAGE) as error:
            raise ModelError(f"it cannot be read: {error}") from None


def ultralytics_fields(model: Model, limits: Limits = DEFAULT_LIMITS) -> Mapping[str, Any]:
    """The metadata.json that Ultralytics' exporter appends, with `task` and `names`, or nothing."""
    with suppress(ValueError, RecursionError):  # Any tool may append a file of that name.
        fields = json.loads(attached_files(model, limits).get("metadata.json", b""))
        if isinstance(fields, dict) and {"task", "names", "imgsz"} <= fields.keys():
            return fields
    return {}


def input_normalization(model: Model, position: int) -> tuple[Array, Array] | None:
    """The mean and std of (value - mean) / std. Each has one entry, or one per channel."""
    with _described(model, _SUBGRAPH_INPUTS, position) as tensor:
        units = tensor.tables(_TENSOR_PROCESS_UNITS) if tensor else ()
        options = next(filter(None, (_union_member(u, _NORMALIZATION_UNIT) for u in units)), None)
        if options is None:
            return None
        mean, std = options.array(_NORMALIZATION_MEAN, "f"), options.array(_NORMALIZATION_STD, "f")
        if not mean.size or not std.size or len({mean.size, std.size} - {1}) > 1:
            raise ModelError(f"its normalization has {mean.size} means and {std.size} deviations")
        if not (np.isfinite(mean).all() and np.isfinite(std).all() and std.all()):
            raise ModelError("its normalization is not finite, or divides by zero")
        return mean, std


def input_sample_rate(model: Model, position: int) -> int | None:
    """The sample rate in hertz, if the input is described as audio."""
    with _described(model, _SUBGRAPH_INPUTS, position) as tensor:
        content = tensor.table(_TENSOR_CONTENT) if tensor else None
        audio = _union_member(content, _AUDIO_CONTENT) if content else None
        return (audio.scalar(_AUDIO_SAMPLE_RATE, "I") or None) if audio else None


def output_label_file(model: Model, position: int) -> str | None:
    """The name, among `attached_files`, of the output's labels. The first locale is the default."""
    with _described(model, _SUBGRAPH_OUTPUTS, position) as tensor:
        for file in tensor.tables(_TENSOR_FILES) if tensor else ():
            if file.scalar(_FILE_TYPE, "b") in _LABEL_FILE_TYPES:
                return file.text(_FILE_NAME)
    return None


@contextmanager
def _described(model: Model, side: int, position: int) -> Iterator[Table | None]:
    """The TensorMetadata of an input or output, if there is one."""
    content = model.metadata.get(_ENTRY, b"")
    with located(f"{model.source}: {_ENTRY}"):
        if content and content[4:8] != _IDENTIFIER:
            raise ModelError("it is damaged, or of an unknown version")
        subgraphs = Flatbuffer(content).root().tables(_MODEL_SUBGRAPHS) if content else []
        tensors = subgraphs[0].tables(side) if subgraphs else []
        yield tensors[position] if 0 <= position < len(tensors) else None


def _union_member(holder: Table, member: int) -> Table | None:
    return holder.table(_UNION_VALUE) if holder.scalar(_UNION_TYPE, "B") == member else None
