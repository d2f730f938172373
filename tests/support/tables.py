"""Writes any table of the TFLite schema from plain Python values."""

import importlib
from functools import cache
from types import SimpleNamespace

import numpy as np
import tflite
from flatbuffers import flexbuffers


def _key(name):
    """Makes CONV_2D, Conv2D and conv_2d the same word."""
    return name.replace("_", "").lower()


def members(enum):
    return {name: code for name, code in vars(enum).items() if not name.startswith("_")}


TYPE_CODES = {name.lower(): code for name, code in members(tflite.TensorType).items()}
TYPE_CODES |= {"int2": 19, "uint4": 20}

_OFFSET = "UOffsetTRelative"
_MOST_SLOTS = 64
_NEWER_SLOTS = {"quant_spec": "slot_5"}
# Tables that the tflite package lacks: each field's kind, in slot order.
_EXTRA_TABLES = {
    "BlockwiseQuantization": dict.fromkeys(("scales", "zero_points", "block_size"), "Int32")
    | {"block_shape": _OFFSET},
    "StablehloCaseOptions": {"branch_subgraph_indices": _OFFSET},
    "CompressionMetadata": {"schema_version": "Uint32", "subgraphs": _OFFSET},
    "CompressedSubgraph": {"lut_tensors": _OFFSET},
    "LutTensor": {"tensor": "Int32", "value_buffer": "Uint32", "index_bitwidth": "Uint8"},
    "InstanceNormOptions": {"epsilon": "Float32", "fused_activation_function": "Int8"},
    "RmsNormOptions": {"epsilon": "Float32"},
}

_OPTIONS_UNIONS = {
    "builtin_options": members(tflite.BuiltinOptions)
    | {"InstanceNormOptions": 254, "RmsNormOptions": 250},
    "builtin_options_2": members(tflite.BuiltinOptions2) | {"StablehloCaseOptions": 23},
}

# Ops whose options table is not named after them.
_OPTIONS_NAMED = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "MaximumMinimum": "MAXIMUM MINIMUM",
    "L2Norm": "L2_NORMALIZATION",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "Conv3D": "CONV_3D_TRANSPOSE",
    "Random": "RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL",
}

_ENUM_FIELDS = {
    "padding": tflite.Padding,
    "fused_activation_function": tflite.ActivationFunctionType,
    "weights_format": tflite.FullyConnectedOptionsWeightsFormat,
    "kernel_type": tflite.LSTMKernelType,
    "mode": tflite.MirrorPadMode,
    "combiner": tflite.CombinerType,
    "type": tflite.LSHProjectionType,
    "reduce_function": tflite.ReduceWindowFunction,
    "algorithm": tflite.RngAlgorithm,
    "comparison_direction": tflite.StablehloComparisonDirection,
    "compare_type": tflite.StablehloComparisonType,
    "composite_attributes_format": tflite.CustomOptionsFormat,
}
_TYPE_FIELDS = {
    *("output_type", "out_type", "in_data_type", "out_data_type", "idx_out_type"),
    *("quantized_bias_type", "key_dtype", "value_dtype"),
}


@cache
def _generated_functions(table):
    module = importlib.import_module(f"tflite.{table}")
    return {_key(name): function for name, function in vars(module).items()}


def _write_value(builder, value):
    """Text, bytes and arrays are stored apart from their table, which keeps the offset."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, bytes):
        builder.Prep(16, len(value))
        return builder.CreateByteVector(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    return value.item() if isinstance(value, np.generic) else value


def write_table(builder, table, **fields):
    """Writes one table and returns its offset. A field that is None is left out.

    One called `slot_7` goes in that slot, whatever the schema says.
    """
    values = {
        name: _write_value(builder, value) for name, value in fields.items() if value is not None
    }
    kinds = _EXTRA_TABLES.get(table, {})
    builder.StartObject(_MOST_SLOTS)  # the empty ones at the end are not written
    for name, value in values.items():
        if (slot := _NEWER_SLOTS.get(name, name)).startswith("slot_"):
            kind = "Int32" if isinstance(fields[name], int) else _OFFSET
            getattr(builder, f"Prepend{kind}Slot")(int(slot.removeprefix("slot_")), value, None)
        elif name in kinds:
            getattr(builder, f"Prepend{kinds[name]}Slot")(list(kinds).index(name), value, None)
        elif not kinds and _key(f"add{name}") in _generated_functions(table):
            _generated_functions(table)[_key(f"add{name}")](builder, value)
        else:
            raise ValueError(f"{table} has no field {name!r}")
    return builder.EndObject()


def write_offsets(builder, offsets):
    """Writes a vector of tables that are already written."""
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return builder.EndVector()


def _option_value(table, name, value):
    if isinstance(value, str) and name in _TYPE_FIELDS:
        return TYPE_CODES[value]
    if isinstance(value, str) and name in _ENUM_FIELDS:
        return getattr(_ENUM_FIELDS[name], value)
    if isinstance(value, dict):
        return bytes(flexbuffers.Dumps(value))
    if not isinstance(value, list | tuple | np.ndarray):
        return value
    if name == "boundaries":
        return np.array(value, np.float32)
    if table in _EXTRA_TABLES:
        return np.array(value, np.int32)
    # The generated code reveals a vector's element size only by what it asks of a builder.
    start_vector = _generated_functions(table)[_key(f"start{name}vector")]
    size = start_vector(SimpleNamespace(StartVector=lambda size, *_: size), 0)
    return np.array(value, f"i{size}")


def write_options(builder, op_name, options):
    """Writes a builtin op's options. Returns the Operator fields that point to them."""
    stem = next((stem for stem, ops in _OPTIONS_NAMED.items() if op_name in ops.split()), op_name)
    for union, tables in _OPTIONS_UNIONS.items():
        for table, code in tables.items():
            if _key(table) == _key(f"{stem}Options"):
                fields = {name: _option_value(table, name, options[name]) for name in options}
                return {union: write_table(builder, table, **fields), f"{union}_type": code}
    if options:
        raise ValueError(f"{op_name} has no options table")
    return {}
