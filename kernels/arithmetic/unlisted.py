"""Runtimes that `compare` tries as causes. They are known too roughly to be offered by name."""

from dataclasses import replace

from motelite.kernels.arithmetic.delegation import LAYERS
from motelite.kernels.arithmetic.optimized import BYTES, OPTIMIZED
from motelite.kernels.arithmetic.rescaling import Precision, Rescaling
from motelite.kernels.arithmetic.xnnpack import XNNPACK
from motelite.kernels.requantization import Rounding

_OPTIMIZED_ON_ARM = replace(
    OPTIMIZED,
    rescalings=(
        Rescaling.of(
            Rounding.SINGLE,
            Precision.FLOAT64,
            op=("CONV_2D", "FULLY_CONNECTED"),
            input="int16",
            sum_bits=32,
        ),
        *OPTIMIZED.rescalings,
    ),
    exponentials="uint16",
)
XNNPACK_ON_ARM = replace(
    XNNPACK,
    name="XNNPACK on Arm",
    rescalings=(
        Rescaling.of(Rounding.SINGLE, Precision.FLOAT32, op=LAYERS, input="uint8"),
        Rescaling.of(Rounding.SINGLE, Precision.FLOAT32, op="MUL", input=BYTES),
        *XNNPACK.rescalings,
    ),
    fallback=_OPTIMIZED_ON_ARM,
)

_PRODUCT = Precision.FLOAT32_PRODUCT
# Its delegate takes no quantized op.
TFLITE_RUNTIME = replace(
    OPTIMIZED,
    name="tflite-runtime 2.14",
    rescalings=(
        Rescaling.of(
            Rounding.DOUBLE_UP, _PRODUCT, op="FULLY_CONNECTED", per_channel=False, sum_bits=32
        ),
        Rescaling.of(Rounding.DOUBLE_UP, _PRODUCT, op="BATCH_MATMUL", input="int8"),
        Rescaling.of(Rounding.DOUBLE_UP, _PRODUCT, op=("CONV_2D", "TRANSPOSE_CONV"), input="uint8"),
        Rescaling.of(Rounding.DOUBLE, _PRODUCT, op="DEPTHWISE_CONV_2D", input="uint8"),
        Rescaling.of(Rounding.WIDE, _PRODUCT, op="FULLY_CONNECTED", per_channel=False),
        Rescaling.of(Rounding.WIDE, Precision.FLOAT64, op="FULLY_CONNECTED", sum_bits=64),
        *OPTIMIZED.rescalings,
    ),
)
UNLISTED = (OPTIMIZED, XNNPACK_ON_ARM, TFLITE_RUNTIME)
