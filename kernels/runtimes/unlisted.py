"""Runtimes that `compare` tries as causes. They are known too roughly to be offered by name."""

import sys
from dataclasses import replace
from functools import partial

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.arithmetic import Precision, rule
from motelite.kernels.runtimes.delegation import LAYERS
from motelite.kernels.runtimes.optimized import BYTES, OPTIMIZED, upward
from motelite.kernels.runtimes.xnnpack import XNNPACK

_OPTIMIZED_ON_ARM = replace(
    OPTIMIZED,
    requantization_rules=(
        rule(
            Rounding.SINGLE,
            Precision.FLOAT64,
            op=("CONV_2D", "FULLY_CONNECTED"),
            input="int16",
            sum_bits=32,
        ),
        *OPTIMIZED.requantization_rules,
    ),
    exponentials="uint16",
)
XNNPACK_ON_ARM = replace(
    XNNPACK,
    name="XNNPACK on Arm",
    requantization_rules=(
        rule(Rounding.SINGLE, Precision.FLOAT32, op=LAYERS, input="uint8"),
        rule(Rounding.SINGLE, Precision.FLOAT32, op="MUL", input=BYTES),
        *XNNPACK.requantization_rules,
    ),
    fallback=_OPTIMIZED_ON_ARM,
)

_by_product = partial(rule, precision=Precision.FLOAT32_PRODUCT)
# On x86-64. Its delegate takes no quantized op, and only its matrix library has vector code.
TFLITE_RUNTIME = replace(
    OPTIMIZED,
    name="tflite-runtime 2.14",
    requantization_rules=(
        _by_product(Rounding.WIDE, op="FULLY_CONNECTED", sum_bits=64, per_channel=False),
        rule(Rounding.WIDE, Precision.FLOAT64, op="FULLY_CONNECTED", sum_bits=64),
        _by_product(
            Rounding.DOUBLE_UP,
            op=("FULLY_CONNECTED", "BATCH_MATMUL"),
            input="int8",
            per_channel=False,
        ),
        _by_product(Rounding.DOUBLE, op=LAYERS, input="uint8"),
        upward(op=("CONV_2D", "FULLY_CONNECTED"), sum_bits=32),
        rule(Rounding.DOUBLE, Precision.FLOAT32, op="MEAN", form="pooling"),
        *OPTIMIZED.for_tail.requantization_rules,
    ),
    # No tensor is long enough to take the vector path.
    reciprocal_lanes=tuple((kind, sys.maxsize) for kind in (*BYTES, "int16")),
)
UNLISTED = (XNNPACK_ON_ARM, TFLITE_RUNTIME, OPTIMIZED)
