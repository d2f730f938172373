"""Hybrid (dynamic-range) layers: quantize each input row, multiply in integers, and dequantize."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines import convolution
from motelite.backends.llvm.routines.blockwise import block_call, can_pack
from motelite.backends.llvm.routines.float_math import rint
from motelite.backends.llvm.routines.rounding import round_half_away
from motelite.backends.llvm.routines.rows import RowLoop
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody, Operand
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.hybrid import Hybrid
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import TensorSpec

MAX_TERMS = 2**31 // (255 * 128)  # Their sum fits in 32 bits.


@frozen()
class QuantizeRows(RowLoop):
    """The native `quantize_symmetric`, `quantize_asymmetric` and `quantize_qd8`.

    It stores the values minus their zero point, and each row's scale.
    """

    asymmetric: bool
    qd8: bool

    def emit_row(self, operands: Sequence[Pointer], row: Value, target: Target) -> None:
        x, output, scales = operands
        if self.asymmetric or self.qd8:
            low = self.fold(x, lambda a, b: a.intrinsic("minimum", b), target).at_most(0)
            high = self.fold(x, Value.at_least, target).at_least(0)
            scale, factor, ideal = (_qd8 if self.qd8 else _asymmetric)(low, high)
            zero_point, lowest = _quantize(ideal, 0, -128).to("float32"), -128
        else:
            # Magnitudes compare as their bits do, so a NaN is the maximum, as it is in NumPy.
            bits = self.fold(x, Value.at_least, target, lambda v: v.intrinsic("fabs").view("int32"))
            max_abs = bits.view("float32")
            max_abs = max_abs.where(max_abs.compare("!=", 0), 127)
            scale, factor = max_abs / 127, max_abs.like(127) / max_abs
            zero_point, lowest = scale.like(0), -127
        (scales + row).store(scale)
        for at, values in self.vectors(x, target):
            scaled = rint(values * factor) if self.qd8 else values * factor
            (output + at).store(_quantize(scaled, zero_point, lowest).to(output.dtype))


def _asymmetric(low: Value, high: Value) -> tuple[Value, Value, Value]:
    """The scale of this range, its reciprocal, and the zero point before it is clamped."""
    varies = low.compare("!=", high)
    wide_scale = ((high - low).to("float64") / 255).where(varies, 1)
    below, above = -low.to("float64") / wide_scale, high.to("float64") / wide_scale
    from_below = (below + 128).compare("<", above + 127)
    ideal = (below - 128).where(from_below, above.like(127) - above).where(varies, 0)
    scale = wide_scale.to("float32")
    return scale, scale.like(1) / scale, ideal


def _qd8(low: Value, high: Value) -> tuple[Value, Value, Value]:
    """The same, as XNNPACK computes them."""
    factor = low.like(255) / (high - low).where(low.compare("!=", high), 255)
    low, high = low * factor, high * factor
    ideal = (-low - 128).where(((low - 128) + (high + 127)).compare(">", 0), -high + 127)
    return factor.like(1) / factor, factor, rint(ideal)


def _quantize(scaled: Value, zero_point: Value | int, low: int) -> Value:
    """Quantize to `low`..127, and subtract `zero_point` again. A NaN quantizes to 0."""
    zero = -scaled.like(zero_point)
    known = scaled.where(scaled.compare("==", scaled), zero)
    return round_half_away(known.at_least(zero + low).at_most(zero + 127))


@frozen()
class DequantizeSums(LoopBody):
    weight_scale_first: bool
    clamp: Clamp

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        *inputs, output = operands
        sums, per_row, per_channel, bias = (x.load().to("float32") for x in inputs)
        is_first = self.weight_scale_first
        real = sums * per_channel * per_row if is_first else sums * (per_row * per_channel)
        output.store((real + bias).clamp(self.clamp.low, self.clamp.high))


def _has_short_rows(hybrid: Hybrid, site: Site) -> bool:
    contiguous = hybrid.rows.axis in (-1, len(hybrid.rows.shape) - 1)
    terms = hybrid.macs // site.outputs[0].size
    return contiguous and terms <= MAX_TERMS


def _has_blocks(hybrid: Hybrid, site: Site) -> bool:
    is_matrix = isinstance(hybrid.product, Convolution) and hybrid.product.copy_allowance >= 1
    packs = hybrid.blocks is not None and can_pack(hybrid.blocks, site.target)
    return is_matrix and packs and _has_short_rows(hybrid, site)


def _inner(hybrid: Hybrid, site: Site) -> tuple[Routine[Any] | None, Site]:
    """The routine for the integer product, which shares the op's scratch."""
    inner = replace(site, outputs=[TensorSpec("float32" if hybrid.product.is_float else "int32")])
    accepting = (row for row in convolution.ROUTINES if row.takes(hybrid.product, inner))
    return next(accepting, None), inner


def _accepts(hybrid: Hybrid, site: Site) -> bool:
    return _has_short_rows(hybrid, site) and _inner(hybrid, site)[0] is not None


def _convolution_calls(hybrid: Hybrid, site: Site, quantized: Slot, sums: Slot) -> Iterator[Call]:
    routine, inner = _inner(hybrid, site)
    assert routine is not None
    moved = {"input": quantized, "output": sums}
    for call in routine.calls(hybrid.product, inner):
        arguments = [
            moved.get(at.space, at)._replace(offset=at.offset) if isinstance(at, Slot) else at
            for at in call.arguments
        ]
        yield call._replace(arguments=arguments)


def _calls(hybrid: Hybrid, site: Site, blockwise: bool = False) -> list[Call]:
    product, size, depth = hybrid.product, site.inputs[0].size, hybrid.rows.shape[-1]
    shape, sum_type = product.output_shape, "float32" if product.is_float else "int32"
    quantized_type = "int16" if blockwise else product.input_type
    quantized = site.scratch(size, quantized_type)
    scales = site.scratch(size // depth, "float32")
    sums = site.scratch(site.outputs[0].size, sum_type)

    dtypes = ("float32", quantized_type, "float32")
    quantize = QuantizeRows(depth, dtypes, hybrid.asymmetric, hybrid.qd8)
    calls = [quantize.call(size // depth, Slot("input"), quantized, scales)]
    if blockwise and hybrid.blocks:
        calls.append(block_call(hybrid.blocks, hybrid.rows.shape[0], quantized, sums, site.target))
    else:
        calls += _convolution_calls(hybrid, site, quantized, sums)
    operands = [
        Operand.of(sums, sum_type, *shape),
        Operand.of(scales, "float32", *hybrid.rows.scales_shape),
        Operand.constant(hybrid.weight_scales, "float32"),
        Operand.constant(hybrid.bias, "float32"),
        Operand.of(OUTPUT, "float32", *shape),
    ]
    body = DequantizeSums(hybrid.weight_scale_first, Clamp(hybrid.output.low, hybrid.output.high))
    return [*calls, body.call(operands, site.target)]


ROUTINES = (
    Routine("hybrid_blockwise_int4", Hybrid, partial(_calls, blockwise=True), _has_blocks),
    Routine("hybrid_conv", Hybrid, _calls, _accepts),
)
