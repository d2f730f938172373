"""Forms on which a runtime crashes or returns garbage, so that motelite gives the true result.

Each comes with a warning, since that runtime will not agree. A kernel warns by itself where it
takes its own numbers to tell, as with a multiplier that is too large.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from motelite.kernels.runtimes.declared import DeclaredOp, has_zero_point
from motelite.schema.tensor import TensorSpec

TRUE_RESULT = "motelite gives the true result"

_CONVOLUTIONS = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV"
_SEQUENCE_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
_LSTMS = f"LSTM {_SEQUENCE_LSTM} BIDIRECTIONAL_SEQUENCE_LSTM"
_NARROW = ("int8", "uint8", "int4", "int2")
_Test = Callable[[DeclaredOp], object]


class _Correction(NamedTuple):
    runtime: str
    ops: str  # their names
    applies: _Test
    fault: str


def _has(x: str, weights: str = "") -> _Test:
    """Whether the first two inputs are of these types."""
    return lambda op: op.input(0).type == x and weights in ("", op.input(1).type)


def _is_hybrid(op: DeclaredOp) -> bool:
    return op.output.type == "float32" and any(x.type in _NARROW for x in op.inputs[1:3])


def _is_per_channel(spec: TensorSpec) -> bool:
    return spec.quantization is not None and spec.quantization.per_channel


def _has_blocks(op: DeclaredOp) -> bool:
    return bool(getattr(op.input(1).quantization, "block_size", 0))


def _is_plain(op: DeclaredOp, types: tuple[str, ...] = ("int16",)) -> bool:
    return op.input(0).type in types and op.input(0).quantization is None


def _has_narrow_bias(op: DeclaredOp) -> bool:
    at = {"TRANSPOSE_CONV": 3, _SEQUENCE_LSTM: 13}.get(op.name, 2)
    return op.output.type == "int16" and not op.input(at).is_absent and op.input(at).type == "int32"


def _overflows_table(kind: str) -> _Test:
    return lambda op: op.output.type == kind and op.ratio(0)[0] >= 2**31 / 255


def _has_wide_difference(op: DeclaredOp) -> bool:
    scales = [x.quantization.scales.max(initial=0) for x in op.inputs if x.quantization]
    largest = 2 * float(max(scales, default=0))
    output = op.output.quantization
    return op.output.type == "int8" and bool(output and (largest**2 / 2**14 >= output.scales).any())


def _has_several_batch_axes(op: DeclaredOp) -> bool:
    return _is_hybrid(op) and sum(extent > 1 for extent in op.input(0).shape[:-2]) > 1


def _has_odd_cell_scale(op: DeclaredOp) -> bool:
    cell = op.input(19).quantization
    if not (cell and op.output.type == "int8" and len(op.op.intermediates) == 5):
        return False
    powers = 2.0 ** np.arange(-15, -8)
    return not np.isclose(cell.scales.max(initial=0), powers, rtol=7e-4, atol=0).any()


def _widens_with_peepholes(op: DeclaredOp) -> bool:
    cells, outputs = op.input(10), op.input(16)
    is_wider = not (cells.is_absent or outputs.is_absent) and outputs.shape[:1] > cells.shape
    return op.output.type == "int8" and is_wider


def _confuses_directions(op: DeclaredOp) -> bool:
    time_major = op.option("time_major")
    if op.name.endswith("LSTM"):
        return bool(op.option("merge_outputs") and not time_major) and op.input(0).shape[:1] > (1,)
    return _is_hybrid(op) if time_major else not op.input(9).is_absent and op.input(10).is_absent


def _has_odd_slice(op: DeclaredOp) -> bool:
    """An ellipsis for no axes, or one index with a negative stride."""
    strides = op.input(3)
    slicing = strides.size - op.option("new_axis_mask").bit_count() - 1
    backward = np.flatnonzero(strides.value.real < 0)[:32] if strides.value is not None else ()
    picks = any(op.option("shrink_axis_mask") >> min(int(entry), 32) & 1 for entry in backward)
    return picks or bool(op.option("ellipsis_mask") and slicing >= op.input(0).rank)


def _has_wrong_multiplier(op: DeclaredOp) -> bool:
    depths = [depth * op.option("depth_multiplier") for depth in op.input(0).shape[-1:]]
    return depths != [*op.input(1).shape[-1:]]


def _has_awkward_length(op: DeclaredOp) -> bool:
    length = op.op.options.get("fft_length")
    if op.output.type != "float32" or not isinstance(length, int) or length <= 0:
        return False
    # A length with no prime factor above 5 divides a large power of 30.
    return length == 2 or 30**64 % length != 0


def _of(runtime: str, *rows: tuple[str, _Test, str]) -> tuple[_Correction, ...]:
    return tuple(_Correction(runtime, *row) for row in rows)


_BOTH: tuple[tuple[str, _Test, str], ...] = (
    (_CONVOLUTIONS, lambda op: op.input(1).type == "int16", "misreads int16 weights"),
    ("PRELU", lambda op: _is_per_channel(op.input(1)), "ignores alpha's scales for each channel"),
    (
        "MEAN SUM",
        lambda op: _is_plain(op, ("int8", "uint8", "int16")),
        "takes integers of 8 or 16 bits to be quantized, though these have no scale",
    ),
    (
        "MEAN SUM",
        lambda op: op.input(0).quantization and not op.input(0).size,
        "fails on an empty input",
    ),
    ("STRIDED_SLICE", _has_odd_slice, "misreads an empty ellipsis, or an index with a stride < 0"),
    (
        _LSTMS,
        lambda op: (
            op.output.type == "float32"
            and op.option("fused_activation_function", "NONE") == "NONE"
            and op.option("kernel_type", "FULL") == "FULL"
        ),
        "leaves values unwritten with the activation NONE",
    ),
)
_LITERT = _of(
    "LiteRT",
    *_BOTH,
    (
        "FULLY_CONNECTED",
        lambda op: {op.input(0).type, op.output.type} == {"int8", "int16"},
        "cannot go from int8 to int16, or back",
    ),
    (
        "FULLY_CONNECTED",
        lambda op: (
            _is_hybrid(op) and op.option("asymmetric_quantize_inputs") and not op.is_stored(1)
        ),
        "keeps the row sums of the first weights that it is given",
    ),
    ("BATCH_MATMUL", _has_several_batch_axes, "takes the wrong rows' scales across batch axes"),
    ("CONV_2D", _has("float32", "float16"), "misreads float16 weights"),
    ("CONV_2D", _has("float32", "int2"), "misreads int2 weights"),
    ("DEPTHWISE_CONV_2D", _has("int16", "int4"), "misreads int4 weights"),
    ("DIV NOT_EQUAL", _is_plain, "takes int16 to be quantized, though this has no scale"),
    ("SQUARED_DIFFERENCE", _has_wide_difference, "aborts at an output multiplier of 1 or more"),
    ("GELU", _overflows_table("uint8"), "overflows at 2**31 steps of the output"),
    ("PRELU", _has("int16", "int16"), "reads an int16 alpha as int8"),
    ("POW", _has("int32"), "has no defined result if a power overflows"),
    (
        "GATHER EMBEDDING_LOOKUP",
        lambda op: any(x.type == "int4" and sum(x.shape[-1:]) % 2 for x in op.inputs),
        "misplaces int4 rows of odd length",
    ),
    ("DILATE", lambda op: not op.input(0).size, "gives an empty axis a negative length"),
    (_LSTMS, _has_odd_cell_scale, "needs a cell scale that is a power of two, 2**-15 to 2**-9"),
    (_LSTMS, _widens_with_peepholes, "overruns peepholes with more outputs than cells"),
    (
        "BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN",
        _confuses_directions,
        "mixes up the sequences of this form",
    ),
    ("SVDF", lambda op: op.input(4).type == "int8", "reads an int8 state as int16"),
)
_LITERT_REFERENCE = _of(
    "LiteRT's reference kernel",
    (
        "FULLY_CONNECTED",
        lambda op: _has_blocks(op) and not getattr(op.input(1).quantization, "block_shape", ()),
        "ignores blockwise scales",
    ),
)
_TFLM = _of(
    "TFLM",
    *_BOTH,
    (
        f"{_CONVOLUTIONS} FULLY_CONNECTED SVDF {_SEQUENCE_LSTM}",
        _is_hybrid,
        "has no kernel for floats with integer weights, and may read those as floats",
    ),
    ("FULLY_CONNECTED", lambda op: op.input(1).sparsity, "reads sparse weights as dense"),
    ("FULLY_CONNECTED", _has_blocks, "does not read the scales of blocks"),
    (
        "CONV_2D DEPTHWISE_CONV_2D",
        lambda op: op.output.type == "int16" and any(map(has_zero_point, [op.input(0), op.output])),
        "ignores the zero point of an int16 tensor",
    ),
    (
        f"DEPTHWISE_CONV_2D TRANSPOSE_CONV {_SEQUENCE_LSTM}",
        _has_narrow_bias,
        "reads the int32 bias of an int16 layer as int64",
    ),
    ("DEPTHWISE_CONV_2D", _has_wrong_multiplier, "trusts its depth_multiplier over the shapes"),
    (
        "BATCH_MATMUL",
        lambda op: op.output.type != "float32" and _is_per_channel(op.input(1)),
        "ignores the scales for each channel",
    ),
    (
        "MUL",
        lambda op: _is_plain(op) or (op.input(0).type == "int16" != op.output.type),
        "multiplies int16 only if that is quantized, and only into int16",
    ),
    ("GREATER", _has("int16"), "misreads int16"),
    ("ELU", _overflows_table("int8"), "overflows at 2**31 steps of the output"),
    (
        "CAST",
        lambda op: op.input(0).type == "float32" and "int" in op.output.type,
        "has no defined result for a float outside the integer type",
    ),
    (
        "MEAN",
        lambda op: op.output.type == "float32" and not op.input(0).size,
        "fails on an empty input",
    ),
    (
        "TFLite_Detection_PostProcess",
        lambda op: (
            op.op.options.get("max_classes_per_detection", 1) != 1
            and not op.op.options.get("use_regular_nms")
        ),
        "writes past its outputs with several classes for each detection",
    ),
    (
        "STRIDED_SLICE",
        lambda op: any(map(op.option, ("ellipsis_mask", "new_axis_mask", "offset"))),
        "ignores ellipsis_mask, new_axis_mask and offset",
    ),
    ("SLICE", lambda op: not op.is_stored(2), "keeps the declared shape, whatever the size is"),
    ("CONCATENATION", lambda op: op.inputs and not op.input(0).rank, "cannot join scalars"),
    (
        _SEQUENCE_LSTM,
        lambda op: op.option("fused_activation_function", "NONE") != "TANH",
        "has no activation but TANH",
    ),
    ("SVDF", lambda op: op.output.type == "int8" and op.input(3).is_absent, "needs a bias"),
    ("SignalRfft SignalIrfft", _has_awkward_length, "fails at this length"),
    ("CIRCULAR_BUFFER", lambda op: op.input(0).shape[:1] > (1,), "shifts only the first batch"),
)
_LIBRARIES = _of(
    "This firmware",
    ("FULLY_CONNECTED", _has_narrow_bias, "reads the int32 bias of an int16 layer as int64"),
)
_TABLES = {
    "LiteRT": _LITERT,
    "LiteRT's reference kernels": _LITERT + _LITERT_REFERENCE,
    "TFLM": _TFLM,
    "TFLM with a kernel library": _TFLM + _LIBRARIES,
}


def corrections(runtime: str, op: DeclaredOp) -> Iterator[str]:
    if runtime.startswith("LiteRT") and any(x.palette_bits for x in op.inputs):
        yield f"LiteRT takes the indices of compressed weights for their values; {TRUE_RESULT}"
    for name, ops, applies, fault in _TABLES[runtime]:
        if op.name in ops and op.name in ops.split() and applies(op):
            yield f"{name} {fault}; {TRUE_RESULT}"
