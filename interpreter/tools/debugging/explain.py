"""How one output value came to be, read from the records that the kernels themselves run."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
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

_POOL_TOTALS = {"average": "sum", "max": "largest value", "l2": "sum of squares"}


class Stage(NamedTuple):
    name: str
    value: float  # an int, for all but a float op
    detail: str = ""


@brief(rows=lambda explanation: explanation.stages)
@dataclass(frozen=True, eq=False)
class Explanation:
    activation: Activation
    index: Shape
    stages: Sequence[Stage]
    stored: float  # what the run really wrote, which the stages end at
    real: float


def explain_value(recording: Recording, op: int, at: int | Sequence[int]) -> Explanation:
    """How an op came to one value. `at` is a flat position, or an index for each axis."""
    return explain(recording, op, np.ravel(at).tolist())


def explain(recording: Recording, op: int, index: Sequence[int]) -> Explanation:
    layer = recording.layer(op)
    where = f"{recording.run.model.source}: op {op} ({layer.step.op.name})"
    activation = next(
        (each for each in recording.activations.values() if each.layer is layer), None
    )
    if activation is None:
        raise InputError(f"{where} writes no values")
    place = _Place(layer, _resolve(index, activation.value.shape, where), where)
    with np.errstate(all="ignore"):
        stages = list(_stages(layer.step.kernel.lowered, place))
        real = place.of(dequantize(activation.spec, activation.value))
    return Explanation(activation, place.index, stages, place.of(activation.value), real)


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
class _Place:
    """One element of a layer's output."""

    layer: Layer
    index: Shape
    where: str  # the file and the op, for a refusal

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


@singledispatch
def _stages(params: object, place: _Place) -> Iterator[Stage]:
    raise InputError(
        f"{place.where} cannot be explained; explain follows convolutions, FULLY_CONNECTED, "
        "BATCH_MATMUL, ADD, SUB, MUL, PRELU, MEAN, SUM, the pools and table lookups"
    )


@_stages.register
def _accumulation(params: Accumulation, place: _Place, how: str = "") -> Iterator[Stage]:
    accumulator = place.of(params.accumulators(place.layer.inputs))
    yield Stage("accumulator", accumulator, how)
    if isinstance(params.output, Clamp):
        yield _clamp(place, params.output.low, params.output.high)
    else:
        yield from _requantize(params.output, accumulator, place)


@_stages.register
def _weighting(params: LinearParams | MatMul, place: _Place) -> Iterator[Stage]:
    unbiased = replace(params, bias=np.zeros_like(params.bias))
    input_term = _minus("input", params.input_zero_point)
    weight_term = _minus("weight", params.weight_zero_point)
    total = place.of(unbiased.accumulators(place.layer.inputs))
    yield Stage("sum of products", total, f"{input_term} * {weight_term}")
    yield Stage("bias", place.channel_of(params.bias).item(), f"of channel {place.index[-1]}")
    yield from _accumulation(params, place, "sum + bias")


@_stages.register
def _add(params: QuantizedAdd, place: _Place) -> Iterator[Stage]:
    for position, rescale in enumerate(params.rescales):
        centred = yield from _centre(place, position, params.zero_points[position])
        raised = int(centred) << params.left_shift
        yield Stage(f"shift left by {params.left_shift}", raised, "for precision")
        *stages, _, _ = _requantize(rescale, raised, place)  # it has no zero point or clamp
        yield from stages
    how = "difference" if params.subtract else "sum"
    yield from _accumulation(params, place, f"the {how} of the rescaled inputs")


@_stages.register
def _multiply(params: QuantizedMul, place: _Place) -> Iterator[Stage]:
    for position, zero_point in enumerate(params.zero_points):
        yield from _centre(place, position, zero_point)
    yield from _accumulation(params, place, "their product")


@_stages.register
def _prelu(params: PReluParams, place: _Place) -> Iterator[Stage]:
    x = yield from _centre(place, 0, params.input_zero_point)
    if x >= 0:
        yield Stage("accumulator", x, "not negative, so alpha plays no part")
        yield from _requantize(params.positive, x, place)
    else:
        alpha = yield from _centre(place, 1, params.alpha_zero_point)
        yield Stage("accumulator", x * alpha, "negative, so times alpha")
        yield from _requantize(params.negative, x * alpha, place)


@_stages.register
def _pool(params: PoolParams, place: _Place) -> Iterator[Stage]:
    layer = place.layer
    count = int(params.counts[place.index[1:3]].item())
    total = place.of(params.totals(layer.inputs))
    yield Stage("values in the window", count, "padding is not counted")
    yield Stage(_POOL_TOTALS[params.kind], total, "of the values as they are stored")
    if params.kind != "max":
        low, high = (-np.inf, np.inf) if params.is_float else type_range(layer.step.outputs[0])
        (pooled,) = layer.outputs_with(replace(params, low=low, high=high))
        name = "root of the mean" if params.kind == "l2" else "divide by the count"
        yield Stage(name, place.of(pooled), "" if params.is_float else "ties away from zero")
    yield _clamp(place, params.low, params.high)


@_stages.register
def _float_binary(params: FloatBinary, place: _Place) -> Iterator[Stage]:
    yield from (Stage(f"input {position}", place.input(position)) for position in (0, 1))
    (unclamped,) = place.layer.outputs_with(replace(params, clamp=Clamp()))
    yield Stage(params.operation, place.of(unclamped), "in float32")
    yield _clamp(place, params.clamp.low, params.clamp.high)


@_stages.register
def _lookup(params: Lookup, place: _Place) -> Iterator[Stage]:
    yield Stage("input 0", place.input(0))
    size = f"of {params.table.size}, which `export` writes"
    yield Stage("table entry", place.of(place.layer.outputs[0]), size)


def _centre(place: _Place, position: int, zero_point: int) -> Generator[Stage, None, float]:
    stored = place.input(position)
    yield Stage(f"input {position}", stored)
    yield Stage("subtract its zero point", stored - zero_point, str(zero_point))
    return stored - zero_point


def _requantize(whole: Requantization, accumulator: float, place: _Place) -> Iterator[Stage]:
    real, multiplier, shift = map(place.channel_of, (whole.real, whole.multipliers, whole.shifts))
    stage = replace(whole, real=real, multipliers=multiplier, shifts=shift)
    if whole.upward_channels:
        upward = place.index[-1] < whole.upward_channels
        rule = Rounding.DOUBLE_UP if upward else Rounding.DOUBLE
        stage = replace(stage, rounding=rule, upward_channels=0)
    if stage.rounding.is_float:
        yield Stage("real multiplier", real.item(), f"rule: {stage.rounding.value}")
    else:
        yield Stage("multiplier", multiplier.item(), f"{real.item():.9g} * 2**(31 - shift)")
        yield Stage("shift", shift.item(), f"rule: {stage.rounding.value}")
    values = np.array([accumulator], np.int64)
    *rounded, offset, clamped = (
        Stage(name, values.item()) for name in stage.steps(values, np.empty_like(values))
    )
    yield from rounded
    yield offset._replace(detail=str(stage.zero_point))
    yield clamped._replace(detail=f"{stage.low} to {stage.high}")


def _clamp(place: _Place, low: float, high: float) -> Stage:
    return Stage("clamp", place.of(place.layer.outputs[0]), f"{low} to {high}")


def _minus(name: str, zero_point: int) -> str:
    return f"({name} {'-' if zero_point > 0 else '+'} {abs(zero_point)})" if zero_point else name
