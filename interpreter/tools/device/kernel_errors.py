"""What makes a TFLM kernel fail in Prepare or Eval, although it has the op's types."""

from motelite.kernels.runtimes import rules
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import LSTM, Rule, is_per_channel, scale_of, zero_point_of


def _mixes_quantization(op: DeclaredOp) -> bool:
    checked = op.inputs[2:] if op.name == "PADV2" else op.inputs
    values = (spec for spec in checked + op.outputs if spec.type == "int8")
    return len({(scale_of(spec), zero_point_of(spec)) for spec in values}) > 1


def _is_standard_lstm(op: DeclaredOp) -> bool:
    gates_are_full = all(op.input(position).rank == 2 for position in range(1, 9))
    extras = (op.input(position) for position in (9, 10, 11, 16, 17, 20, 21, 22, 23))
    return len(op.op.inputs) == 24 and gates_are_full and all(spec.is_absent for spec in extras)


def _has_wrong_dense_bias(op: DeclaredOp) -> bool:
    values, weights, bias = map(op.input, range(3))
    if op.output.type == "float32" or bias.is_absent or is_per_channel(weights):
        return False
    return abs(scale_of(bias) - scale_of(values) * scale_of(weights)) > 0.02 * scale_of(op.output)


def _has_wrong_svdf_bias(op: DeclaredOp) -> bool:
    expected = scale_of(op.input(4)) * scale_of(op.input(2))
    return op.output.type == "int8" and abs(scale_of(op.input(3)) - expected) >= 1e-5


# The wheel is built without assertions, and runs these. Much firmware is not.
ASSERTIONS = (
    Rule(
        "DEPTHWISE_CONV_2D",
        lambda op: op.input(2).is_absent,
        "has no bias, which stops a TFLM that is built without NDEBUG",
        rules.GIVE_BIAS,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda op: zero_point_of(op.input(1)),
        "has weights with a zero point, which stops a TFLM that is built without NDEBUG",
        rules.SYMMETRIC_WEIGHTS,
    ),
)

ERRORS = (
    Rule(
        "",
        lambda op: any(0 in spec.shape and spec.rank > 1 for spec in op.outputs),
        "has an output with a dimension of 0, which counts as dynamic",
        rules.STATIC_SHAPES,
    ),
    Rule(
        "",
        lambda op: any(op.tensors[tensor].size for tensor in op.op.intermediates),
        "has an intermediate tensor that is not empty",
    ),
    rules.needs_constant("BROADCAST_TO", "shape", [1]),
    rules.needs_constant("EXPAND_DIMS", "axis", [1]),
    rules.needs_constant("FILL", "shape", [0]),
    rules.needs_constant("PAD PADV2", "paddings", [1]),
    rules.needs_constant("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "size", [1]),
    rules.needs_constant("SPLIT", "axis", [0]),
    rules.needs_constant("SPLIT_V", "axis", [2]),
    rules.needs_constant("STRIDED_SLICE", "begin, end and strides", [1, 2, 3]),
    rules.needs_constant("TRANSPOSE", "permutation", [1]),
    rules.rank_limit("BATCH_TO_SPACE_ND L2_NORMALIZATION SPACE_TO_BATCH_ND STRIDED_SLICE", 4),
    rules.rank_limit("BATCH_MATMUL BROADCAST_TO PAD PADV2 SLICE TRANSPOSE", 5),
    rules.rank_limit("CONCATENATION REVERSE_V2", 6),
    rules.rank_limit("ADD SUB", 7),
    rules.rank_limit("PRELU", 4, "float32"),
    Rule(
        "RESHAPE",
        lambda op: op.input(0).size != op.output.size,
        "has an output shape in the file that does not hold its input's values",
        rules.STATIC_SHAPES,
    ),
    Rule(
        "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL",
        lambda op: any(spec.type == "int8" and scale_of(spec) >= 1 for spec in op.inputs),
        "compares int8 values only if their scales are below 1",
        "compare in float32",
    ),
    Rule(
        "LOG_SOFTMAX SOFTMAX",
        lambda op: rules.has_unusual_output(op, 0 if op.output.type == "int8" else 1e-3),
        "takes only one output scale and zero point",
        rules.STANDARD_OUTPUT,
    ),
    Rule(
        "LOGISTIC TANH",
        lambda op: op.output.type == "int16" and rules.has_unusual_output(op),
        "takes only one output scale and zero point for int16",
        rules.STANDARD_OUTPUT,
    ),
    Rule(
        "LOGISTIC",
        lambda op: op.output.type == "int8" and zero_point_of(op.output) != -128,
        "has an output whose zero point is not -128",
        rules.STANDARD_OUTPUT,
    ),
    Rule(
        "ABS BATCH_MATMUL CONCATENATION LOGISTIC MUL RELU RSQRT SOFTMAX SQUARED_DIFFERENCE TANH",
        lambda op: op.input(0).type != "int8" and rules.has_int16_zero_point(op),
        "has an int16 tensor with a zero point",
        rules.SYMMETRIC,
    ),
    Rule(
        "ADD DIV SUB",
        lambda op: op.output.type == "int32" and any(map(scale_of, op.inputs)),
        "has quantized int32 inputs",
        "quantize it to int8 or int16",
    ),
    Rule(
        "AVERAGE_POOL_2D MAX_POOL_2D REDUCE_MAX REDUCE_MIN",
        lambda op: rules.requantizes(op, tolerance=1e-6 if "POOL" in op.name else 0),
        "has an output that is quantized unlike its input",
        rules.SAME_QUANTIZATION,
    ),
    Rule(
        "CONCATENATION",
        lambda op: len(op.inputs) > 10,
        "takes at most 10 inputs",
        "join them in several steps",
    ),
    Rule(
        "CONCATENATION L2_NORMALIZATION",
        lambda op: rules.activation_of(op) != "NONE",
        "has a fused activation",
        rules.SEPARATE_ACTIVATION,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda op: op.input(1).type == "int4" and is_per_channel(op.input(1)),
        "has int4 weights with a scale for each channel",
        "use int8 weights, or one scale",
    ),
    Rule(
        "FULLY_CONNECTED",
        _has_wrong_dense_bias,
        "has a bias whose scale is not the input's times the weights'",
    ),
    Rule(
        "ABS", lambda op: rules.lacks_scale(op, "int8"), "needs int8 to be quantized", "use int16"
    ),
    Rule(
        "CONCATENATION PADV2",
        _mixes_quantization,
        "joins int8 values that are quantized differently",
        "add a QUANTIZE before each input that differs from the output",
    ),
    Rule(
        "SOFTMAX",
        lambda op: op.input(0).type == "int8" and not op.op.options.get("beta"),
        "crashes on a beta of 0",
        "set beta, usually to 1",
    ),
    Rule(
        "QUANTIZE",
        lambda op: is_per_channel(op.output),
        "has a scale for each channel",
        "quantize activations with one scale",
    ),
    Rule(
        "TRANSPOSE",
        lambda op: min(rules.values_of(op.input(1)), default=0) < 0,
        "has a negative axis",
        "count the axes from 0",
    ),
    Rule(
        LSTM,
        lambda op: not _is_standard_lstm(op),
        "is not a standard LSTM with 24 inputs",
        "leave out coupled gates, peepholes, projection and layer normalization",
    ),
    Rule(
        "SVDF",
        _has_wrong_svdf_bias,
        "has a bias whose scale is not the state's times the time weights'",
    ),
)
