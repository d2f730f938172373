"""Why the layer that moves the output most does so, and what to do about it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from motelite.interpreter.tools.debugging.loss.effects import Mixer, relative
from motelite.interpreter.tools.debugging.loss.pair import stored_as
from motelite.interpreter.tools.debugging.loss.tally import LayerError, Tally, gaps
from motelite.interpreter.tools.debugging.recording import Activation, Recording
from motelite.interpreter.tools.debugging.wording import listed
from motelite.interpreter.tools.wiring import CONVERSIONS, MOVES
from motelite.interpreter.tools.writing.notebook import brief
from motelite.interpreter.values import (
    dequantize,
    is_clipped,
    is_quantized,
    real_limits,
    real_range,
)
from motelite.schema.tensor import Array, TensorSpec

_CAUSES = ("clipping", "rounding", "arithmetic")  # in the order of `_stages`
_HARMLESS = 0.02  # of the output: a few steps of an 8-bit one
_WITH_CHANNELS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")
_EXAMPLES = 3
_FEW_STEPS = 4  # for one feature
_MOSTLY_UNUSED = 8  # a range this many times as wide as its values wastes three bits


@brief()
@dataclass(frozen=True, eq=False)
class Culprit:
    layer: LayerError
    cause: str  # "clipping", "rounding", or "arithmetic": that of the op's weights and kernel
    evidence: str
    remedy: str


def diagnose(layer: LayerError, tally: Tally, mixers: Iterable[Mixer], sizes: Array) -> Culprit:
    """`mixers` start with the sample that went most wrong. Causes are judged by effect."""
    ours, moved, worst = layer.activation, np.zeros(len(_CAUSES)), None
    for mixer in mixers:
        place = mixer.order.index(ours.tensor)
        spec = mixer.ours.activations[ours.tensor].spec
        stages = _stages(spec, mixer.run(place)[ours.tensor], mixer.found(ours.tensor))
        outputs = [mixer.outputs(place, values) for values in stages]
        moved += [relative(mixer.distances(*step), sizes) for step in pairwise(outputs)]
        worst = worst or (stages, mixer.ours)
    assert worst is not None
    (stages, recording), stage = worst, int(moved.argmax())
    cause = _CAUSES[stage]
    if is_quantized(layer.match.spec) and not is_quantized(ours.spec):
        evidence = "It is float here, and quantized in the other model."
        return Culprit(layer, cause, evidence, "Swap the two models.")
    if cause == "clipping":
        evidence, remedy = _of_clipping(ours, tally, recording)
    elif cause == "rounding":
        evidence, remedy = _of_rounding(ours, tally, recording)
    else:
        evidence, remedy = _of_arithmetic(ours)
    if (layer.effect or 0) < _HARMLESS:
        remedy = f"An effect this small seldom needs one. {remedy}"
    return Culprit(layer, cause, evidence + _examples(*stages[stage : stage + 2]), remedy)


def _stages(spec: TensorSpec, exact: Array, found: Array) -> Sequence[Array]:
    """From what the original's op makes of our inputs to what ours does, one cause at a time."""
    if not is_quantized(spec):
        return exact, exact, exact, found
    rounded = dequantize(spec, stored_as(spec, exact))
    # A softmax's 1 is a step out of range by design, and no calibration would mend that.
    reachable = np.where(is_clipped(spec, exact), rounded, exact)
    return exact, reachable, rounded, found


def _examples(exact: Array, found: Array) -> str:
    errors = gaps(found, exact).ravel()
    worst = [at for at in np.argsort(-errors, kind="stable")[:_EXAMPLES] if errors[at]]
    changes = [f"{exact.flat[at]:.4g} into {found.flat[at]:.4g}" for at in worst]
    return f" It turns {listed(changes)}." if changes else ""


def _of_clipping(ours: Activation, tally: Tally, recording: Recording) -> tuple[str, str]:
    evidence = f"It holds only {real_range(ours.spec)}, but its values run from {_extent(tally)}."
    remedy = "Convert again, with a representative dataset that has samples like these"
    if _is_models_input(ours, recording):
        remedy = f"Check that the data is scaled as it was in training. If so, c{remedy[1:]}"
    return evidence, f"{remedy}."


def _of_rounding(ours: Activation, tally: Tally, recording: Recording) -> tuple[str, str]:
    assert ours.spec.quantization is not None
    step = float(ours.spec.quantization.scales.max())
    if _is_models_input(ours, recording) and (harm := _harm_to_features(tally, step)):
        return (
            f"Its scale, {step:.4g}, {harm}, as all features share {real_range(ours.spec)}.",
            "Bring the features to like ranges before the model, not in a layer of it, and train "
            "and convert again; or use 16-bit activations.",
        )
    evidence = f"Its scale is {step:.4g}, for values from {_extent(tally)}."
    low, high = real_limits(ours.spec)
    needed = max(tally.wanted_span.high.max(), 0) - min(tally.wanted_span.low.min(), 0)
    if high - low < _MOSTLY_UNUSED * needed:
        return evidence, _more_bits(ours)
    if _is_joined(ours.tensor, recording):
        return evidence, (
            "CONCATENATION gives all its inputs one scale. Keep these values apart from the larger "
            "ones, as an output of their own, or bring them to like ranges before they are joined."
        )
    if ours.layer and ours.layer.step.op.name == "AVERAGE_POOL_2D":
        return evidence, (
            "A pool keeps its input's scale, though averages are far smaller than peaks. MEAN, "
            "which a global average pooling layer becomes, has a scale of its own."
        )
    return evidence, (
        f"Its range, {real_range(ours.spec)}, is far wider than that. Take outliers out of the "
        "representative dataset, check that it is scaled as this data is, and convert again."
    )


def _of_arithmetic(ours: Activation) -> tuple[str, str]:
    evidence = "Its own range and scale do not explain the error."
    operands = ours.layer.step.inputs if ours.layer else ()
    weights = [
        each.quantization for each in operands if each.value is not None and each.quantization
    ]
    if not ours.layer or not weights:
        return evidence, _more_bits(ours)
    could_split = ours.layer.step.op.name in _WITH_CHANNELS and not weights[0].per_channel
    first = (
        "Give the weights a scale for each channel" if could_split else "Train with quantization"
    )
    return (
        f"{evidence} Its weights are quantized too.",
        f"{first}, or leave this op in float. Check also that both models have the same weights.",
    )


def _more_bits(ours: Activation) -> str:
    wider = "16-bit activations or " * (ours.spec.dtype.itemsize == 1)
    return f"For finer steps, use {wider}float here."


def _extent(tally: Tally) -> str:
    return f"{tally.wanted_span.low.min():.4g} to {tally.wanted_span.high.max():.4g}"


def _harm_to_features(tally: Tally, step: float) -> str:
    """Which features, counted along the last axis from 0, are lost beside a far larger one."""
    found, wanted = tally.span, tally.wanted_span
    spreads, is_flat = wanted.high - wanted.low, found.high == found.low
    if not spreads.any():  # there is one value of each, so their sizes must stand in
        spreads, is_flat = np.abs(wanted.high), found.high == 0
    largest = max(wanted.high.max(), -wanted.low.min())
    is_small = (spreads > 0) & (spreads < min(_FEW_STEPS * step, largest / _MOSTLY_UNUSED))
    harms = {"erases": is_small & is_flat, f"leaves under {_FEW_STEPS} steps to": is_small}
    for harm, suffers in harms.items():
        if features := [str(each) for each in np.flatnonzero(suffers)]:
            return f"{harm} feature{'s' * (len(features) > 1)} {listed(features)}"
    return ""


def _is_models_input(activation: Activation, recording: Recording) -> bool:
    """An input, or the first quantized copy of a float one."""
    while activation.layer:
        step = activation.layer.step
        source = recording.activations.get(step.op.inputs[0]) if step.inputs else None
        if step.op.name not in (*MOVES, "QUANTIZE") or not source or is_quantized(source.spec):
            return False
        activation = source
    return True


def _is_joined(tensor: int, recording: Recording) -> bool:
    copies = {tensor}
    for op in (layer.step.op for layer in recording.layers.values()):
        if not copies.isdisjoint(op.inputs):
            if op.name == "CONCATENATION":
                return True
            if op.name in (*MOVES, *CONVERSIONS):
                copies.update(op.outputs)
    return False
