"""An op's options as a dictionary, from a builtin op's table or a custom op's FlexBuffer map."""

import re
import struct
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from motelite.schema.dialects import TFLITE, Dialect
from motelite.schema.errors import ModelError
from motelite.schema.generated import enum_names, generated_class, slot_count
from motelite.schema.slots import OperatorSlot
from motelite.schema.tables import Table

_UNIONS = (
    ("BuiltinOptions", OperatorSlot.OPTIONS_TYPE, OperatorSlot.OPTIONS),
    ("BuiltinOptions2", OperatorSlot.OPTIONS_2_TYPE, OperatorSlot.OPTIONS_2),
)
# Every other op's table is named after the op.
_TABLE_STEMS = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool2D"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN"), "Reducer"),
    **dict.fromkeys(("REDUCE_ANY", "REDUCE_ALL"), "Reducer"),
    **dict.fromkeys(("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"), "Random"),
    "L2_NORMALIZATION": "L2Norm",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    "CONV_3D_TRANSPOSE": "Conv3D",
}
_OPS_WITH_KNOWN_OPTIONS = {*TFLITE.operators.values(), "INSTANCE_NORM", "RMS_NORM"}
_ENUM_FIELDS = {
    "padding": "Padding",
    "fused_activation_function": "ActivationFunctionType",
    "weights_format": "FullyConnectedOptionsWeightsFormat",
    "kernel_type": "LSTMKernelType",
    "mode": "MirrorPadMode",
    "combiner": "CombinerType",
    "type": "LSHProjectionType",
    "algorithm": "RngAlgorithm",
    "comparison_direction": "StablehloComparisonDirection",
    "compare_type": "StablehloComparisonType",
    "reduce_function": "ReduceWindowFunction",
    "composite_attributes_format": "CustomOptionsFormat",
}
_TYPE_FIELDS = {
    *("quantized_bias_type", "in_data_type", "out_data_type", "output_type", "out_type"),
    *("idx_out_type", "key_dtype", "value_dtype"),
}
_NOT_A_FIELD = re.compile(r"^_|^Init$|^GetRootAs|(Identifier|AsNumpy|Length|IsNone)$")


def _flexbuffer(table: Table, slot: int) -> dict[str, Any] | None:
    if not (data := table.array(slot, "B").tobytes()):
        return None
    from motelite.schema.flexbuffer import read_flexbuffer_map  # Few models need it.

    if entries := read_flexbuffer_map(data, table.file):
        return entries
    raise ModelError("its option quant_spec is not a FlexBuffer map")


# `tflite` lacks Circle's tables, and what LiteRT has added since. Fields are in slot order.
_NEWER_MEMBERS = {
    ("BuiltinOptions", 254): "InstanceNormOptions",
    ("BuiltinOptions", 250): "RmsNormOptions",
    ("BuiltinOptions2", 23): "StablehloCaseOptions",
}
_FLOAT, _BYTE = partial(Table.scalar, code="f"), partial(Table.scalar, code="b")
_NEWER_FIELDS: Mapping[str, Mapping[str, Callable[[Table, int], Any]]] = {
    "InstanceNormOptions": {"epsilon": _FLOAT, "fused_activation_function": _BYTE},
    "RmsNormOptions": {"epsilon": _FLOAT},
    "StablehloCaseOptions": {"branch_subgraph_indices": Table.integers},
    "FullyConnectedOptions": {"quant_spec": _flexbuffer},
}


def read_options(operator: Table, name: str, dialect: Dialect) -> dict[str, Any]:
    """The options of the op `name`. Another op's table counts as none, as in the runtimes."""
    expected = _TABLE_STEMS.get(name, name).replace("_", "").lower() + "options"
    options: dict[str, Any] = {}
    for union, type_slot, table_slot in _UNIONS:
        if not (member := operator.scalar(type_slot, "B")):
            continue
        kind = _NEWER_MEMBERS.get((union, member)) or enum_names(union).get(member)
        if kind and (table := operator.table(table_slot)):
            fields = _fields(table, kind, wanted=kind.lower() == expected)
            options = options or fields
        elif not kind and name in _OPS_WITH_KNOWN_OPTIONS:
            raise ModelError(f"its options are member {member} of {union}, too new for motelite")
    return {field: _named(field, value, dialect) for field, value in options.items()}


def _fields(table: Table, kind: str, wanted: bool) -> dict[str, Any]:
    newer = _NEWER_FIELDS.get(kind, {})
    is_generated = kind not in _NEWER_MEMBERS.values()
    first = slot_count(kind) if is_generated else 0
    table.refuse_unknown_fields(first + len(newer), f"its {kind}")
    if not wanted:
        return {}
    options = dict(_generated_fields(table, generated_class(kind))) if is_generated else {}
    for slot, (field, read) in enumerate(newer.items(), first):
        if (value := read(table, slot)) is not None:
            options[field] = value
    return options


def _generated_fields(table: Table, generated: type) -> Iterator[tuple[str, Any]]:
    reader = generated()
    reader.Init(table.file.content, table.position)
    for field, method, is_vector in _field_methods(generated):
        try:
            if not is_vector:
                value = getattr(reader, method)()
            elif getattr(reader, f"{method}IsNone")():
                value = np.empty(0, np.uint8 if method.endswith("Attributes") else np.int32)
            else:
                value = getattr(reader, f"{method}AsNumpy")()
        except (struct.error, TypeError, ValueError):  # `flatbuffers` reports a stray offset so.
            raise ModelError("its options table is damaged") from None
        if isinstance(value, np.ndarray):
            table.file.spend(value.nbytes)
            value = value.tobytes() if value.dtype == np.uint8 else tuple(value.tolist())
        elif isinstance(value, bytes | None):
            table.file.spend(len(value or b""))
            value = (value or b"").decode(errors="replace")
        yield field, value


@cache
def _field_methods(generated: type) -> list[tuple[str, str, bool]]:
    """Each field's name, the method that reads it, and whether it is a vector."""
    return [
        (re.sub(r"\B(?=[A-Z])", "_", name).lower(), name, hasattr(generated, f"{name}AsNumpy"))
        for name in vars(generated)
        if not _NOT_A_FIELD.search(name)
    ]


def _named(field: str, value: Any, dialect: Dialect) -> Any:
    if field in _TYPE_FIELDS:
        return dialect.type_name(value)
    if field not in _ENUM_FIELDS or isinstance(value, tuple):  # StableHLO's padding is a vector.
        return value
    names = enum_names(_ENUM_FIELDS[field])
    if value not in names:
        raise ModelError(f"its option {field} has the unknown value {value}")
    return names[value]
