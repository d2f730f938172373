"""What a port needs to know of an op, under the names and signs that docs/mismatch.md gives."""

from collections.abc import Iterable, Iterator
from enum import Enum

import numpy as np

from motelite.interpreter.tools.debugging.recording import Layer
from motelite.interpreter.values import is_quantized
from motelite.kernels.add import QuantizedAdd
from motelite.kernels.common.checks import scale_and_zero_point
from motelite.kernels.common.convolution import Convolution, Depthwise, LinearParams, WindowedParams
from motelite.kernels.common.copy import Copy
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.common.params import Params
from motelite.kernels.common.window import Window
from motelite.kernels.mul import QuantizedMul
from motelite.kernels.pool import PoolParams
from motelite.kernels.prelu import PReluParams
from motelite.kernels.quantization.requantization import Clamp, OutputStage, Requantization
from motelite.kernels.reduce import Sum
from motelite.kernels.softmax import Softmax8, Softmax16, exponent_scaling
from motelite.schema.tensor import Array, TensorSpec

Value = Array | int | float | str
_Fields = Iterator[tuple[str, Value]]
_AXES = ("depth", "height", "width")


def fields_of(layer: Layer) -> dict[str, Value]:
    """The op's parameters, then its inputs and outputs in this run. Names are C identifiers."""
    step, params = layer.step, layer.step.kernel.lowered
    fields = dict(_parameters(params, layer))
    for position, (spec, value) in enumerate(zip(step.inputs, layer.inputs, strict=True)):
        if not isinstance(params, LinearParams):
            fields.update(_tensor(f"input{position}", spec, value))
        elif position == params.source:  # The other inputs are among the parameters.
            fields.update(_tensor("input0", spec, value))
    for position, (spec, value) in enumerate(zip(step.outputs, layer.outputs, strict=True)):
        fields.update(_tensor(f"output{position}", spec, value))
    return fields


def _tensor(name: str, spec: TensorSpec, value: Array) -> _Fields:
    if spec.is_absent or spec.type == "resource":
        return
    if spec.quantization and is_quantized(spec):
        scales, zero_points = spec.quantization.scales, spec.quantization.zero_points
        for key, values in (("scale", scales), ("zero_point", _narrowed(zero_points))):
            yield f"{name}_{key}", values if values.size > 1 else values.item()
    yield name, value


def _parameters(params: Params | None, layer: Layer) -> _Fields:
    options = layer.step.op.options
    match params:
        case LinearParams():
            yield from _linear(params, layer)
        case QuantizedAdd() | QuantizedMul():
            for position, zero_point in enumerate(params.zero_points):
                yield f"input{position}_offset", -zero_point
            if isinstance(params, QuantizedAdd):
                yield "left_shift", params.left_shift
                for position, stage in enumerate(params.rescales):
                    yield from _multipliers(stage, f"input{position}_")
            yield from _output_stage(params.output)
        case PReluParams():
            yield "input0_offset", -params.input_zero_point
            yield "input1_offset", -params.alpha_zero_point
            yield from _multipliers(params.negative, "negative_")
            yield from _output_stage(params.positive)
        case PoolParams():
            yield "batches", params.batches
            yield "channels", params.channels
            yield from _window(params.window)
            yield "activation_min", params.low
            yield "activation_max", params.high
        case Sum():
            yield "axes", np.array(params.axes, np.int32)
            yield "count", params.count
            yield "input_offset", -params.input_zero_point
            yield from _output_stage(params.output)
        case Softmax8():
            yield from _named("option", options.items())
            yield "rows", params.rows
            yield "depth", params.depth
            yield "table", _narrowed(params.exponentials)
            scale, _ = scale_and_zero_point(layer.step.inputs[0])
            multiplier, shift, radius = exponent_scaling(scale * options.get("beta", 0.0))
            yield from {"multiplier": multiplier, "shift": shift, "diff_min": -radius}.items()
        case Softmax16():
            yield from _options_and_contents(params, layer)
            yield "multiplier", params.rescaling.multipliers.item()
            yield "shift", params.rescaling.shifts.item()
        case Lookup():
            yield "table", params.table
        case _:
            yield from _options_and_contents(params, layer)


def _options_and_contents(params: Params | None, layer: Layer) -> _Fields:
    if not layer.step.op.is_custom:  # A custom op's option names could be any text.
        yield from _named("option", layer.step.op.options.items())
    if params is not None and not isinstance(params, Copy):
        yield from _named("kernel", params.contents())


def _linear(params: LinearParams, layer: Layer) -> _Fields:
    weights, stage = params.weights, params.output
    yield "input_channels", params.channels
    yield "output_channels", len(params.bias)
    if layer.step.op.name in ("FULLY_CONNECTED", "BATCH_MATMUL"):
        weights = params.by_output_channel
        yield "batches", params.window.output[-1]
    else:
        yield "batches", params.batches
        yield from _window(params.window, transposed=not isinstance(params, WindowedParams))
        if isinstance(params, Depthwise):
            yield "depth_multiplier", params.multiplier
        elif isinstance(params, Convolution):
            yield "groups", params.groups
    if isinstance(stage, Requantization):
        yield "input_offset", -params.input_zero_point
        yield "weight_offset", -params.weight_zero_point
        yield "accumulator_bits", stage.accumulator_bits
    yield from _output_stage(stage, len(params.bias))
    yield "weights", weights
    wide = not isinstance(stage, Requantization) or stage.accumulator_bits == 64
    yield "bias", params.bias if wide else params.bias.astype(np.int32)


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
        if stage.upward_channels:
            yield "upward_channels", stage.upward_channels
        yield "output_offset", stage.zero_point
    yield "activation_min", stage.low
    yield "activation_max", stage.high


def _multipliers(stage: Requantization, prefix: str, channels: int | None = None) -> _Fields:
    parts = {"real_multiplier": stage.real}
    if not stage.rounding.is_float:  # Otherwise these would not give the golden vectors.
        multipliers, shifts = stage.multipliers.astype(np.int32), stage.shifts.astype(np.int32)
        parts = {"multiplier": multipliers, "shift": shifts, **parts}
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
