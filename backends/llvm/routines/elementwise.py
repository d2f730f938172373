"""Quantized ADD, SUB, MUL, SQUARED_DIFFERENCE and PRELU, and QUANTIZE and DEQUANTIZE."""

from collections.abc import Sequence

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import Call, Routine, Site
from motelite.backends.llvm.routines.epilogue import Epilogue
from motelite.backends.llvm.routines.float_math import OPERATIONS
from motelite.backends.llvm.routines.rounding import round_half_away, round_to_even
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody
from motelite.backends.llvm.targets import Target
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.params import Params
from motelite.kernels.mul import QuantizedMul
from motelite.kernels.prelu import PReluParams
from motelite.kernels.quantization.affine import Dequantize, Quantize, QuantizeFloat64
from motelite.kernels.quantization.requantization import Rounding
from motelite.kernels.squared_difference import QuantizedSquaredDifference

_Conversion = Quantize | QuantizeFloat64 | Dequantize


def _minus_zero_point(quantized: Cursor, zero_point: int) -> Value:
    return quantized.load().to("int32") - zero_point


def _largest_inputs(site: Site, zero_points: Sequence[int]) -> list[int]:
    return list(map(largest_magnitude, (spec.type for spec in site.inputs), zero_points))


@frozen()
class ScaledInput:
    zero_point: int
    factor: int = 1
    rescale: Epilogue | None = None

    def __call__(self, quantized: Cursor, target: Target) -> Value:
        values = _minus_zero_point(quantized, self.zero_point) * self.factor
        return self.rescale(values, target) if self.rescale else values


@frozen()
class Binary(LoopBody):
    operation: str
    inputs: tuple[ScaledInput, ...]
    epilogue: Epilogue
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, y, output, *table = operands
        result = OPERATIONS[self.operation](self.inputs[0](x, target), self.inputs[1](y, target))
        output.store(self.epilogue(result, target, [row.load() for row in table]))


def _add_calls(params: QuantizedAdd | QuantizedSquaredDifference, site: Site) -> list[Call]:
    add = params if isinstance(params, QuantizedAdd) else params.difference
    output, inputs = site.outputs[0], []
    bounds = [largest << add.left_shift for largest in _largest_inputs(site, add.zero_points)]
    for zero_point, rescale, bound in zip(add.zero_points, add.rescales, bounds, strict=True):
        # An integer factor needs no rounding. The input with the larger scale often has one.
        factor = rescale.real.item() * 2**add.left_shift
        keeps_bits = rescale.rounding is Rounding.SINGLE or rescale.real.item() == 0.5
        if factor.is_integer() and keeps_bits and bound < 2**31:
            inputs.append(ScaledInput(zero_point, int(factor)))
        else:
            rounding = Epilogue.compiled_in(rescale, "int32", bound)
            inputs.append(ScaledInput(zero_point, 1 << add.left_shift, rounding))
    operation, largest = "subtract" if add.subtract else "add", sum(bounds)
    if isinstance(params, QuantizedSquaredDifference):
        operation, largest = "squared_difference", largest**2
    body = Binary(operation, tuple(inputs), Epilogue.of(params.output, output.type, largest))
    return body.elementwise_calls(site, *body.epilogue.operands(params.output))


def _mul_calls(mul: QuantizedMul, site: Site) -> list[Call]:
    output, (first, second) = site.outputs[0], _largest_inputs(site, mul.zero_points)
    epilogue = Epilogue.of(mul.output, output.type, first * second)
    body = Binary("multiply", tuple(map(ScaledInput, mul.zero_points)), epilogue)
    return body.elementwise_calls(site, *epilogue.operands(mul.output))


@frozen()
class PRelu(LoopBody):
    zero_points: tuple[int, int]
    positive: Epilogue
    negative: Epilogue
    cycles = 1.2

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, alpha = map(_minus_zero_point, operands, self.zero_points)
        output, *table = operands[2:]
        below = self.negative(x * alpha, target, [row.load() for row in table])
        output.store(self.positive(x, target).where(x.compare(">=", 0), below))


def _prelu_calls(prelu: PReluParams, site: Site) -> list[Call]:
    output, zero_points = site.outputs[0], (prelu.input_zero_point, prelu.alpha_zero_point)
    x, alpha = _largest_inputs(site, zero_points)
    negative = Epilogue.of(prelu.negative, output.type, x * alpha)
    body = PRelu(zero_points, Epilogue.compiled_in(prelu.positive, output.type, x), negative)
    return body.elementwise_calls(site, *negative.operands(prelu.negative))


@frozen()
class Convert(LoopBody):
    conversion: _Conversion

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        (x, output), conversion = operands, self.conversion
        if isinstance(conversion, Dequantize):
            centred = _minus_zero_point(x, conversion.zero_point)
            output.store(centred.to("float32") * conversion.scale)
            return
        rounded = round_half_away
        if isinstance(conversion, Quantize):
            scaled = x.load() / conversion.scale
        elif conversion.by_reciprocal:
            scaled, rounded = x.load() * conversion.reciprocal, round_to_even
        else:
            scaled = x.load().to("float64") / conversion.scale
        # Clamping before rounding changes no result, and keeps the conversion in range.
        low, high = (bound - conversion.zero_point for bound in (conversion.low, conversion.high))
        quantized = rounded(scaled.like(low).at_least(scaled).at_most(high))
        output.store((quantized + conversion.zero_point).to(output.pointer.dtype))


def _conversion_calls(conversion: _Conversion, site: Site) -> list[Call]:
    return Convert(conversion).elementwise_calls(site)


def _is_narrow(params: Params, site: Site) -> bool:
    """No integer operand has more than 16 bits."""
    operands = (*site.inputs, *site.outputs)
    return all(spec.type in ("int8", "uint8", "int16", "float32") for spec in operands)


ROUTINES = (
    Routine("add_sub_quantized", QuantizedAdd, _add_calls, _is_narrow),
    Routine("squared_difference_quantized", QuantizedSquaredDifference, _add_calls, _is_narrow),
    Routine("mul_quantized", QuantizedMul, _mul_calls, _is_narrow),
    Routine("prelu_quantized", PReluParams, _prelu_calls, _is_narrow),
    Routine("quantize", Quantize, _conversion_calls, _is_narrow),
    Routine("dequantize", Dequantize, _conversion_calls, _is_narrow),
    Routine("quantize_float64", QuantizeFloat64, _conversion_calls, _is_narrow),
)
