"""ADD, SUB, MUL, PRELU, MAXIMUM, QUANTIZE, DEQUANTIZE, float activations and the like."""

from collections.abc import Sequence

from motelite._frozen import frozen
from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routine import Call, Routine, Site
from motelite.backends.llvm.routines.epilogue import Epilogue, LoopEpilogue
from motelite.backends.llvm.routines.float_math import OPERATIONS
from motelite.backends.llvm.routines.rounding import round_half_away, round_to_even
from motelite.backends.llvm.routines.strided_loop import Cursor, LoopBody
from motelite.backends.llvm.targets import Target
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.functions import FloatUnary
from motelite.kernels.common.params import Params
from motelite.kernels.maximum_minimum import MaximumMinimumParams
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
    factor: int
    stage: LoopEpilogue | None

    def __call__(self, quantized: Cursor, table: Cursor, target: Target) -> Value:
        values = _minus_zero_point(quantized, self.zero_point) * self.factor
        return self.stage(values, table, target) if self.stage else values


@frozen()
class Add(LoopBody):
    scaled_inputs: tuple[ScaledInput, ...]
    operation: str
    stage: LoopEpilogue
    cycles = 1.5

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        output, table, *input_tables = operands[2:]
        scaled = (self.scaled_inputs[n](operands[n], input_tables[n], target) for n in (0, 1))
        output.store(self.stage(OPERATIONS[self.operation](*scaled), table, target))


def _add_calls(params: QuantizedAdd | QuantizedSquaredDifference, site: Site) -> list[Call]:
    add = params if isinstance(params, QuantizedAdd) else params.difference
    output, scaled_inputs, tables = site.outputs[0], [], []
    bounds = [largest << add.left_shift for largest in _largest_inputs(site, add.zero_points)]
    for zero_point, rescale, bound in zip(add.zero_points, add.rescales, bounds, strict=True):
        stage, table = LoopEpilogue.of(rescale, "int32", output.shape, bound)
        # An integer factor needs no rounding. The input with the larger scale often has one.
        factor = rescale.real.item() * 2**add.left_shift
        keeps_bits = rescale.rounding is Rounding.SINGLE or rescale.real.item() == 0.5
        if factor.is_integer() and keeps_bits and bound < 2**31:
            scaled_inputs.append(ScaledInput(zero_point, int(factor), None))
        else:
            scaled_inputs.append(ScaledInput(zero_point, 1 << add.left_shift, stage))
        tables.append(table)
    operation, largest = "subtract" if add.subtract else "add", sum(bounds)
    if isinstance(params, QuantizedSquaredDifference):
        operation, largest = "squared_difference", largest**2
    stage, table = LoopEpilogue.of(params.output, output.type, output.shape, largest)
    return Add(tuple(scaled_inputs), operation, stage).elementwise_calls(site, table, *tables)


@frozen()
class Mul(LoopBody):
    zero_points: tuple[int, int]
    stage: LoopEpilogue
    cycles = 0.7

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        first, second = map(_minus_zero_point, operands, self.zero_points)
        output, table = operands[2:]
        output.store(self.stage(first * second, table, target))


def _mul_calls(multiply: QuantizedMul, site: Site) -> list[Call]:
    output = site.outputs[0]
    first, second = _largest_inputs(site, multiply.zero_points)
    stage, table = LoopEpilogue.of(multiply.output, output.type, output.shape, first * second)
    return Mul(multiply.zero_points, stage).elementwise_calls(site, table)


@frozen()
class PRelu(LoopBody):
    zero_points: tuple[int, int]
    positive: LoopEpilogue
    negative: LoopEpilogue
    cycles = 1.2

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        x, alpha = map(_minus_zero_point, operands, self.zero_points)
        output, positive_table, negative_table = operands[2:]
        above = self.positive(x, positive_table, target)
        below = self.negative(x * alpha, negative_table, target)
        output.store(above.where(x.compare(">=", 0), below))


def _prelu_calls(prelu: PReluParams, site: Site) -> list[Call]:
    output, zero_points = site.outputs[0], (prelu.input_zero_point, prelu.alpha_zero_point)
    x, alpha = _largest_inputs(site, zero_points)
    positive, positive_table = LoopEpilogue.of(prelu.positive, output.type, output.shape, x)
    negative, negative_table = LoopEpilogue.of(prelu.negative, output.type, output.shape, x * alpha)
    body = PRelu(zero_points, positive, negative)
    return body.elementwise_calls(site, positive_table, negative_table)


@frozen()
class NamedOperation(LoopBody):
    operation: str
    parameters: tuple[float, ...] = ()
    epilogue: Epilogue | None = None

    def emit(self, operands: Sequence[Cursor], target: Target) -> None:
        *inputs, output = operands
        result = OPERATIONS[self.operation](*(x.load() for x in inputs), *self.parameters)
        output.store(self.epilogue.clamp(result) if self.epilogue else result)


def _float_binary_calls(binary: FloatBinary, site: Site) -> list[Call]:
    epilogue = Epilogue.of(binary.clamp, "float32")
    return NamedOperation(binary.operation, (), epilogue).elementwise_calls(site)


def _maximum_minimum_calls(params: MaximumMinimumParams, site: Site) -> list[Call]:
    return NamedOperation("maximum" if params.largest else "minimum").elementwise_calls(site)


def _float_unary_calls(unary: FloatUnary, site: Site) -> list[Call]:
    return NamedOperation(unary.operation, unary.parameters).elementwise_calls(site)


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


def _is_known(params: FloatBinary | FloatUnary, site: Site) -> bool:
    return params.operation in OPERATIONS


ROUTINES = (
    Routine("add_sub_quantized", QuantizedAdd, _add_calls, _is_narrow),
    Routine("squared_difference_quantized", QuantizedSquaredDifference, _add_calls, _is_narrow),
    Routine("mul_quantized", QuantizedMul, _mul_calls, _is_narrow),
    Routine("prelu_quantized", PReluParams, _prelu_calls, _is_narrow),
    Routine("maximum_minimum", MaximumMinimumParams, _maximum_minimum_calls),
    Routine("float_binary", FloatBinary, _float_binary_calls, _is_known),
    Routine("float_unary", FloatUnary, _float_unary_calls, _is_known),
    Routine("quantize", Quantize, _conversion_calls, _is_narrow),
    Routine("dequantize", Dequantize, _conversion_calls, _is_narrow),
    Routine("quantize_float64", QuantizeFloat64, _conversion_calls, _is_narrow),
)
