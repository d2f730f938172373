"""LiteRT's default interpreter on x86-64 with AVX2: XNNPACK, for the ops delegated to it."""

from dataclasses import replace

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.arithmetic import Precision, rule
from motelite.kernels.runtimes.delegation import LAYERS, is_delegated, warnings
from motelite.kernels.runtimes.optimized import BYTES, OPTIMIZED

XNNPACK = replace(
    OPTIMIZED,
    name="xnnpack",
    requantization_rules=(
        rule(Rounding.FLOAT32, Precision.FLOAT32, op=(*LAYERS, "MUL", "MEAN", "SUM"), input=BYTES),
        rule(Rounding.SINGLE, Precision.FLOAT64, op=("ADD", "SUB"), input=BYTES),
        *OPTIMIZED.requantization_rules,
    ),
    activation_ties_to_even_ops=(*LAYERS, "ADD", "SUB", "MUL", "MAX_POOL_2D"),
    integer_multiplier_add_types=BYTES,
    q8_multiplier_types=BYTES,
    even_table_types=BYTES,
    reciprocal_lanes=(("int8", 1), ("uint8", 1), ("int16", 8)),
    q11_bilinear_types=BYTES,
    sum_forms=(
        *OPTIMIZED.sum_forms,
        *(((op, kind), "one offset") for op in ("MEAN", "SUM") for kind in BYTES),
    ),
    qd8_hybrid=True,
    fallback=OPTIMIZED,
    supports=is_delegated,
    warnings=warnings,
)
