"""LiteRT's default interpreter on x86-64 with AVX2: XNNPACK, for the 8-bit ops that it takes."""

from dataclasses import replace

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.delegation import LAYERS, declines, doubts
from motelite.kernels.runtimes.optimized import BYTES, OPTIMIZED
from motelite.kernels.runtimes.rescaling import Precision, RequantizationRule

XNNPACK = replace(
    OPTIMIZED,
    name="xnnpack",
    rescalings=(
        RequantizationRule.of(
            Rounding.FLOAT32, Precision.FLOAT32, op=(*LAYERS, "MUL", "MEAN", "SUM"), input=BYTES
        ),
        RequantizationRule.of(Rounding.SINGLE, Precision.FLOAT64, op=("ADD", "SUB"), input=BYTES),
        *OPTIMIZED.rescalings,
    ),
    even_limit_ops=(*LAYERS, "ADD", "SUB", "MUL", "MAX_POOL_2D"),
    whole_factor_add_types=BYTES,
    coarse_multiplier_types=BYTES,
    even_table_types=BYTES,
    reciprocal_lanes=(("int8", 1), ("uint8", 1), ("int16", 8)),
    fine_bilinear_types=BYTES,
    sum_forms=(
        *OPTIMIZED.sum_forms,
        *((op, kind, "one offset") for op in ("MEAN", "SUM") for kind in BYTES),
    ),
    fallback=OPTIMIZED,
    declines=declines,
    doubts=doubts,
)
