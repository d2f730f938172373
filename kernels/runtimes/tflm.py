"""TFLM's portable reference kernels. What TFLM lacks, such as most of uint8, follows LiteRT."""

from dataclasses import replace

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.arithmetic import Precision, rule
from motelite.kernels.runtimes.litert import FIXED_POINT, LITERT, float64_fully_connected

TFLM = replace(
    LITERT,
    name="tflm",
    requantization_rules=(
        # TFLM itself has only fixed point, and lacks these four.
        float64_fully_connected(weights=("uint8", "int2")),
        float64_fully_connected(weights="int4", per_channel=True),
        float64_fully_connected(weights="int4", input="int16"),
        rule(Rounding.DOUBLE, Precision.FLOAT32, op="LSTM", form="extended"),
        *FIXED_POINT,
    ),
    known_bugs="TFLM",
    absent_biases=(("TRANSPOSE_CONV", "int64"),),
    trusts_output_shape=True,
    matmul_reads_channel_scales=True,
    shifts_power_of_two_inputs=False,
    activates_int32_add=False,
    add_n_repeats_zero_point=True,
    fixed_point_sigmoid_types=("int8",),
    float32_hard_swish_types=("uint8",),
    requantized_relu6_types=("uint8",),
    interpolates_rsqrt=False,
    elu_subtracts_one=True,
    first_channel_scale_types=("int8", "uint8", "int16"),
    symmetric_int16_transpose_conv=True,
    softmax_table_type="float32",
    pad_zero_point_types=("int8", "uint8"),
    batch_pad_zero_point_types=("uint8", "int16"),
    svdf_zero_point_types=("int8", "int16"),
    common_lstm=LITERT.free_scale_lstm,
)
