"""What a port needs to know of an op, under the names and signs that docs/formats.md gives."""

from collections.abc import Iterable, Iterator
from enum import Enum
from functools import singledispatch

import numpy as np

from motelite.interpreter.tools.debugging.recording import Layer
from motelite.interpreter.values import is_quantized
from motelite.kernels.checks import scale_and_zero_point
from motelite.kernels.ops.reduction.softmax import exponent_scaling
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.convolution import Convolution, Depthwise, Filtering, Weighting
from motelite.kernels.primitives.copy import Copy
from motelite.kernels.primitives.elementwise import QuantizedAdd, QuantizedMul, QuantizedPRelu
from motelite.kernels.primitives.lookup import Lookup
from motelite.kernels.primitives.pool import Pool
from motelite.kernels.primitives.reduce import Sum
from motelite.kernels.primitives.softmax import Softmax8, Softmax16
from motelite.kernels.requantization import Clamp, OutputStage, Requantization
from motelite.kernels.window import Window
from motelite.schema.tensor import Array, TensorSpec

Value = Array | int | float | str
_Fields = Iterator[tuple[str, Value]]
_AXES = ("depth", "height", "width")


def fields_of(layer: Layer) -> dict[str, Value]:
    """The op's parameters, then its inputs and outputs in this run. Names are C identifiers."""
    step, primitive = layer.step, layer.step.kernel.primitive
    fields = dict(_parameters(primitive, layer))
    for position, (spec, value) in enumerate(zip(step.inputs, layer.inputs, strict=True)):
        if not isinstance(primitive, Weighting):
            fields.update(_tensor(f"input{position}", spec, value))
        elif position == primitive.source:  # the other inputs are among the parameters
            fields.update(_tensor("input0", spec, value))
    for position, (spec, value) in enumerate(zip(step.outputs, layer.outputs, strict=True)):
        fields.update(_tensor(f"output{position}", spec, value))
    return fields


def _tensor(name: str, spec: TensorSpec, value: Array) -> _Fields:
    if spec.is_absent or spec.type == "resource":
        return
    if spec.quantization and is_quantized(spec):
        scales, zero_points = spec.quantization.scales, spec.quantization.zero_points
        yield f"{name}_scale", scales if scales.size > 1 else scales.item()
        yield (
            f"{name}_zero_point",
            _narrowed(zero_points) if scales.size > 1 else zero_points.item(),
        )
    yield name, value


@singledispatch
def _parameters(primitive: Primitive | None, layer: Layer) -> _Fields:
    """An op with no entry of its own: its options, and whatever its primitive holds."""
    if not layer.step.op.is_custom:  # whose option names could be any text
        yield from _named("option", layer.step.op.options.items())
    if primitive is not None and not isinstance(primitive, Copy):
        yield from _named("kernel", primitive.contents())


@_parameters.register
def _weighting(primitive: Weighting, layer: Layer) -> _Fields:
    weights, stage = primitive.weights, primitive.output
    yield "input_channels", primitive.channels
    yield "output_channels", len(primitive.bias)
    if layer.step.op.name in ("FULLY_CONNECTED", "BATCH_MATMUL"):
        weights = primitive.by_output_channel
        yield "batches", primitive.window.output[-1]
    else:
        yield "batches", primitive.batches
        yield from _window(primitive.window, transposed=not isinstance(primitive, Filtering))
        if isinstance(primitive, Depthwise):
            yield "depth_multiplier", primitive.multiplier
        elif isinstance(primitive, Convolution):
            yield "groups", primitive.groups
    if isinstance(stage, Requantization):
        yield "input_offset", -primitive.input_zero_point
        yield "weight_offset", -primitive.weight_zero_point
        yield "accumulator_bits", stage.accumulator_bits
    yield from _output_stage(stage, len(primitive.bias))
    yield "weights", weights
    wide = not isinstance(stage, Requantization) or stage.accumulator_bits == 64
    yield "bias", primitive.bias if wide else primitive.bias.astype(np.int32)


@_parameters.register
def _pair(primitive: QuantizedAdd | QuantizedMul, layer: Layer) -> _Fields:
    for position, zero_point in enumerate(primitive.zero_points):
        yield f"input{position}_offset", -zero_point
    if isinstance(primitive, QuantizedAdd):
        yield "left_shift", primitive.left_shift
        for position, rescale in enumerate(primitive.rescales):
            yield from _multipliers(rescale, f"input{position}_")
    yield from _output_stage(primitive.output)


@_parameters.register
def _prelu(primitive: QuantizedPRelu, layer: Layer) -> _Fields:
    yield "input0_offset", -primitive.input_zero_point
    yield "input1_offset", -primitive.alpha_zero_point
    yield from _multipliers(primitive.negative, "negative_")
    yield from _output_stage(primitive.positive)


@_parameters.register
def _pool(primitive: Pool, layer: Layer) -> _Fields:
    yield "batches", primitive.batches
    yield "channels", primitive.channels
    yield from _window(primitive.window)
    yield "activation_min", primitive.low
    yield "activation_max", primitive.high


@_parameters.register
def _sum(primitive: Sum, layer: Layer) -> _Fields:
    yield "axes", np.array(primitive.axes, np.int32)
    yield "count", primitive.count
    yield "input_offset", -primitive.input_zero_point
    yield from _output_stage(primitive.output)


@_parameters.register
def _softmax(primitive: Softmax8, layer: Layer) -> _Fields:
    yield from _named("option", layer.step.op.options.items())
    yield "rows", primitive.rows
    yield "depth", primitive.depth
    yield "table", _narrowed(primitive.exponentials)
    step = scale_and_zero_point(layer.step.inputs[0])[0] * layer.step.op.options.get("beta", 0.0)
    multiplier, shift, furthest = exponent_scaling(step)
    yield from {"multiplier": multiplier, "shift": shift, "diff_min": -furthest}.items()


@_parameters.register
def _softmax16(primitive: Softmax16, layer: Layer) -> _Fields:
    yield from _parameters.dispatch(Primitive)(primitive, layer)
    yield "multiplier", primitive.rescaling.multipliers.item()
    yield "shift", primitive.rescaling.shifts.item()


@_parameters.register
def _lookup(primitive: Lookup, layer: Layer) -> _Fields:
    yield "table", primitive.table


def _window(window: Window, transposed: bool = False) -> _Fields:
    spans = zip(window.padded, window.before, window.input, strict=True)
    by_axis = {
        "input": window.output if transposed else window.input,
        "output": window.input if transposed else window.output,
        "filter": window.filter,
        "stride": window.stride,
        "dilation": window.dilation,
        "pad_before": window.before,
        "pad_after": tuple(padded - before - extent for padded, before, extent in spans),
    }
    for name, sizes in by_axis.items():
        for axis, size in zip(_AXES[-len(sizes) :], sizes, strict=True):
            yield f"{name}_{axis}", size


def _output_stage(stage: OutputStage, channels: int | None = None) -> _Fields:
    if not isinstance(stage, Clamp):
        yield "rounding", stage.rounding.value
        yield from _multipliers(stage, "", channels)
        yield "output_offset", stage.zero_point
    yield "activation_min", stage.low
    yield "activation_max", stage.high


def _multipliers(stage: Requantization, prefix: str, channels: int | None = None) -> _Fields:
    parts = {
        "multiplier": stage.multipliers.astype(np.int32),
        "shift": stage.shifts.astype(np.int32),
        "real_multiplier": stage.real,
    }
    for name, values in parts.items():
        yield prefix + name, values if channels is None else np.broadcast_to(values, channels)


def _named(prefix: str, values: Iterable[tuple[str, object]]) -> _Fields:
    """The numbers and words among `values`, under C identifiers."""
    for path, value in values:
        name = f"{prefix}_{path.replace('.', '_')}"
        if isinstance(value, slice):
            yield from ((f"{name}_start", value.start), (f"{name}_stop", value.stop))
        elif isinstance(value, np.ndarray | tuple):
            array = np.asarray(value)
            yield name, " ".join(array.ravel()) if array.dtype.kind == "U" else _narrowed(array)
        elif isinstance(value, Enum | np.generic):
            yield name, value.value if isinstance(value, Enum) else value.item()
        elif isinstance(value, int | float | str):
            yield name, int(value) if isinstance(value, bool) else value


def _narrowed(array: Array) -> Array:
    """The kernels hold 32-bit values in int64."""
    fits = array.dtype == np.int64 and np.array_equal(array, array.astype(np.int32))
    return array.astype(np.int32) if fits else array
