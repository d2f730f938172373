"""The known bugs of LiteRT and TFLM that a model's file shows, op by op.

Loading a model under a runtime's arithmetic warns of them, and the check before flashing reports
them. Where a bug shows only in a kernel's own numbers, such as a multiplier, that kernel warns.
The bugs of CMSIS-NN and ESP-NN that depend on their buffers are in `interpreter/tools/device`.
"""

from collections.abc import Callable

import numpy as np

from motelite.kernels.runtimes import rules
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import LSTM, Rule, activation_of, is_per_channel

_CONVOLUTIONS = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV"
_LSTMS = f"LSTM {LSTM} BIDIRECTIONAL_SEQUENCE_LSTM"
_NARROW = ("int8", "uint8", "int4", "int2")
_Test = Callable[[DeclaredOp], object]
_ONE_SCALE = "quantize that tensor with one scale"
_EXPLICIT_SLICE = "slice every axis explicitly, and add new axes with a RESHAPE"


def _has(x: str, weights: str = "") -> _Test:
    """Whether the first two inputs are of these types."""
    return lambda op: op.input(0).type == x and weights in ("", op.input(1).type)


def _is_hybrid(op: DeclaredOp) -> bool:
    return op.output.type == "float32" and any(x.type in _NARROW for x in op.inputs[1:3])


def _has_blocks(op: DeclaredOp) -> bool:
    return any(spec.quantization and spec.quantization.block_size for spec in op.inputs)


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


def _mixes_directions(op: DeclaredOp) -> bool:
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


def _has_unusual_fft_length(op: DeclaredOp) -> bool:
    length = op.op.options.get("fft_length")
    if op.output.type != "float32" or not isinstance(length, int) or length <= 0:
        return False
    # A length with no prime factor above 5 divides a large power of 30.
    return length == 2 or 30**64 % length != 0


def _int32_bias(ops: str) -> Rule:
    def applies(op: DeclaredOp) -> bool:
        bias = op.input({"TRANSPOSE_CONV": 3, LSTM: 13}.get(op.name, 2))
        return op.output.type == "int16" and bias.type == "int32"

    remedy = "quantize with int64 biases, the converter's default for int16"
    return Rule(ops, applies, "reads the int32 bias of an int16 layer as int64", remedy)


def _unquantized(ops: str, types: str = "int8 uint8 int16") -> Rule:
    def applies(op: DeclaredOp) -> bool:
        return any(rules.lacks_scale(op, name) for name in types.split())

    return Rule(ops, applies, "needs a scale for 8-bit and 16-bit integers", "use int32")


_BOTH = (
    Rule(
        "MEAN SUM",
        lambda op: op.input(0).quantization and not op.input(0).size,
        "leaves its output unwritten if the input is empty",
    ),
    Rule(_CONVOLUTIONS, lambda op: op.input(1).type == "int16", "misreads int16 weights"),
    Rule("PRELU", lambda op: is_per_channel(op.input(1)), "ignores per-channel scales", _ONE_SCALE),
    Rule(
        "STRIDED_SLICE",
        _has_odd_slice,
        "misreads an empty ellipsis, or an index with a negative stride",
        _EXPLICIT_SLICE,
    ),
)
_LITERT = (
    *_BOTH,
    _unquantized("DIV MEAN SUM"),
    _unquantized("MUL", "int8 uint8"),
    _unquantized("NOT_EQUAL", "int16"),
    Rule(
        _LSTMS,
        lambda op: (
            op.output.type == "float32"
            and activation_of(op) == "NONE"
            and op.option("kernel_type", "FULL") == "FULL"
        ),
        "leaves values unwritten with the activation NONE",
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda op: {op.input(0).type, op.output.type} == {"int8", "int16"},
        "cannot go from int8 to int16, or back",
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda op: (
            _is_hybrid(op) and op.option("asymmetric_quantize_inputs") and not op.is_stored(1)
        ),
        "keeps the row sums of the first weights that it is given",
    ),
    Rule("BATCH_MATMUL", _has_several_batch_axes, "takes the wrong rows' scales across batch axes"),
    Rule("CONV_2D", _has("float32", "float16"), "misreads float16 weights"),
    Rule("CONV_2D", _has("float32", "int2"), "misreads int2 weights"),
    Rule("DEPTHWISE_CONV_2D", _has("int16", "int4"), "misreads int4 weights"),
    Rule("", lambda op: any(x.palette_bits for x in op.inputs), "misreads compressed weights"),
    Rule("SQUARED_DIFFERENCE", _has_wide_difference, "aborts at an output multiplier of 1 or more"),
    Rule("GELU", _overflows_table("uint8"), "overflows at 2**31 LSBs of the output"),
    Rule("PRELU", _has("int16", "int16"), "reads an int16 alpha as int8"),
    Rule("POW", _has("int32"), "has no defined result if a power overflows"),
    Rule(
        "GATHER EMBEDDING_LOOKUP",
        lambda op: any(x.type == "int4" and sum(x.shape[-1:]) % 2 for x in op.inputs),
        "misplaces int4 rows of odd length",
    ),
    Rule("DILATE", lambda op: not op.input(0).size, "gives an empty axis a negative length"),
    Rule(_LSTMS, _has_odd_cell_scale, "needs a cell scale that is a power of two, 2**-15 to 2**-9"),
    Rule(_LSTMS, _widens_with_peepholes, "overruns peepholes with more outputs than cells"),
    Rule(
        "BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN",
        _mixes_directions,
        "mixes up the sequences in this layout",
    ),
    Rule("SVDF", lambda op: op.input(4).type == "int8", "reads an int8 state as int16"),
)
_LITERT_REFERENCE = (
    Rule(
        "FULLY_CONNECTED",
        lambda op: _has_blocks(op) and not getattr(op.input(1).quantization, "block_shape", ()),
        "ignores blockwise scales in its reference kernel",
    ),
)

# TFLM has no kernel for these types, and may not say so.
_TFLM_TYPES = (
    Rule(
        f"{_CONVOLUTIONS} FULLY_CONNECTED SVDF {LSTM}",
        _is_hybrid,
        "has no hybrid kernels, and may read integer weights as floats",
    ),
    Rule("MUL", lambda op: op.input(0).type == "int16" != op.output.type, "writes only int16"),
    Rule("GREATER", _has("int16"), "misreads int16"),
)
TFLM_CRASHES = (
    _unquantized("ADD SQUARED_DIFFERENCE SUB"),
    Rule("CONCATENATION", lambda op: not op.input(0).rank, "crashes on scalars", "use PACK"),
    Rule("SVDF", lambda op: op.input(3).is_absent, "needs a bias", rules.GIVE_BIAS),
)
# TFLM gives garbage and no error.
TFLM_GARBAGE = (
    *_BOTH,
    _unquantized("DIV MEAN MUL SUM TRANSPOSE_CONV"),
    _int32_bias(f"DEPTHWISE_CONV_2D TRANSPOSE_CONV {LSTM}"),
    Rule("", _has_blocks, "ignores blockwise scales", "quantize that tensor per channel"),
    Rule(
        "",
        lambda op: op.name != "DENSIFY" and any(spec.sparsity for spec in op.inputs),
        "reads sparse weights as if they were dense",
        "convert without EXPERIMENTAL_SPARSITY",
    ),
    Rule(
        "ADD AVERAGE_POOL_2D CONV_2D DEPTHWISE_CONV_2D DIV FULLY_CONNECTED L2_POOL_2D MAX_POOL_2D "
        "MUL SUB TRANSPOSE_CONV",
        lambda op: activation_of(op) in ("TANH", "SIGN_BIT"),
        "ignores a fused TANH or SIGN_BIT",
        rules.SEPARATE_ACTIVATION,
    ),
    Rule(
        _CONVOLUTIONS,
        rules.has_int16_zero_point,
        "ignores the zero point of an int16 tensor",
        rules.SYMMETRIC,
    ),
    Rule("DEPTHWISE_CONV_2D", _has_wrong_multiplier, "trusts its depth_multiplier over the shapes"),
    Rule(
        "BATCH_MATMUL",
        lambda op: any(map(is_per_channel, op.inputs)),
        "ignores per-channel scales",
        _ONE_SCALE,
    ),
    Rule("ELU", _overflows_table("int8"), "overflows at 2**31 LSBs of the output"),
    Rule(
        "MEAN",
        lambda op: op.output.type == "float32" and not op.input(0).size,
        "fails on an empty input",
    ),
    Rule(
        "TFLite_Detection_PostProcess",
        lambda op: (
            op.op.options.get("max_classes_per_detection", 1) != 1
            and not op.op.options.get("use_regular_nms")
        ),
        "writes past its outputs if max_classes_per_detection is above 1",
        "export with max_classes_per_detection=1",
    ),
    Rule(
        "STRIDED_SLICE",
        lambda op: any(map(op.option, ("ellipsis_mask", "new_axis_mask", "offset"))),
        "ignores ellipsis_mask, new_axis_mask and offset",
        _EXPLICIT_SLICE,
    ),
    Rule(
        "STRIDED_SLICE",
        lambda op: op.input(1).size < op.input(0).rank,
        "needs a begin, an end and a stride for every axis",
        _EXPLICIT_SLICE,
    ),
    Rule(LSTM, lambda op: activation_of(op) != "TANH", "has no activation but TANH", "use tanh"),
    Rule("MIRROR_PAD", lambda op: not op.op.options, "reads a mode that the op does not have"),
    Rule(
        "SignalRfft SignalIrfft",
        _has_unusual_fft_length,
        "fails at this fft_length",
        "use a power of two above 2",
    ),
    Rule(
        "CIRCULAR_BUFFER",
        lambda op: op.input(0).shape[:1] > (1,),
        "shifts only the first batch",
        "convert with a batch size of 1",
    ),
)
# TFLM goes wrong only for some input values.
TFLM_FOR_SOME_INPUTS = (
    Rule(
        "CAST",
        lambda op: op.input(0).type == "float32" and "int" in op.output.type,
        "has no defined result for a float outside the integer type",
        "clamp the values first",
    ),
    Rule(
        "SLICE",
        lambda op: not op.is_stored(2),
        "keeps the declared output shape, whatever size is computed",
        rules.STATIC_SHAPES,
    ),
)
# TFLM is wrong by a rule, which our kernels copy under its arithmetic. They warn by themselves.
TFLM_COPIED = (
    Rule(
        "ADD",
        lambda op: op.output.type == "int32" and activation_of(op) != "NONE",
        "ignores a fused activation on int32",
        rules.SEPARATE_ACTIVATION,
    ),
    Rule(
        "ADD_N CUMSUM",
        lambda op: rules.zero_point_of(op.input(0)),
        "subtracts the input's zero point once too often",
        "use ADD, or float32",
    ),
    Rule("RELU6", rules.requantizes, "does not requantize its output", rules.SAME_QUANTIZATION),
    Rule(
        "L2_NORMALIZATION LOGISTIC TANH",
        lambda op: op.output.type == "int8" and rules.has_unusual_output(op),
        "ignores the quantization of an int8 output",
        rules.STANDARD_OUTPUT,
    ),
    Rule(
        "PAD", rules.has_int16_zero_point, "pads int16 with 0, not the zero point", rules.SYMMETRIC
    ),
    Rule(
        "DEQUANTIZE EMBEDDING_LOOKUP",
        lambda op: any(map(is_per_channel, op.inputs)),
        "uses the first scale for every channel",
        _ONE_SCALE,
    ),
    Rule(
        "SPACE_TO_BATCH_ND",
        lambda op: rules.zero_point_of(op.output) and any(rules.values_of(op.input(2))),
        "pads with 0, not the zero point",
        "pad with a PAD op first, or convert so that the convolution keeps its own dilation",
    ),
)
CMSIS_NN_AND_ESP_NN = (_int32_bias("FULLY_CONNECTED"),)

_TFLM = _TFLM_TYPES + TFLM_CRASHES + TFLM_GARBAGE + TFLM_FOR_SOME_INPUTS
# For each value of `Arithmetic.known_bugs`: the runtime, and the bugs that motelite does not copy.
_TABLES = {
    "LiteRT": ("LiteRT", _LITERT),
    "LiteRT's reference kernels": ("LiteRT", _LITERT + _LITERT_REFERENCE),
    "TFLM": ("TFLM", _TFLM),
    "TFLM with a kernel library": ("TFLM", _TFLM + CMSIS_NN_AND_ESP_NN),
}


def known_bugs(table: str, op: DeclaredOp) -> list[str]:
    """A warning for each bug that will make the runtime disagree with motelite on this op."""
    runtime, bugs = _TABLES[table]
    causes = (bug.cause for bug in bugs if bug.matches(op))
    return [f"{runtime} {cause}; motelite gives the true result" for cause in causes]
