"""TFLM of August 2026 as boards run it: with Arm's CMSIS-NN, or with Espressif's ESP-NN.

What either refuses, or gets wrong by no known rule, is for the device check to report.
"""

from dataclasses import replace
from functools import partial

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.arithmetic import Precision, rule
from motelite.kernels.runtimes.tflm import TFLM

_ONE_SCALE = partial(
    rule,
    op=("FULLY_CONNECTED", "BATCH_MATMUL", "LSTM"),
    input=("int8", "int16"),
    form=("dense", "common", "free_scale"),
    weights=("int8", "int4", "int16"),
    per_channel=False,
)
# That TFLM is two months older than the wheel, and still forms some multipliers in float32.
OLDER_TFLM = replace(
    TFLM,
    requantization_rules=(
        _ONE_SCALE(Rounding.WIDE, Precision.FLOAT32_PRODUCT, sum_bits=64),
        _ONE_SCALE(Rounding.DOUBLE, Precision.FLOAT32_PRODUCT),
        rule(Rounding.DOUBLE, Precision.FLOAT32, op=("DIV", "LEAKY_RELU", "RELU", "SUB", "SVDF")),
        rule(Rounding.DOUBLE, Precision.FLOAT32_PRODUCT, op="RSQRT"),
        *TFLM.requantization_rules,
    ),
    float32_hard_swish_types=("int8", "uint8"),
)
_WITH_LIBRARY = replace(
    OLDER_TFLM,
    known_bugs="TFLM with a kernel library",
    absent_biases=(*TFLM.absent_biases, ("CONV_2D", "int32"), ("FULLY_CONNECTED", "int64")),
)
ESP_NN = replace(_WITH_LIBRARY, name="esp-nn")

_LSTM = replace(
    TFLM.common_lstm, saturates_recurrent_term=False, ignores_tiny_clip=True, keeps_state=False
)
CMSIS_NN = replace(
    _WITH_LIBRARY,
    name="cmsis-nn",
    common_lstm=_LSTM,
    free_scale_lstm=_LSTM,
    svdf_zero_point_types=(),
    svdf_saturates_state=False,
    activates_transpose_conv=False,
    weight_zero_point_types=("int8",),
    softmax_saturates=False,
    always_transposes_types=("int8",),
    shift_count_bits=8,
)
