"""What differs between .tflite and .circle files, and how to tell them from other files."""

from collections.abc import Mapping

from motelite._frozen import frozen
from motelite.schema.errors import ModelError
from motelite.schema.generated import enum_names


@frozen()
class Dialect:
    """The names of a format's ids. Each `refused_` table describes what we do not read."""

    name: str
    operators: Mapping[int, str]
    types: Mapping[int, str]
    blockwise_quantization: int  # This is its QuantizationDetails id.
    refused_types: Mapping[int, str]
    refused_quantization: Mapping[int, str]  # The key is a QuantizationDetails id.

    def type_name(self, type_id: int) -> str:
        if type_id in self.refused_types:
            raise ModelError(f"the type {self.refused_types[type_id]} is not supported")
        return self.types.get(type_id, f"unknown_type_{type_id}")


_OPERATORS = {**enum_names("BuiltinOperator"), 209: "STABLEHLO_CASE"}
_TYPES = {type_id: name.lower() for type_id, name in enum_names("TensorType").items()}
_TYPES |= {19: "int2", 20: "uint4", 21: "float8_e4m3fn", 22: "float8_e5m2"}

TFLITE = Dialect(
    name="tflite",
    operators=_OPERATORS,
    types=_TYPES,
    blockwise_quantization=2,
    refused_types={},
    refused_quantization={1: "custom quantization", 3: "multi-axis quantization"},
)
CIRCLE = Dialect(
    name="circle",
    operators={
        **_OPERATORS,
        -2: "INSTANCE_NORM",
        -3: "BCQ_FULLY_CONNECTED",
        -4: "BCQ_GATHER",
        -5: "GRU",
        -6: "RMS_NORM",
        -7: "ROPE",
        -8: "RUN_MODEL",
        -9: "ATTENTION",
    },
    types={**_TYPES, -1: "uint4"},
    blockwise_quantization=3,
    refused_types={
        -2: "GGML_Q4_0",
        -3: "GGML_Q4_1",
        -4: "GGML_Q8_0",
        -5: "GGML_Q8_1",
        -6: "MXFP4",
        -7: "MXINT8",
    },
    refused_quantization={1: "custom quantization", 2: "MX quantization"},
)

_BY_IDENTIFIER = {b"TFL3": TFLITE, b"CIR0": CIRCLE}
_CONVERT = "; convert it to .tflite first"
_OTHER_FORMATS = {
    b"version https://git-lfs": "a Git LFS pointer, not the model itself; run `git lfs pull`",
    b"\x89HDF": "a Keras (HDF5) file" + _CONVERT,
    b"PK\x03\x04": "a zip archive, such as a Keras or PyTorch file" + _CONVERT,
    b"\x08": "a protocol buffer, such as an ONNX model or a SavedModel" + _CONVERT,
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"\x93NUMPY": "a NumPy array, not a model",
    b"<!doctype html": "a web page, not the model itself; download the raw file",
}


def has_model_identifier(content: bytes) -> bool:
    return content[4:8] in _BY_IDENTIFIER


def dialect_of(content: bytes) -> Dialect:
    """The dialect that a file declares."""
    if has_model_identifier(content):
        return _BY_IDENTIFIER[content[4:8]]
    refuse_foreign_file(content)
    raise ModelError("this is not a .tflite or .circle model: it lacks their file identifier")


def refuse_foreign_file(content: bytes) -> None:
    """Name the kinds of file that people often take for a model."""
    if not content:
        raise ModelError("the file is empty")
    opening = content[:64].lstrip().lower()
    for start, description in _OTHER_FORMATS.items():
        if opening.startswith(start.lower()):
            raise ModelError(f"this is {description}")
