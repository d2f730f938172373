"""What another runtime, a port or an unusual build of firmware may do differently in an op."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from motelite.interpreter.graph import Step
from motelite.interpreter.tools.debugging.recording import Layer, Run
from motelite.kernels.common.checks import scale_and_zero_point
from motelite.kernels.common.convolution import Convolution, LinearParams
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.common.params import Accumulation, Arrays, Params
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import rounding_divide_by_pot, wrap_int32
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.runtimes import Arithmetic
from motelite.kernels.runtimes.arithmetic import KernelVariant, Precision
from motelite.kernels.runtimes.declared import DeclaredOp, densified_in
from motelite.kernels.runtimes.firmware import CMSIS_NN, ESP_NN, OLDER_TFLM

# A change returns the same object if the change does not apply.
Change = Callable[[Params, Step], Params]

# Several rules often give the same values, so the commonest come first.
_ROUNDINGS = dict.fromkeys([Rounding.DOUBLE, Rounding.FLOAT32, *Rounding])
_PRECISIONS = (Precision.FLOAT32, Precision.ROUNDED, Precision.FLOAT32_PRODUCT)
_CMSIS_NN_OPS = (
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"),
    *("ADD", "MUL", "SOFTMAX", "SVDF", "LSTM"),
)
_S3_LANES = 8


def single_changes(run: Run) -> Iterator[tuple[str, Change]]:
    for rounding in _ROUNDINGS:
        yield (
            f"another rounding rule: {rounding.value}",
            partial(_reconfigured, run, rounding=rounding),
        )
    for precision in _PRECISIONS:
        yield f"multipliers {precision.value}", partial(_reconfigured, run, precision=precision)
    for offset in (128, -128):
        yield "the input's zero point is off by 128", partial(_move_input_zero_point, 1, offset)
        yield "the output's zero point is off by 128", partial(_move_output_zero_point, offset)
    yield "the input's zero point has the wrong sign", partial(_move_input_zero_point, -1, 0)


def double_changes(run: Run) -> Iterator[tuple[str, Change]]:
    for rounding in _ROUNDINGS:
        for precision in _PRECISIONS:
            cause = f"another rounding rule: {rounding.value}, with multipliers {precision.value}"
            yield cause, partial(_reconfigured, run, rounding=rounding, precision=precision)


def _reconfigured(run: Run, params: Params, step: Step, **choices: Any) -> Params:
    """The op under the run's arithmetic, with these choices in each requantization rule."""
    if not params.stages() and not isinstance(params, Lookup):
        return params
    subgraph, kernel = run.network.subgraph, copy.copy(step.kernel)
    tensors = subgraph.tensors
    own = run.rules.for_op(DeclaredOp(step.op, tensors, densified_in(subgraph)))
    rows = tuple(row._replace(**choices, lanes=1) for row in own.requantization_rules)
    arithmetic = replace(own, requantization_rules=rows)
    intermediates = tuple(tensors[index] for index in step.op.intermediates)
    inputs, outputs = tuple(step.inputs), tuple(step.outputs)
    node = Node(inputs, outputs, arithmetic, intermediates, step.op.version, warn=lambda _: None)
    kernel.configure(node)
    return kernel.params or params


def _move_input_zero_point(sign: int, offset: int, params: Params, _: Step) -> Params:
    if not isinstance(params, LinearParams) or params.is_float:
        return params
    return replace(params, input_zero_point=sign * params.input_zero_point + offset)


def _move_output_zero_point(offset: int, params: Params, _: Step) -> Params:
    if not isinstance(params, Accumulation) or not isinstance(params.output, Requantization):
        return params
    stage = replace(params.output, zero_point=params.output.zero_point + offset)
    return replace(params, output=stage)


class Build(NamedTuple):
    cause: str
    arithmetic: Arithmetic
    outputs: Callable[[Layer], Arrays | None]  # It is None for an op that the build leaves alone.

    def vary(self, layer: Layer) -> Arrays:
        return self.outputs(layer) or layer.outputs


def _with_single_rounding(arithmetic: Arithmetic) -> Arithmetic:
    """The ops that the library leaves to TFLM still round twice."""
    rows = (
        row._replace(
            rounding=Rounding.SINGLE if row.rounding is Rounding.DOUBLE else row.rounding,
            where=(*row.where, ("op", _CMSIS_NN_OPS)),
        )
        for row in arithmetic.requantization_rules
    )
    return replace(arithmetic, requantization_rules=(*rows, *arithmetic.requantization_rules))


def _without_nudge(layer: Layer) -> Arrays | None:
    """In whole vectors of pixels, SaturatingRoundingDoublingHighMul truncates."""
    conv = layer.step.kernel.lowered
    if not (
        layer.step.op.name == "CONV_2D"
        and isinstance(conv, Convolution)
        and isinstance(stage := conv.output, Requantization)
        and conv.input_type == layer.step.inputs[1].type == "int8"
        and conv.window.filter == conv.window.stride == conv.window.dilation == (1, 1)
        and conv.channels % _S3_LANES == 0
    ):
        return None
    result = layer.outputs[0].copy()
    pixels = result.reshape(conv.batches, -1, result.shape[-1])
    whole = pixels.shape[1] // _S3_LANES * _S3_LANES
    sums = conv.accumulators(layer.inputs).reshape(pixels.shape)[:, :whole]
    high = wrap_int32(sums << stage.left_shifts) * stage.multipliers >> 31
    quantized = rounding_divide_by_pot(high, stage.right_shifts) + stage.zero_point
    pixels[:, :whole] = np.clip(quantized, stage.low, stage.high)
    return [result]


def _with_first_scale(layer: Layer) -> Arrays | None:
    dense = layer.step.kernel.lowered
    if layer.step.op.name != "FULLY_CONNECTED" or not isinstance(dense, Accumulation):
        return None
    own, (x, weights, *_) = dense.output, layer.step.inputs
    quantization = weights.quantization
    if not (isinstance(own, Requantization) and quantization and quantization.per_channel):
        return None
    variant = KernelVariant("FULLY_CONNECTED", x.type, "dense", own.accumulator_bits, weights.type)
    scales = scale_and_zero_point(x)[0], quantization.scales[0]
    stage = OLDER_TFLM.requantization(variant, scales, layer.step.outputs[0])
    return layer.outputs_with(replace(dense, output=replace(stage, low=own.low, high=own.high)))


BUILDS = (
    Build(
        "CMSIS-NN built with CMSIS_NN_USE_SINGLE_ROUNDING",
        _with_single_rounding(CMSIS_NN),
        lambda layer: layer.outputs if layer.step.op.name.endswith(_CMSIS_NN_OPS) else None,
    ),
    Build("ESP-NN on an ESP32-S3, built with SKIP_NUDGE", ESP_NN, _without_nudge),
    Build(
        "a TFLM from before June 2024, which gives every channel of a FULLY_CONNECTED the first "
        "one's scale",
        OLDER_TFLM,
        _with_first_scale,
    ),
)
