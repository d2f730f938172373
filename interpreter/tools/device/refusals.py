"""Ops that make TFLM stop with an error, or crash, although it has their types."""

from motelite.interpreter.tools.device.rules import (
    CONVERT_AGAIN,
    GIVE_BIAS,
    LSTM,
    SAME_QUANTIZATION,
    SEPARATE_ACTIVATION,
    STANDARD_OUTPUT,
    STATIC_SHAPES,
    SYMMETRIC,
    SYMMETRIC_WEIGHTS,
    Rule,
    activation_of,
    has_int16_zero_point,
    has_stale_shape,
    has_unusual_output,
    is_per_channel,
    lacks_scale,
    needs_constant,
    rank_limit,
    requantizes,
    scale_of,
    values_of,
    zero_point_of,
)
from motelite.interpreter.tools.device.sites import OpSite


def _mixes_quantization(site: OpSite) -> bool:
    checked = site.inputs[2:] if site.op.name == "PADV2" else site.inputs
    values = (spec for spec in checked + site.outputs if spec.type == "int8")
    return len({(scale_of(spec), zero_point_of(spec)) for spec in values}) > 1


def _has_other_shape(site: OpSite) -> bool:
    return any(spec.shape != site.output.shape for spec in site.computed_outputs)


def _is_plain_lstm(site: OpSite) -> bool:
    gates_are_full = all(site.input(position).rank == 2 for position in range(1, 9))
    extras = (site.input(position) for position in (9, 10, 11, 16, 17, 20, 21, 22, 23))
    return len(site.inputs) == 24 and gates_are_full and all(spec.is_absent for spec in extras)


def _has_wrong_dense_bias(site: OpSite) -> bool:
    values, weights, bias = map(site.input, range(3))
    if site.output.type == "float32" or bias.is_absent or is_per_channel(weights):
        return False
    return abs(scale_of(bias) - scale_of(values) * scale_of(weights)) > 0.02 * scale_of(site.output)


def _has_wrong_svdf_bias(site: OpSite) -> bool:
    expected = scale_of(site.input(4)) * scale_of(site.input(2))
    return site.output.type == "int8" and abs(scale_of(site.input(3)) - expected) >= 1e-5


# The wheel is built without assertions, and runs these. Much firmware is not.
ASSERTIONS = (
    Rule(
        "DEPTHWISE_CONV_2D",
        lambda site: site.input(2).is_absent,
        "has no bias, which stops a TFLM that is built without NDEBUG",
        GIVE_BIAS,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda site: zero_point_of(site.input(1)),
        "has weights with a zero point, which stops a TFLM that is built without NDEBUG",
        SYMMETRIC_WEIGHTS,
    ),
)

REFUSALS = (
    Rule(
        "",
        lambda site: any(0 in spec.shape and spec.rank > 1 for spec in site.outputs),
        "has an output with a dimension of 0, which counts as dynamic",
        STATIC_SHAPES,
    ),
    Rule(
        "",
        lambda site: any(spec.size for spec in site.intermediates),
        "has an intermediate tensor that is not empty",
        CONVERT_AGAIN,
    ),
    needs_constant("BROADCAST_TO", "shape", [1]),
    needs_constant("EXPAND_DIMS", "axis", [1]),
    needs_constant("FILL", "shape", [0]),
    needs_constant("PAD PADV2", "paddings", [1]),
    needs_constant("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", "size", [1]),
    needs_constant("SPLIT", "axis", [0]),
    needs_constant("SPLIT_V", "axis", [2]),
    needs_constant("STRIDED_SLICE", "begin, end and strides", [1, 2, 3]),
    needs_constant("TRANSPOSE", "permutation", [1]),
    rank_limit("BATCH_TO_SPACE_ND L2_NORMALIZATION SPACE_TO_BATCH_ND STRIDED_SLICE", 4),
    rank_limit("BATCH_MATMUL BROADCAST_TO PAD PADV2 SLICE TRANSPOSE", 5),
    rank_limit("CONCATENATION REVERSE_V2", 6),
    rank_limit("ADD SUB", 7),
    rank_limit("PRELU", 4, "float32"),
    Rule(
        "RESHAPE",
        lambda site: site.input(0).size != site.output.size,
        "has an output shape in the file that does not hold its input's values",
        STATIC_SHAPES,
    ),
    Rule(
        "CONCATENATION",
        lambda site: site.input(0).rank == 0,
        "crashes on scalars",
        "use PACK",
    ),
    Rule(
        "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL",
        lambda site: any(spec.type == "int8" and scale_of(spec) >= 1 for spec in site.inputs),
        "compares int8 values only if their scales are below 1",
        "compare in float32",
    ),
    Rule(
        "LOG_SOFTMAX SOFTMAX",
        lambda site: has_unusual_output(site, 0 if site.output.type == "int8" else 1e-3),
        "takes only one output scale and zero point",
        STANDARD_OUTPUT,
    ),
    Rule(
        "LOGISTIC TANH",
        lambda site: site.output.type == "int16" and has_unusual_output(site),
        "takes only one output scale and zero point for int16",
        STANDARD_OUTPUT,
    ),
    Rule(
        "LOGISTIC",
        lambda site: site.output.type == "int8" and zero_point_of(site.output) != -128,
        "has an output whose zero point is not -128",
        STANDARD_OUTPUT,
    ),
    Rule(
        "ABS BATCH_MATMUL CONCATENATION LOGISTIC MUL RELU RSQRT SQUARED_DIFFERENCE TANH",
        has_int16_zero_point,
        "has an int16 tensor with a zero point",
        SYMMETRIC,
    ),
    Rule(
        "SOFTMAX",
        lambda site: site.input(0).type == "int16" and has_int16_zero_point(site),
        "has an int16 tensor with a zero point",
        SYMMETRIC,
    ),
    Rule(
        "ADD DIV SUB",
        lambda site: site.output.type == "int32" and any(map(scale_of, site.inputs)),
        "has quantized int32 inputs",
        "quantize it to int8 or int16",
    ),
    Rule(
        "AVERAGE_POOL_2D MAX_POOL_2D",
        lambda site: requantizes(site, tolerance=1e-6),
        "has an output that is quantized unlike its input",
        SAME_QUANTIZATION,
    ),
    Rule(
        "REDUCE_MAX REDUCE_MIN",
        requantizes,
        "has an output that is quantized unlike its input",
        SAME_QUANTIZATION,
    ),
    Rule(
        "CONCATENATION",
        lambda site: len(site.inputs) > 10,
        "takes at most 10 inputs",
        "join them in several steps",
    ),
    Rule(
        "CONCATENATION L2_NORMALIZATION",
        lambda site: activation_of(site) != "NONE",
        "has a fused activation",
        SEPARATE_ACTIVATION,
    ),
    Rule(
        "FULLY_CONNECTED",
        lambda site: site.input(1).type == "int4" and is_per_channel(site.input(1)),
        "has int4 weights with a scale for each channel",
        "use int8 weights, or one scale",
    ),
    Rule(
        "FULLY_CONNECTED",
        _has_wrong_dense_bias,
        "has a bias whose scale is not the input's times the weights'",
        CONVERT_AGAIN,
    ),
    Rule("ABS", lambda site: lacks_scale(site, "int8"), "needs int8 to be quantized", "use int16"),
    Rule(
        "CONCATENATION PADV2",
        _mixes_quantization,
        "joins int8 values that are quantized differently",
        "add a QUANTIZE before each input that differs from the output",
    ),
    Rule(
        "SOFTMAX",
        lambda site: site.input(0).type == "int8" and not site.op.options.get("beta"),
        "crashes on a beta of 0",
        "set beta, usually to 1",
    ),
    Rule(
        "BROADCAST_TO CEIL CUMSUM EXP EXPAND_DIMS FILL LOG_SOFTMAX PAD PADV2 ROUND STRIDED_SLICE",
        _has_other_shape,
        "has an output shape in the file that does not follow from its inputs",
        STATIC_SHAPES,
    ),
    Rule(
        f"BATCH_MATMUL CIRCULAR_BUFFER SELECT_V2 SQUEEZE SVDF {LSTM}",
        has_stale_shape,
        "has an output shape in the file that does not follow from its inputs",
        STATIC_SHAPES,
    ),
    Rule(
        "QUANTIZE",
        lambda site: is_per_channel(site.output),
        "has a scale for each channel",
        "quantize activations with one scale",
    ),
    Rule(
        "TRANSPOSE",
        lambda site: min(values_of(site.input(1)), default=0) < 0,
        "has a negative axis",
        "count the axes from 0",
    ),
    Rule(
        LSTM,
        lambda site: not _is_plain_lstm(site),
        "is not a plain LSTM with 24 inputs",
        "leave out coupled gates, peepholes, projection and layer normalization",
    ),
    Rule("SVDF", lambda site: site.input(3).is_absent, "has no bias", "give it a bias of zeros"),
    Rule(
        "SVDF",
        _has_wrong_svdf_bias,
        "has a bias whose scale is not the state's times the time weights'",
        CONVERT_AGAIN,
    ),
)
