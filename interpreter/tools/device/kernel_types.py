"""The ops that TFLM has, the operand types that each takes, and the C++ that registers them.

Types that a kernel accepts but misreads, such as int16 in GREATER, are left out.

A signature reads "inputs -> output". `|` separates alternatives and `_` is any type. Omitted
inputs, and those after the last that a signature lists, may have any type.
"""

import itertools
import json
from collections.abc import Iterable, Mapping

from motelite.kernels.runtimes.declared import DeclaredOp

_TO_8 = "float32 int8"
_TO_16 = "float32 int8 int16"
_TO_32 = "float32 int8 int16 int32"
_TO_64 = "float32 int8 int16 int32 int64"
_INDEX = "int32|int64"
# These methods of the resolver are not simply the op's name in camel case.
_RESOLVER_METHODS = {
    "BATCH_MATMUL": "AddBatchMatMul",
    "CUMSUM": "AddCumSum",
    "PADV2": "AddPadV2",
    "TFLM_DECODE": "AddDecode",
    "TFLite_Detection_PostProcess": "AddDetectionPostprocess",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "AddUnidirectionalSequenceLSTM",
    "ethos-u": "AddEthosU",
}


def _each(types: str, signature: str) -> tuple[str, ...]:
    """`signature` with each of `types` in place of T."""
    return tuple(signature.replace("T", name) for name in types.split())


def _lstm(values: str, weights: str, bias: str, cell: str) -> str:
    operands = [values, *[weights] * 8, *"___", *[bias] * 4, *"__", values, cell]
    return f"{' '.join(operands)} -> {values}"


_TYPES_BY_OPS = {
    # Layers
    "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED": (
        "float32 float32 float32 -> float32",
        "int8 int8|int4 int32 -> int8",
        "int16 int8 int32|int64 -> int16",
    ),
    "TRANSPOSE_CONV": (
        "_ float32 float32 float32 -> float32",
        "_ int8 int8 int32 -> int8",
        "_ int8 int16 int16|int32|int64 -> int16",
    ),
    "BATCH_MATMUL": _each(_TO_16, "T T -> T"),
    "SVDF": (
        "float32 float32 float32 float32 float32 -> float32",
        *_each("int8 int16", "int8 int8 T int32 T -> int8"),
    ),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (
        _lstm("float32", "float32", "float32", "float32"),
        _lstm("int8", "int8", "int32", "int16"),
        _lstm("int16", "int8", "int64", "int16"),
    ),
    # Elementwise ops
    "CEIL COS EXP FLOOR LOG NEG ROUND SIN SQRT SQUARE": ("float32 -> float32",),
    "ELU HARD_SWISH": _each(_TO_8, "T -> T"),
    "ABS LEAKY_RELU LOGISTIC RELU RELU6 RSQRT TANH": _each(_TO_16, "T -> T"),
    "FLOOR_DIV FLOOR_MOD": ("float32 float32 -> float32",),
    "ADD_N": _each(_TO_8, "T T -> T"),
    "DIV": _each("float32 int8 int32", "T T -> T"),
    "ADD MUL SQUARED_DIFFERENCE SUB": _each(_TO_32, "T T -> T"),
    "MAXIMUM MINIMUM": _each(_TO_64, "T T -> T"),
    "PRELU": (*_each(_TO_8, "T T -> T"), "int16 int8 -> int16"),
    "EQUAL NOT_EQUAL": _each("float32 int8 int32 int64 bool", "T T -> bool"),
    "GREATER GREATER_EQUAL LESS LESS_EQUAL": _each("float32 int8 int32 int64", "T T -> bool"),
    "LOGICAL_AND LOGICAL_OR": ("bool bool -> bool",),
    "LOGICAL_NOT": ("bool -> bool",),
    "SELECT_V2": _each(_TO_16, "bool T T -> T"),
    "CAST": ("float32|int8|int16|int32|uint32|bool -> float32|int8|int16|int32|uint32|bool",),
    "DEQUANTIZE": ("int8|uint8|int16 -> float32",),
    "QUANTIZE": (
        "float32|int32 -> int8|int16",
        "int8 -> int8|uint8|int16|int32",
        "int16 -> int8|int16|int32",
        "uint8 -> int8",
    ),
    # Reductions
    "AVERAGE_POOL_2D MAX_POOL_2D": _each(_TO_16, "T -> T"),
    "L2_POOL_2D": ("float32 -> float32",),
    "L2_NORMALIZATION LOG_SOFTMAX": _each(_TO_8, "T -> T"),
    "SOFTMAX": (*_each(_TO_16, "T -> T"), "int8 -> int16"),
    "MEAN SUM": _each(_TO_16, "T int32 -> T"),
    "CUMSUM REDUCE_MAX REDUCE_MIN": _each(_TO_8, "T int32 -> T"),
    "REDUCE_ALL": ("bool int32 -> bool",),
    "ARG_MAX ARG_MIN": _each(_TO_8, "T int32 -> int32"),
    "TFLite_Detection_PostProcess": ("float32 float32 float32 -> float32",),
    # Data movement
    "RESHAPE SQUEEZE": ("_ -> _",),
    "BROADCAST_TO": (f"_ {_INDEX} -> _",),
    "SHAPE": ("_ -> int32",),
    "BROADCAST_ARGS": _each("int32 int64", "T T -> T"),
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": _each(_TO_8, "T -> T"),
    "BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND": _each(_TO_8, "T int32 int32 -> T"),
    "GATHER GATHER_ND RESIZE_BILINEAR": _each(_TO_8, "T int32 -> T"),
    "EMBEDDING_LOOKUP": (*_each(_TO_8, "int32 T -> T"), "int32 int8 -> float32"),
    "MIRROR_PAD": _each(_TO_8, f"T {_INDEX} -> T"),
    "EXPAND_DIMS RESIZE_NEAREST_NEIGHBOR TRANSPOSE": _each(_TO_16, "T int32 -> T"),
    "PAD PADV2": _each(_TO_32, "T int32 -> T"),
    "SPLIT": _each(_TO_32, f"{_INDEX} T -> T"),
    "SPLIT_V": _each(_TO_32, f"T _ {_INDEX} -> T"),
    "UNPACK": _each(_TO_32, "T -> T"),
    "DYNAMIC_UPDATE_SLICE": _each(_TO_32, f"T T {_INDEX} -> T"),
    "SLICE": (
        *_each(f"{_TO_32} bool", "T int32 int32 -> T"),
        *_each(f"{_TO_32} bool", "T int64 int64 -> T"),
    ),
    "STRIDED_SLICE": _each(f"{_TO_32} bool", "T int32 int32 int32 -> T"),
    "PACK": _each(_TO_64, "T -> T"),
    "CONCATENATION": _each(f"{_TO_64} bool", "T -> T"),
    "REVERSE_V2": _each(f"{_TO_64} uint8 bool", "T int32 -> T"),
    "FILL": _each("float32 int8 int32", "_ T -> T"),
    "ZEROS_LIKE": _each("float32 int8 int32 int64", "T -> T"),
    # Control flow and state
    "CALL_ONCE VAR_HANDLE WHILE": ("_ -> _",),
    "IF": ("bool -> _",),
    "ASSIGN_VARIABLE": ("resource|int32 -> _",),
    "READ_VARIABLE": ("resource -> _",),
    "CIRCULAR_BUFFER": ("int8 -> int8",),
    # Signal processing
    "SignalDelay SignalFftAutoScale SignalFramer SignalStacker SignalWindow": ("int16 -> int16",),
    "SignalRfft SignalIrfft": _each("float32 int16 int32", "T -> T"),
    "SignalOverlapAdd": _each("float32 int16", "T -> T"),
    "SignalEnergy": ("int16 -> uint32",),
    "SignalFilterBank": ("uint32 -> uint64",),
    "SignalFilterBankSquareRoot": ("uint64 int32 -> uint32",),
    "SignalFilterBankSpectralSubtraction SignalPCAN": ("uint32 -> uint32",),
    "SignalFilterBankLog": ("uint32 -> int16",),
    "TFLM_DECODE": ("_ -> _",),
}
KERNEL_TYPES: Mapping[str, tuple[str, ...]] = {
    name: signatures for names, signatures in _TYPES_BY_OPS.items() for name in names.split()
}


def has_kernel_for_types(op: DeclaredOp) -> bool:
    """Whether TFLM's kernel for the op, which must exist, takes these types."""
    for signature in KERNEL_TYPES[op.name]:
        *inputs, _, output = signature.split()
        pairs = [(output, op.output), *((types, op.input(at)) for at, types in enumerate(inputs))]
        if all(types == "_" or x.is_absent or x.type in types.split("|") for types, x in pairs):
            return True
    return False


def describe_types(op_name: str) -> str:
    """The op's signatures as a remedy quotes them, with each run of one type named once."""
    described = []
    for signature in KERNEL_TYPES[op_name]:
        inputs, _, output = signature.partition(" -> ")
        types = (name for name, _ in itertools.groupby(inputs.replace("_", "").split()))
        described.append(f"{', '.join(types) or 'any'} -> {output.replace('_', 'any')}")
    return "; ".join(described)


def resolver_method(op_name: str) -> str | None:
    """The method of MicroMutableOpResolver that adds the op, if it has one."""
    if op_name in _RESOLVER_METHODS or op_name not in KERNEL_TYPES:
        return _RESOLVER_METHODS.get(op_name)
    if op_name.startswith("Signal"):
        return op_name.replace("Signal", "Add")
    return "Add" + op_name.title().replace("_", "")


def resolver_code(op_names: Iterable[str], variables: int) -> list[str]:
    """The C++ lines. An op that TFLM lacks gets a comment, and a spare slot in the resolver."""
    names = sorted(op_names)
    lines = [f"static tflite::MicroMutableOpResolver<{max(len(names), 1)}> resolver;"]
    for name in names:
        method = resolver_method(name)
        # Quoted and escaped, a name from the file can neither end the comment nor extend it.
        lines.append(f"resolver.{method}();" if method else f"// No kernel for {json.dumps(name)}")
    if variables:
        lines += [
            "auto* allocator = tflite::MicroAllocator::Create(arena, sizeof(arena));",
            f"auto* variables = tflite::MicroResourceVariables::Create(allocator, {variables});",
            "static tflite::MicroInterpreter interpreter(model, resolver, allocator, variables);",
        ]
    return lines
