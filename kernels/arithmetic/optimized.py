"""LiteRT's optimized kernels on x86-64 with AVX2, which run whatever XNNPACK does not."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from motelite.kernels.arithmetic.declared import DeclaredOp, has_zero_point
from motelite.kernels.arithmetic.litert import LITERT
from motelite.kernels.arithmetic.rescaling import Precision, Rescaling
from motelite.kernels.requantization import Rounding

BYTES = ("int8", "uint8")
MATRIX_PRODUCTS = ("CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL")
upward = partial(Rescaling.of, Rounding.DOUBLE_UP, Precision.FLOAT64)


def _needs_reference(op: DeclaredOp) -> bool:
    x, weights = op.input(0), op.input(1)
    if op.name == "CONV_2D" and x.shape[-1:] != weights.shape[-1:]:  # it has groups
        return True
    is_layer = op.name in ("CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")
    return (
        is_layer and op.output.type == "int16" and any(map(has_zero_point, [*op.inputs, op.output]))
    )


def _doubts(op: DeclaredOp) -> Iterator[str]:
    if op.name == "TRANSPOSE_CONV" and op.output.type == "uint8" and op.output.size % 16:
        yield f"LiteRT rounds ties in its last {op.output.size % 16} values by another rule"


OPTIMIZED = replace(
    LITERT,
    name="optimized LiteRT",
    rescalings=(
        upward(op=MATRIX_PRODUCTS, form="dense", sum_bits=32),
        upward(op="TRANSPOSE_CONV", input="uint8"),
        upward(op="TRANSPOSE_CONV", sum_bits=32).by(8),
        upward(op="DEPTHWISE_CONV_2D", input="int8").by(8),
        upward(op="QUANTIZE", input=BYTES, form=BYTES).by(16),
        Rescaling.of(Rounding.SINGLE, Precision.FLOAT64, op="ADD", form="input").by(16),
        Rescaling.of(Rounding.DOUBLE_UP, Precision.FLOAT32, op="MEAN", form="pooling").by(16),
        Rescaling.of(Rounding.FLOAT32_AWAY, Precision.FLOAT32, op="SUM", form="input offset"),
        *LITERT.rescalings,
    ),
    series_sigmoids=True,
    reciprocal_lanes=(("int8", 8), ("uint8", 8), ("int16", 8)),
    fixed_point_nearest_types=BYTES,
    narrows_unbiased_sums=True,
    sum_forms=(
        *(("MEAN", kind, "pooling") for kind in BYTES),
        *(("SUM", kind, "input offset") for kind in (*BYTES, "int16")),
    ),
    exponentials="float32",
    fallback=LITERT,
    declines=_needs_reference,
    doubts=_doubts,
)
