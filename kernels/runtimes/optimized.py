"""LiteRT's optimized kernels on x86-64 with AVX2, which run whatever XNNPACK does not."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.runtimes.arithmetic import Precision, rule
from motelite.kernels.runtimes.declared import DeclaredOp, has_zero_point
from motelite.kernels.runtimes.litert import LITERT

BYTES = ("int8", "uint8")
_ONE_LSB = "so a value may be 1 LSB away"
upward = partial(rule, Rounding.DOUBLE_UP, Precision.FLOAT64)


def _has_optimized_kernel(op: DeclaredOp) -> bool:
    if op.name == "CONV_2D" and op.input(0).shape[-1:] != op.input(1).shape[-1:]:  # It has groups.
        return False
    is_layer = op.name in ("CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")
    is_int16_layer = is_layer and op.output.type == "int16"
    return not (is_int16_layer and any(map(has_zero_point, [*op.inputs, op.output])))


def _warnings(op: DeclaredOp) -> Iterator[str]:
    x, output = op.input(0), op.output
    if op.name == "TRANSPOSE_CONV" and output.type == "uint8" and output.size % 16:
        yield f"LiteRT rounds its last {output.size % 16} values by another rule, {_ONE_LSB}"
    if (op.name, output.type) == ("RESIZE_BILINEAR", "uint8"):
        yield f"outside XNNPACK, LiteRT blends uint8 pixels in another order, {_ONE_LSB}"
    if (op.name, x.type, output.type) == ("FULLY_CONNECTED", "uint8", "int16"):
        yield f"LiteRT rounds from uint8 to int16 by another rule, {_ONE_LSB}"
    if (op.name, output.type) == ("ADD", "int16") and _scales_apart(op) > 2**14:
        yield f"LiteRT rounds an input that is so much finer by another rule, {_ONE_LSB}"
    if op.name == "REDUCE_PROD" and output.quantization and x.size == output.size:
        yield "LiteRT copies the input when each product has one factor; these are requantized"
    if op.name in ("ADD", "MUL") and output.type in BYTES and _largest_result(op) >= 2**15 - 256:
        yield "its scales let a result pass 16 bits, where LiteRT can wrap; these results saturate"


def _scales_apart(op: DeclaredOp) -> float:
    """How many times finer one input is than the other, or NaN."""
    ratios = np.concatenate([op.ratio(0)[:1], op.ratio(1)[:1]])
    with np.errstate(all="ignore"):
        return float(ratios.max() / ratios.min())


def _largest_result(op: DeclaredOp) -> float:
    """The largest result of an 8-bit ADD or MUL before its clamp, in LSBs."""
    if op.name == "MUL":
        return 255 * 255 * float(op.ratio(0, 1)[0])
    return 255 * (float(op.ratio(0)[0]) + float(op.ratio(1)[0]))


OPTIMIZED = replace(
    LITERT,
    name="LiteRT without XNNPACK",
    requantization_rules=(
        upward(op=("CONV_2D", "FULLY_CONNECTED"), form="dense", sum_bits=32),
        upward(op="TRANSPOSE_CONV", input="uint8"),
        upward(op="TRANSPOSE_CONV", sum_bits=32, lanes=8),
        upward(op="DEPTHWISE_CONV_2D", input="int8", lanes=8),
        upward(op="QUANTIZE", input=BYTES, form=BYTES, lanes=16),
        rule(Rounding.SINGLE, Precision.FLOAT64, op="ADD", form="input", lanes=16),
        rule(Rounding.DOUBLE_UP, Precision.FLOAT32, op="MEAN", form="pooling", lanes=16),
        rule(Rounding.FLOAT32_AWAY, Precision.FLOAT32, op="SUM", form="input offset"),
        *LITERT.requantization_rules,
    ),
    known_bugs="LiteRT",
    gemmlowp_int16_sigmoids=True,
    reciprocal_lanes=(("int8", 8), ("uint8", 8), ("int16", 8)),
    fixed_point_nearest_types=BYTES,
    narrows_unbiased_sums=True,
    sum_forms=(
        *((("MEAN", kind), "pooling") for kind in BYTES),
        *((("SUM", kind), "input offset") for kind in (*BYTES, "int16")),
    ),
    exponentials="float32",
    saturating_mul_types=BYTES,
    lrn_omits_last_channel=False,
    fallback=LITERT,
    supports=_has_optimized_kernel,
    warnings=_warnings,
)
