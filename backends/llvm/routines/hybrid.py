"""Float activations against integer weights: quantize each row, multiply, and scale back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site, Slot
from motelite.backends.llvm.routines import convolution
from motelite.backends.llvm.routines.blockwise import block_call, can_pack
from motelite.backends.llvm.routines.finish import Finish
from motelite.backends.llvm.routines.rounding import round_half_away
from motelite.backends.llvm.routines.rows import RowPasses
from motelite.backends.llvm.routines.walk import Cursor, Formula, Operand, walk
from motelite.backends.llvm.targets import Target
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.hybrid import Hybrid
from motelite.kernels.quantization_symmetric import SymmetricQuantizeParams
from motelite.schema.tensor import TensorSpec

MOST_TERMS = 2**31 // (255 * 128)  # whose sum fits in 32 bits


@dataclass(frozen=True)
class SymmetricRows(RowPasses):
    """As `quantize_symmetric`. The third argument takes the scales."""

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        # Magnitudes order as their bits do, and so a NaN comes out on top, as it does in NumPy.
        reach = self.fold(x, Value.at_least, target, _magnitude_bits).view("float32")
        reach = reach.where(reach.compare("!=", 0), 127)
        (others[0] + row).store((reach / 127).to(others[0].kind))
        factor = reach.like(127) / reach
        for at, values in self.vectors(x, target):
            steps = _round_within(values.to("float32") * factor, 0, -127)
            (output + at).store(steps.to(output.kind))


@dataclass(frozen=True)
class AsymmetricRows(RowPasses):
    """As `quantize_asymmetric`, but the values are stored less their zero point."""

    def emit_row(
        self, x: Pointer, output: Pointer, others: Sequence[Pointer], row: Value, target: Target
    ) -> None:
        low = self.fold(x, lambda a, b: a.intrinsic("minimum", b), target).at_most(0)
        high = self.fold(x, Value.at_least, target).at_least(0)
        varies = low.compare("!=", high)
        step = ((high - low).to("float64") / 255).where(varies, 1)
        below, above = -low.to("float64") / step, high.to("float64") / step
        from_below = (below + 128).compare("<", above + 127)
        ideal = (below - 128).where(from_below, above.like(127) - above).where(varies, 0)
        zero_point = _round_within(ideal, 0, -128).to("float32")
        scale = step.to("float32")
        (others[0] + row).store(scale)
        factor = scale.like(1) / scale
        for at, values in self.vectors(x, target):
            (output + at).store(_round_within(values * factor, zero_point, -128).to(output.kind))


def _magnitude_bits(values: Value) -> Value:
    return values.to("float32").intrinsic("fabs").view("int32")


def _round_within(steps: Value, zero_point: Value | int, low: int) -> Value:
    """Round to a value from `low` to 127, less `zero_point`. A NaN is stored as 0."""
    zero = -steps.like(zero_point)
    known = steps.where(steps.compare("==", steps), zero)
    return round_half_away(known.at_least(zero + low).at_most(zero + 127))


@dataclass(frozen=True)
class ScaleBack(Formula):
    in_turn: bool
    finish: Finish

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        *inputs, output = operands
        sums, row_scale, weight_scale, bias = (x.load().to("float32") for x in inputs)
        real = (
            sums * weight_scale * row_scale if self.in_turn else sums * (row_scale * weight_scale)
        )
        output.store(self.finish.clamp(real + bias))


def _inner(hybrid: Hybrid, site: Site) -> tuple[Routine[Any] | None, Site]:
    """The routine for the integer product, which shares the op's scratch."""
    sums = TensorSpec("float32" if hybrid.product.is_float else "int32")
    inner = replace(site, outputs=[sums])
    accepting = (row for row in convolution.ROUTINES if row.takes(hybrid.product, inner))
    return next(accepting, None), inner


def _has_short_rows(hybrid: Hybrid, site: Site) -> bool:
    contiguous = hybrid.rows.axis in (-1, len(hybrid.rows.shape) - 1)
    terms = hybrid.macs // site.outputs[0].size
    return contiguous and terms <= MOST_TERMS


def _accepts(hybrid: Hybrid, site: Site) -> bool:
    return _has_short_rows(hybrid, site) and _inner(hybrid, site)[0] is not None


def _hybrid_calls(hybrid: Hybrid, site: Site) -> list[Call]:
    routine, inner = _inner(hybrid, site)
    assert routine is not None

    def multiply(steps: Slot, sums: Slot) -> Iterator[Call]:
        moved = {"input": steps, "output": sums}
        for call in routine.calls(hybrid.product, inner):
            arguments = [
                moved.get(at.space, at)._replace(offset=at.offset) if isinstance(at, Slot) else at
                for at in call.arguments
            ]
            yield call._replace(arguments=arguments)

    return _calls(hybrid, site, hybrid.product.input_type, multiply)


def _has_blocks(hybrid: Hybrid, site: Site) -> bool:
    product = hybrid.product
    is_matrix = isinstance(product, Convolution) and product.copy_allowance >= 1
    is_matrix = is_matrix and _has_short_rows(hybrid, site)
    return hybrid.blocks is not None and is_matrix and can_pack(hybrid.blocks, site.target)


def _blockwise_calls(hybrid: Hybrid, site: Site) -> list[Call]:
    weights, rows = hybrid.blocks, hybrid.rows.shape[0]
    assert weights is not None

    def multiply(steps: Slot, sums: Slot) -> list[Call]:
        return [block_call(weights, rows, steps, sums, site.target)]

    return _calls(hybrid, site, "int16", multiply)


def _calls(
    hybrid: Hybrid, site: Site, step_type: str, multiply: Callable[[Slot, Slot], Iterable[Call]]
) -> list[Call]:
    """`multiply` is told where the quantized rows are, and where its sums go."""
    product, size, depth = hybrid.product, site.inputs[0].size, hybrid.rows.shape[-1]
    shape, sum_type = product.output_shape, "float32" if product.is_float else "int32"
    steps = site.scratch(size, step_type)
    scales = site.scratch(size // depth, "float32")
    sums = site.scratch(site.outputs[0].size, sum_type)

    rows = AsymmetricRows if hybrid.asymmetric else SymmetricRows
    quantize = rows(depth, ("float32", step_type, "float32"))
    calls = [quantize.call(size // depth, Slot("input"), steps, scales), *multiply(steps, sums)]
    operands = [
        Operand.broadcast(sums, sum_type, shape, shape),
        Operand.broadcast(scales, "float32", hybrid.rows.scales_shape, shape),
        Operand.constant(hybrid.weight_scales, "float32", shape),
        Operand.constant(hybrid.bias, "float32", shape),
        Operand.broadcast(OUTPUT, "float32", shape, shape),
    ]
    formula = ScaleBack(hybrid.scales_in_turn, Finish.of(hybrid.output, "float32"))
    return [*calls, walk(formula, operands, site.target)]


def _reads_floats(quantize: SymmetricQuantizeParams, site: Site) -> bool:
    return quantize.input_type == "float32" or site.target.has_float16


def _symmetric_calls(quantize: SymmetricQuantizeParams, site: Site) -> list[Call]:
    code = SymmetricRows(quantize.length, (quantize.input_type, "int8", quantize.input_type))
    return [code.call(quantize.rows, Slot("input"), OUTPUT, Slot("output", 1))]


ROUTINES = (
    Routine("hybrid_blockwise_int4", Hybrid, _blockwise_calls, _has_blocks),
    Routine("hybrid_conv", Hybrid, _hybrid_calls, _accepts),
    Routine("quantize_symmetric", SymmetricQuantizeParams, _symmetric_calls, _reads_floats),
)
