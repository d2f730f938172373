"""LiteRT's optimized kernels on x86-64 with AVX2, which run whatever XNNPACK does not."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.declared import DeclaredOp, has_zero_point
from motelite.kernels.runtimes.litert import LITERT
from motelite.kernels.runtimes.rescaling import Precision, RequantizationRule

BYTES = ("int8", "uint8")
_A_STEP = "so a value may be a step away"
upward = partial(RequantizationRule.of, Rounding.DOUBLE_UP, Precision.FLOAT64)


def _needs_reference(op: DeclaredOp) -> bool:
    x, weights = op.input(0), op.input(1)
    if op.name == "CONV_2D" and x.shape[-1:] != weights.shape[-1:]:  # it has groups
        return True
    is_layer = op.name in ("CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")
    return (
        is_layer and op.output.type == "int16" and any(map(has_zero_point, [*op.inputs, op.output]))
    )


def _doubts(op: DeclaredOp) -> Iterator[str]:
    x, output = op.input(0), op.output
    if op.name == "TRANSPOSE_CONV" and output.type == "uint8" and output.size % 16:
        yield f"LiteRT rounds its last {output.size % 16} values by another rule, {_A_STEP}"
    if (op.name, output.type) == ("RESIZE_BILINEAR", "uint8"):
        yield f"outside XNNPACK, LiteRT blends uint8 pixels in another order, {_A_STEP}"
    if (op.name, x.type, output.type) == ("FULLY_CONNECTED", "uint8", "int16"):
        yield f"LiteRT rounds from uint8 to int16 by another rule, {_A_STEP}"
    if (op.name, output.type) == ("ADD", "int16") and _scales_apart(op) > 2**14:
        yield f"LiteRT rounds an input that is so much finer by another rule, {_A_STEP}"
    if op.name == "REDUCE_PROD" and output.quantization and x.size == output.size:
        yield "LiteRT copies the stored values when each product has one factor; these are rescaled"
    if op.name in ("ADD", "MUL") and output.type in BYTES and _largest_steps(op) >= 2**15 - 256:
        yield "its scales let a result pass 16 bits, where LiteRT can wrap; these results saturate"


def _scales_apart(op: DeclaredOp) -> float:
    """How many times finer one input is than the other, or NaN."""
    ratios = np.concatenate([op.ratio(0)[:1], op.ratio(1)[:1]])
    with np.errstate(all="ignore"):
        return float(ratios.max() / ratios.min())


def _largest_steps(op: DeclaredOp) -> float:
    """Of an 8-bit ADD or MUL, before the clamp."""
    if op.name == "MUL":
        return 255 * 255 * float(op.ratio(0, 1)[0])
    return 255 * (float(op.ratio(0)[0]) + float(op.ratio(1)[0]))


OPTIMIZED = replace(
    LITERT,
    name="LiteRT without XNNPACK",
    rescalings=(
        upward(op=("CONV_2D", "FULLY_CONNECTED"), form="dense", sum_bits=32),
        upward(op="TRANSPOSE_CONV", input="uint8"),
        upward(op="TRANSPOSE_CONV", sum_bits=32).by(8),
        upward(op="DEPTHWISE_CONV_2D", input="int8").by(8),
        upward(op="QUANTIZE", input=BYTES, form=BYTES).by(16),
        RequantizationRule.of(Rounding.SINGLE, Precision.FLOAT64, op="ADD", form="input").by(16),
        RequantizationRule.of(Rounding.DOUBLE_UP, Precision.FLOAT32, op="MEAN", form="pooling").by(
            16
        ),
        RequantizationRule.of(
            Rounding.FLOAT32_AWAY, Precision.FLOAT32, op="SUM", form="input offset"
        ),
        *LITERT.rescalings,
    ),
    corrects="LiteRT",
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
