"""Ops that TFLM may run without a word, and get wrong."""

from motelite.interpreter.tools.device.rules import (
    CONVERT_AGAIN,
    LSTM,
    SAME_QUANTIZATION,
    SEPARATE_ACTIVATION,
    STANDARD_OUTPUT,
    STATIC_SHAPES,
    SYMMETRIC,
    Rule,
    activation_of,
    has_int16_zero_point,
    has_stale_shape,
    has_unusual_output,
    is_per_channel,
    lacks_scale,
    narrow_bias,
    requantizes,
    scale_of,
    values_of,
    zero_point_of,
)
from motelite.interpreter.tools.device.sites import OpSite


def _has_wrong_depth_multiplier(site: OpSite) -> bool:
    multiplier = site.op.options.get("depth_multiplier", 0)
    return [depth * multiplier for depth in site.input(0).shape[-1:]] != [*site.output.shape[-1:]]


def _has_vast_multiplier(site: OpSite) -> bool:
    return scale_of(site.input(0)) * scale_of(site.input(1)) >= 2**31 * scale_of(site.output) > 0


MISTAKES = (
    Rule(
        "",
        lambda site: any(
            each.quantization and each.quantization.block_size for each in site.inputs
        ),
        "has an input that is quantized in blocks, whose scales TFLM does not read",
        "quantize it per channel",
    ),
    narrow_bias("DEPTHWISE_CONV_2D TRANSPOSE_CONV"),
    Rule(
        "ADD DIV MEAN MUL SQUARED_DIFFERENCE SUB SUM TRANSPOSE_CONV",
        lambda site: lacks_scale(site, "int8") or lacks_scale(site, "int16"),
        "takes 8-bit and 16-bit integers only if they are quantized",
        "use int32 or float32",
    ),
    Rule(
        "ADD",
        lambda site: site.output.type == "int32" and activation_of(site) != "NONE",
        "ignores a fused activation on int32",
        SEPARATE_ACTIVATION,
    ),
    Rule(
        "ADD_N CUMSUM",
        lambda site: zero_point_of(site.input(0)),
        "subtracts the input's zero point once too often",
        "use ADD, or float32",
    ),
    Rule("RELU6", requantizes, "clamps, but does not rescale to the output", SAME_QUANTIZATION),
    Rule(
        "L2_NORMALIZATION LOGISTIC TANH",
        has_unusual_output,
        "ignores the quantization of an int8 output",
        STANDARD_OUTPUT,
    ),
    Rule(
        "",
        lambda site: any(spec.sparsity for spec in site.inputs),
        "reads sparse weights as if they were dense",
        "convert without EXPERIMENTAL_SPARSITY",
    ),
    Rule(
        "ADD AVERAGE_POOL_2D CONV_2D DEPTHWISE_CONV_2D DIV FULLY_CONNECTED L2_POOL_2D MAX_POOL_2D "
        "MUL SUB TRANSPOSE_CONV",
        lambda site: activation_of(site) in ("TANH", "SIGN_BIT"),
        "ignores a fused TANH or SIGN_BIT",
        SEPARATE_ACTIVATION,
    ),
    Rule(
        "CONV_2D DEPTHWISE_CONV_2D PAD TRANSPOSE_CONV",
        has_int16_zero_point,
        "ignores the zero point of an int16 tensor",
        SYMMETRIC,
    ),
    Rule(
        "DEPTHWISE_CONV_2D",
        _has_wrong_depth_multiplier,
        "trusts a depth_multiplier that disagrees with the shapes",
        CONVERT_AGAIN,
    ),
    Rule(
        "BATCH_MATMUL DEQUANTIZE EMBEDDING_LOOKUP PRELU",
        lambda site: any(map(is_per_channel, site.inputs)),
        "uses one scale where there is one for each channel",
        "quantize that tensor with one scale",
    ),
    Rule(
        "SPACE_TO_BATCH_ND",
        lambda site: zero_point_of(site.output) and any(values_of(site.input(2))),
        "pads with a stored 0 in place of the zero point",
        "pad with a PAD op first, or convert so that the convolution keeps its own dilation",
    ),
    Rule(
        "STRIDED_SLICE",
        lambda site: any(map(site.op.options.get, ("ellipsis_mask", "new_axis_mask", "offset"))),
        "ignores ellipsis_mask, new_axis_mask and offset",
        "slice every axis explicitly, and add new axes with a RESHAPE",
    ),
    Rule(
        "STRIDED_SLICE",
        lambda site: site.input(1).size < site.input(0).rank,
        "needs a begin, an end and a stride for every axis",
        "slice every axis explicitly",
    ),
    Rule(
        LSTM,
        lambda site: activation_of(site) != "TANH",
        "has no activation but TANH",
        "train the layer with tanh",
    ),
    Rule(
        "TFLite_Detection_PostProcess",
        lambda site: (
            site.op.options.get("max_classes_per_detection", 1) != 1
            and not site.op.options.get("use_regular_nms")
        ),
        "writes past its outputs if max_classes_per_detection is above 1",
        "export with max_classes_per_detection=1",
    ),
    Rule(
        "MIRROR_PAD",
        lambda site: not site.op.options,
        "has no options, so no mode",
        CONVERT_AGAIN,
    ),
    Rule(
        "",
        has_stale_shape,
        "trusts the output shape in the file, which does not follow from the inputs",
        STATIC_SHAPES,
    ),
)

MISTAKES_IN_32_BITS = (
    Rule(
        "MUL",
        _has_vast_multiplier,
        "shifts by more than 31 bits, since its scales give a multiplier of 2**31 or more",
        "give the output a scale that fits the product",
    ),
)
