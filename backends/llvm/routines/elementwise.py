"""Arithmetic on each value by itself, with broadcasting."""

from collections.abc import Sequence
from dataclasses import dataclass

from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import Call, Routine, Site
from motelite.backends.llvm.routines.finish import Finish
from motelite.backends.llvm.routines.float_maths import OPERATIONS
from motelite.backends.llvm.routines.rounding import round_half_away, round_to_even
from motelite.backends.llvm.routines.walk import (
    Cursor,
    Formula,
    WalkedStage,
    elementwise_calls,
)
from motelite.backends.llvm.targets import Target
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.elementwise import FloatBinary, FloatUnary
from motelite.kernels.common.params import Params
from motelite.kernels.maximum_minimum import MaximumMinimumParams
from motelite.kernels.mul import QuantizedMul
from motelite.kernels.prelu import PReluParams
from motelite.kernels.quantization.affine import Dequantize, Quantize, QuantizeFloat64
from motelite.kernels.quantization.requantization import Rounding


def _centred(stored: Cursor, zero_point: int) -> Value:
    return stored.load().to("int32") - zero_point


def _largest_inputs(site: Site, zero_points: Sequence[int]) -> list[int]:
    return list(map(largest_magnitude, (spec.type for spec in site.inputs), zero_points))


@dataclass(frozen=True)
class Addend:
    zero_point: int
    factor: int
    stage: WalkedStage | None

    def __call__(self, stored: Cursor, table: Cursor, target: Target) -> Value:
        values = _centred(stored, self.zero_point) * self.factor
        return self.stage(values, table, target) if self.stage else values


@dataclass(frozen=True)
class AddRescaled(Formula):
    addends: tuple[Addend, ...]
    subtract: bool
    stage: WalkedStage
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        output, table, *input_tables = operands[2:]
        first, second = (self.addends[n](operands[n], input_tables[n], target) for n in (0, 1))
        output.store(self.stage(first - second if self.subtract else first + second, table, target))


def _add_calls(add: QuantizedAdd, site: Site) -> list[Call]:
    output, addends, tables = site.outputs[0], [], []
    bounds = [largest << add.left_shift for largest in _largest_inputs(site, add.zero_points)]
    for zero_point, rescale, bound in zip(add.zero_points, add.rescales, bounds, strict=True):
        stage, table = WalkedStage.of(rescale, "int32", output.shape, bound)
        # A whole factor needs no rounding. The coarser input's multiplier is often exactly a half.
        factor = rescale.real.item() * 2**add.left_shift
        keeps_bits = rescale.rounding is Rounding.SINGLE or rescale.real.item() == 0.5
        if factor.is_integer() and keeps_bits and bound < 2**31:
            addends.append(Addend(zero_point, int(factor), None))
        else:
            addends.append(Addend(zero_point, 1 << add.left_shift, stage))
        tables.append(table)
    stage, table = WalkedStage.of(add.output, output.type, output.shape, sum(bounds))
    return elementwise_calls(AddRescaled(tuple(addends), add.subtract, stage), site, table, *tables)


@dataclass(frozen=True)
class MultiplyRescaled(Formula):
    zero_points: tuple[int, int]
    stage: WalkedStage
    cycles = 0.7

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        first, second = map(_centred, operands, self.zero_points)
        output, table = operands[2:]
        output.store(self.stage(first * second, table, target))


def _multiply_calls(multiply: QuantizedMul, site: Site) -> list[Call]:
    output = site.outputs[0]
    first, second = _largest_inputs(site, multiply.zero_points)
    stage, table = WalkedStage.of(multiply.output, output.type, output.shape, first * second)
    return elementwise_calls(MultiplyRescaled(multiply.zero_points, stage), site, table)


@dataclass(frozen=True)
class PReluRescaled(Formula):
    zero_points: tuple[int, int]
    positive: WalkedStage
    negative: WalkedStage
    cycles = 1.2

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, alpha = map(_centred, operands, self.zero_points)
        output, positive_table, negative_table = operands[2:]
        above = self.positive(x, positive_table, target)
        below = self.negative(x * alpha, negative_table, target)
        output.store(above.where(x.compare(">=", 0), below))


def _prelu_calls(prelu: PReluParams, site: Site) -> list[Call]:
    output, zero_points = site.outputs[0], (prelu.input_zero_point, prelu.alpha_zero_point)
    x, alpha = _largest_inputs(site, zero_points)
    positive, positive_table = WalkedStage.of(prelu.positive, output.type, output.shape, x)
    negative, negative_table = WalkedStage.of(prelu.negative, output.type, output.shape, x * alpha)
    formula = PReluRescaled(zero_points, positive, negative)
    return elementwise_calls(formula, site, positive_table, negative_table)


@dataclass(frozen=True)
class FloatFormula(Formula):
    operation: str
    parameters: tuple[float, ...] = ()
    finish: Finish | None = None

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        *inputs, output = operands
        result = OPERATIONS[self.operation](*(x.load() for x in inputs), *self.parameters)
        output.store(self.finish.clamp(result) if self.finish else result)


def _float_binary_calls(binary: FloatBinary, site: Site) -> list[Call]:
    return elementwise_calls(
        FloatFormula(binary.operation, (), Finish.of(binary.clamp, "float32")), site
    )


def _extremum_calls(extremum: MaximumMinimumParams, site: Site) -> list[Call]:
    return elementwise_calls(FloatFormula("maximum" if extremum.largest else "minimum"), site)


def _float_unary_calls(unary: FloatUnary, site: Site) -> list[Call]:
    return elementwise_calls(FloatFormula(unary.operation, unary.parameters), site)


@dataclass(frozen=True)
class Convert(Formula):
    conversion: Quantize | QuantizeFloat64 | Dequantize

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (x, output), conversion = operands, self.conversion
        if isinstance(conversion, Dequantize):
            output.store(_centred(x, conversion.zero_point).to("float32") * conversion.scale)
            return
        rounded = round_half_away
        if isinstance(conversion, Quantize):
            steps = x.load() / conversion.scale
        elif conversion.by_reciprocal:
            steps, rounded = x.load() * conversion.reciprocal, round_to_even
        else:
            steps = x.load().to("float64") / conversion.scale
        # Clamping to whole numbers first changes no result, and keeps the conversion in range.
        low, high = (bound - conversion.zero_point for bound in (conversion.low, conversion.high))
        stored = rounded(steps.like(low).at_least(steps).at_most(high))
        output.store((stored + conversion.zero_point).to(output.pointer.kind))


def _conversion_calls(
    conversion: Quantize | QuantizeFloat64 | Dequantize, site: Site
) -> list[Call]:
    return elementwise_calls(Convert(conversion), site)


def _is_narrow(params: Params, site: Site) -> bool:
    """No integer operand has more than 16 bits."""
    operands = (*site.inputs, *site.outputs)
    return all(spec.type in ("int8", "uint8", "int16", "float32") for spec in operands)


def _is_known(params: FloatBinary | FloatUnary, site: Site) -> bool:
    return params.operation in OPERATIONS


ROUTINES = (
    Routine("add_rescaled", QuantizedAdd, _add_calls, _is_narrow),
    Routine("multiply_rescaled", QuantizedMul, _multiply_calls, _is_narrow),
    Routine("prelu_rescaled", PReluParams, _prelu_calls, _is_narrow),
    Routine("extremum", MaximumMinimumParams, _extremum_calls),
    Routine("float_binary", FloatBinary, _float_binary_calls, _is_known),
    Routine("float_unary", FloatUnary, _float_unary_calls, _is_known),
    Routine("quantize", Quantize, _conversion_calls, _is_narrow),
    Routine("dequantize", Dequantize, _conversion_calls, _is_narrow),
    Routine("quantize_finely", QuantizeFloat64, _conversion_calls, _is_narrow),
)
