"""LiteRT's reference kernels. Their other rules are the defaults of `Arithmetic`."""

from dataclasses import replace
from functools import partial

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.arithmetic import Arithmetic, LstmRules, Precision, rule

FIXED_POINT = (
    # This product runs in LiteRT's matrix library, not in a reference kernel.
    rule(Rounding.DOUBLE_UP, Precision.FLOAT64, op="LSTM", form="basic"),
    # These two cover CONV_2D and every other op that has no row of its own.
    rule(Rounding.WIDE, Precision.FLOAT64, sum_bits=64),
    rule(Rounding.DOUBLE, Precision.FLOAT64),
)
# FULLY_CONNECTED multiplies in float64, unless its weights are sparse.
float64_fully_connected = partial(
    rule, Rounding.FLOAT64, Precision.FLOAT64, op="FULLY_CONNECTED", form="dense"
)
LITERT = Arithmetic(
    name="litert",
    requantization_rules=(
        float64_fully_connected(weights=("int8", "uint8", "int4", "int2")),
        rule(Rounding.DOUBLE, Precision.FLOAT32, op="LSTM", form=("common", "extended")),
        *FIXED_POINT,
    ),
    known_bugs="LiteRT's reference kernels",
    free_scale_lstm=LstmRules(  # LiteRT lacks this form, so the rules are TFLM's.
        interpolates=True,
        saturates_recurrent_term=True,
        rounds_cell_twice=True,
        reads_intermediate=False,
        ignores_tiny_clip=False,
    ),
)
# With no runtime named: the reference kernels' integers, wherever those are right.
DEFAULT = replace(
    LITERT,
    name="default",
    copies_bugs=False,
    matmul_reads_channel_scales=True,
    lrn_omits_last_channel=False,
)
