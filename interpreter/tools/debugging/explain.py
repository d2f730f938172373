"""How one output value came to be, read from the params that the kernels themselves use."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from motelite.interpreter.tools.debugging.recording import Activation, Layer, Recording
from motelite.interpreter.tools.writing.notebook import brief
from motelite.interpreter.values import dequantize
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.checks import type_range
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.common.matmul import MatMul
from motelite.kernels.common.params import Accumulation
from motelite.kernels.mul import QuantizedMul
from motelite.kernels.pool import PoolParams
from motelite.kernels.prelu import PReluParams
from motelite.kernels.quantization.requantization import Clamp, Requantization, Rounding
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, Shape

# These are TFLM's names for the last stages of each rounding rule.
_HIGH_MUL, _MULTIPLY = "SaturatingRoundingDoublingHighMul", "MultiplyByQuantizedMultiplier"
_TFLM_NAMES = {
    Rounding.DOUBLE: (_HIGH_MUL, f"RoundingDivideByPOT, which ends {_MULTIPLY}"),
    Rounding.SINGLE: (f"{_MULTIPLY}, with TFLITE_SINGLE_ROUNDING",),
    Rounding.WIDE: (f"{_MULTIPLY}, for an int64",),
}
_POOL_TOTALS = {"average": "sum", "max": "largest value", "l2": "sum of squares"}


class Stage(NamedTuple):
    name: str
    value: float  # It is an int, except in a float op.
    detail: str = ""


@brief(rows=lambda explanation: explanation.stages)
@dataclass(frozen=True, eq=False)
class Explanation:
    activation: Activation
    index: Shape
    stages: Sequence[Stage]
    stored: float  # The run wrote this value, at which the stages end.
    real: float


def explain_value(recording: Recording, op: int, at: int | Sequence[int]) -> Explanation:
    """How an op came to one value. `at` is a flat position, or an index for each axis."""
    layer, index = recording.layer(op), np.ravel(at).tolist()
    where = f"{recording.run.model.source}: op {op} ({layer.step.op.name})"
    outputs = (each for each in recording.activations.values() if each.layer is layer)
    if (activation := next(outputs, None)) is None:
        raise InputError(f"{where} writes no values")
    element = _Element(layer, _resolve(index, activation.value.shape, where), where)
    with np.errstate(all="ignore"):
        stages = list(_stages(layer.step.kernel.lowered, element))
        real = element.of(dequantize(activation.spec, activation.value))
    return Explanation(activation, element.index, stages, element.of(activation.value), real)


def _resolve(index: Sequence[int], shape: Shape, where: str) -> Shape:
    if len(index) == 1 and 0 <= index[0] < np.prod(shape):
        return tuple(map(int, np.unravel_index(index[0], shape)))
    if len(index) == len(shape) and all(0 <= i < n for i, n in zip(index, shape, strict=True)):
        return tuple(index)
    raise InputError(
        f"{where} has no element {list(index)}: its output is {list(shape)}; "
        "give an index for each axis or one flat index, counted from 0"
    )


@dataclass(frozen=True, eq=False)
class _Element:
    """One element of a layer's output."""

    layer: Layer
    index: Shape
    where: str  # An error starts with this, which names the file and the op.

    @property
    def shape(self) -> Shape:
        return self.layer.outputs[0].shape

    def of(self, array: Array) -> float:
        """This element of an array that is in the output's order."""
        value: float = array.reshape(self.shape)[self.index].item()
        return value

    def input(self, position: int) -> float:
        return self.of(np.broadcast_to(self.layer.inputs[position], self.shape))

    def channel_of(self, parameters: Array) -> Array:
        """From an entry for each channel, or a single one, to an array of this element's."""
        return parameters if parameters.size == 1 else parameters[[self.index[-1]]]


def _stages(params: object, element: _Element) -> Iterator[Stage]:
    match params:
        case LinearParams() | MatMul():
            unbiased = replace(params, bias=np.zeros_like(params.bias))
            input_term = _minus("input", params.input_zero_point)
            weight_term = _minus("weight", params.weight_zero_point)
            total = element.of(unbiased.accumulators(element.layer.inputs))
            yield Stage("sum of products", total, f"{input_term} * {weight_term}")
            bias = element.channel_of(params.bias).item()
            yield Stage("bias", bias, f"of channel {element.index[-1]}")
            yield from _accumulation(params, element, "sum + bias")
        case QuantizedAdd():
            for position, stage in enumerate(params.rescales):
                centred = yield from _centre(element, position, params.zero_points[position])
                shifted = int(centred) << params.left_shift
                yield Stage(f"shift left by {params.left_shift}", shifted, "for precision")
                # An input's stage has no zero point or clamp.
                yield from list(_requantize(stage, shifted, element))[:-2]
            how = "difference" if params.subtract else "sum"
            yield from _accumulation(params, element, f"the {how} of the requantized inputs")
        case QuantizedMul():
            for position, zero_point in enumerate(params.zero_points):
                yield from _centre(element, position, zero_point)
            yield from _accumulation(params, element, "their product")
        case PReluParams():
            x = yield from _centre(element, 0, params.input_zero_point)
            if x >= 0:
                yield Stage("accumulator", x, "not negative, so alpha plays no part")
                yield from _requantize(params.positive, x, element)
            else:
                alpha = yield from _centre(element, 1, params.alpha_zero_point)
                yield Stage("accumulator", x * alpha, "negative, so times alpha")
                yield from _requantize(params.negative, x * alpha, element)
        case FloatBinary():
            yield from (Stage(f"input {position}", element.input(position)) for position in (0, 1))
            (unclamped,) = element.layer.outputs_with(replace(params, clamp=Clamp()))
            yield Stage(params.operation, element.of(unclamped), "in float32")
            yield _clamp(element, params.clamp.low, params.clamp.high)
        case Lookup():
            yield Stage("input 0", element.input(0))
            size = f"of {params.table.size}, which `export` writes"
            yield Stage("table entry", element.of(element.layer.outputs[0]), size)
        case PoolParams():
            yield from _pool(params, element)
        case Accumulation():
            yield from _accumulation(params, element)
        case _:
            raise InputError(
                f"{element.where} cannot be explained; explain follows convolutions, "
                "FULLY_CONNECTED, BATCH_MATMUL, ADD, SUB, MUL, PRELU, MEAN, SUM, the pools and "
                "table lookups"
            )


def _accumulation(params: Accumulation, element: _Element, how: str = "") -> Iterator[Stage]:
    accumulator = element.of(params.accumulators(element.layer.inputs))
    yield Stage("accumulator", accumulator, how)
    if isinstance(params.output, Clamp):
        yield _clamp(element, params.output.low, params.output.high)
    else:
        yield from _requantize(params.output, accumulator, element)


def _pool(params: PoolParams, element: _Element) -> Iterator[Stage]:
    layer = element.layer
    count = int(params.counts[element.index[1:3]].item())
    total = element.of(params.totals(layer.inputs))
    yield Stage("values in the window", count, "padding is not counted")
    yield Stage(_POOL_TOTALS[params.kind], total, "of the values, with no zero point subtracted")
    if params.kind != "max":
        low, high = (-np.inf, np.inf) if params.is_float else type_range(layer.step.outputs[0])
        (pooled,) = layer.outputs_with(replace(params, low=low, high=high))
        name = "root of the mean" if params.kind == "l2" else "divide by the count"
        yield Stage(name, element.of(pooled), "" if params.is_float else "ties away from zero")
    yield _clamp(element, params.low, params.high)


def _centre(element: _Element, position: int, zero_point: int) -> Generator[Stage, None, float]:
    value = element.input(position)
    yield Stage(f"input {position}", value)
    yield Stage("subtract its zero point", value - zero_point, str(zero_point))
    return value - zero_point


def _requantize(whole: Requantization, accumulator: float, element: _Element) -> Iterator[Stage]:
    real, multiplier, shift = map(element.channel_of, (whole.real, whole.multipliers, whole.shifts))
    stage = replace(whole, real=real, multipliers=multiplier, shifts=shift)
    if whole.upward_channels:
        upward = element.index[-1] < whole.upward_channels
        rule = Rounding.DOUBLE_UP if upward else Rounding.DOUBLE
        stage = replace(stage, rounding=rule, upward_channels=0)
    if stage.rounding.is_float:
        yield Stage("real multiplier", real.item(), f"rule: {stage.rounding.value}")
    else:
        yield Stage("multiplier", multiplier.item(), f"QuantizeMultiplier({real.item():.9g})")
        yield Stage("shift", shift.item(), f"rule: {stage.rounding.value}")
    values = np.array([accumulator], np.int64)
    *rounded, offset, clamped = (
        Stage(name, values.item()) for name in stage.steps(values, np.empty_like(values))
    )
    names = _TFLM_NAMES.get(stage.rounding, ())
    for position, name in enumerate(names, -len(names)):
        rounded[position] = rounded[position]._replace(detail=name)
    yield from rounded
    yield offset._replace(detail=str(stage.zero_point))
    yield clamped._replace(detail=f"{stage.low} to {stage.high}")


def _clamp(element: _Element, low: float, high: float) -> Stage:
    return Stage("clamp", element.of(element.layer.outputs[0]), f"{low} to {high}")


def _minus(name: str, zero_point: int) -> str:
    return f"({name} {'-' if zero_point > 0 else '+'} {abs(zero_point)})" if zero_point else name
