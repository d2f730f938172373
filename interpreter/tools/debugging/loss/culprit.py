"""Why a layer moves the output, and what to do about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from motelite.interpreter.support import reachable_subgraphs
from motelite.interpreter.tools.debugging.loss.study import Study
from motelite.interpreter.tools.debugging.loss.tally import LayerError, Tally, gaps
from motelite.interpreter.tools.debugging.loss.trials import stored_as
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

_CAUSES = ("clipping", "rounding", "arithmetic")  # They are in the order of `_stages`.
_WITH_CHANNELS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED")
_EXAMPLES, _SAMPLES, _FEW_LSBS = 3, 8, 4
_MOSTLY_UNUSED = 8  # A range this many times as wide as its values wastes three bits.
_ABSURD = 4096  # A factor or offset this many times an op's other inputs stands for infinity.
_FILLS = ("PADV2", "SELECT", "SELECT_V2")


@brief()
@dataclass(frozen=True, eq=False)
class Culprit:
    layer: LayerError
    cause: str  # It is "clipping", "rounding", or the "arithmetic" of the op's weights and kernel.
    evidence: str
    remedy: str


def find_culprit(
    layers: Mapping[int, LayerError], tallies: Mapping[int, Tally], study: Study
) -> Culprit | None:
    """An input whose range is far too wide comes first, as the later scales follow from it."""
    inputs = (x for x in study.tensors if _is_models_input(layers[x].activation, study.mixer.ours))
    wide = (x for x in inputs if layers[x].effect and _is_mostly_unused(tallies[x]))
    if (tensor := next(wide, study.culprit())) is None:
        return None
    # Each cause is judged by its effect, on the samples where the layer does most harm.
    layer, mixer, moved, worst = layers[tensor], study.mixer, np.zeros(len(_CAUSES)), list[Array]()
    ours, place, count = layer.activation, mixer.order.index(tensor), len(mixer.order)
    for trial in (study.trials[at] for at in np.argsort(-study.squared_effects[tensor])[:_SAMPLES]):
        runs = (mixer.run(trial, start, count).get(tensor, 0) for start in (place, place + 1))
        stages = _stages(ours.spec, *(np.resize(each, ours.spec.shape) for each in runs))
        outputs = [mixer.outputs(trial, place + 1, count, {tensor: each}) for each in stages]
        moved += [mixer.error.squared(*pair) for pair in pairwise(outputs)]
        worst = worst or stages
    cause = _CAUSES[stage := int(moved.argmax()) if is_quantized(ours.spec) else 2]
    if is_quantized(layer.match.spec) and not is_quantized(ours.spec):
        evidence, remedy = "It is float here, and quantized in the other model.", "Swap the models."
    elif cause == "clipping":
        evidence, remedy = _of_clipping(ours, tallies[ours.tensor], mixer.ours)
    elif cause == "rounding":
        by_constant = _of_constant(ours, tallies, mixer.ours)
        evidence, remedy = by_constant or _of_rounding(ours, tallies[ours.tensor], mixer.ours)
    else:
        evidence, remedy = _of_arithmetic(ours, mixer.ours)
    return Culprit(layer, cause, evidence + _examples(*worst[stage : stage + 2]), remedy)


def _stages(spec: TensorSpec, exact: Array, found: Array) -> list[Array]:
    """From what the original's op makes of our inputs to what ours does, one cause at a time."""
    if not is_quantized(spec):
        return [exact, exact, exact, found]
    rounded = dequantize(spec, stored_as(spec, exact))
    # A softmax's 1 is one LSB out of range by design, and no calibration would mend that.
    return [exact, np.where(is_clipped(spec, exact), rounded, exact), rounded, found]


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


def _of_constant(
    ours: Activation, tallies: Mapping[int, Tally], recording: Recording
) -> tuple[str, str] | None:
    """A constant such as a pad's -3.4e38 or a mask's -1e9 sets the scales around it."""
    limit = max(map(abs, real_limits(ours.spec)))
    for layer in (x for x in recording.layers.values() if x.step.op.name not in _WITH_CHANNELS):
        others = [tallies[x].wanted_span.peak for x in layer.step.op.inputs if x in tallies]
        ratio = _MOSTLY_UNUSED if layer.step.op.name in _FILLS else _ABSURD
        for spec in (x for x in layer.step.inputs if x.value is not None and is_quantized(x)):
            real = dequantize(spec, np.asarray(spec.value)).ravel()
            peak = real[np.abs(real).argmax()].item() if real.size else 0
            if others and ratio * max(others) < abs(peak) and limit / 4 < abs(peak) < 4 * limit:
                return (
                    f"The constant {peak:.4g} of {layer} set its range to {real_range(ours.spec)}.",
                    f"Replace that constant of {layer.step.op.name} with the smallest that does "
                    "its job, near the size of the real values, and convert again.",
                )
    return None


def _of_rounding(ours: Activation, tally: Tally, recording: Recording) -> tuple[str, str]:
    assert ours.spec.quantization is not None
    scale = float(ours.spec.quantization.scales.max())
    harm = "" if _is_mostly_unused(tally) else _harm_to_channels(tally, scale)
    shared = f"as they all share {real_range(ours.spec)}"
    if harm and _is_models_input(ours, recording):
        return f"Its scale, {scale:.4g}, {harm.format('feature')}, {shared}.", (
            "Bring the features to like ranges before the model, not in a layer of it, and train "
            "and convert again; or use 16-bit activations."
        )
    if harm and ours.value.squeeze().ndim == 1 and _made_into(ours, recording) == {"output"}:
        return f"Its scale, {scale:.4g}, {harm.format('value')}, {shared}.", (
            "Scale the targets to like ranges for training, or give each an output of its own."
        )
    evidence = f"Its scale is {scale:.4g}, for values from {_extent(tally)}."
    if not _is_mostly_unused(tally):
        return evidence, _more_bits(ours)
    if "CONCATENATION" in _made_into(ours, recording):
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


def _of_arithmetic(ours: Activation, recording: Recording) -> tuple[str, str]:
    evidence = "Its own range and scale do not explain the error."
    if not ours.layer:
        return evidence, _more_bits(ours)
    step, model = ours.layer.step, recording.run.model
    called = (x for callee in step.op.subgraphs for x in reachable_subgraphs(model, callee))
    operands = [*step.inputs, *(spec for x in called for spec in model.subgraphs[x].tensors)]
    weights = [each for each in operands if each.value is not None and is_quantized(each)]
    if weights and step.op.subgraphs:
        return f"It has quantized weights inside: {listed(list(map(str, weights)))}.", (
            f"The converter cannot keep an op inside a {step.op.name} in float. Unroll the loop, "
            "or convert with converter.target_spec.supported_types = [tf.float16]."
        )
    if not weights:
        return evidence, _more_bits(ours)
    is_per_channel = weights[0].quantization and weights[0].quantization.per_channel
    could_split = step.op.name in _WITH_CHANNELS and not is_per_channel
    first = (
        "Give the weights a scale for each channel" if could_split else "Train with quantization"
    )
    return f"{evidence} Its weights are quantized too.", (
        f"{first}, or keep this op in float. Check also that both models have the same weights."
    )


def _is_mostly_unused(tally: Tally) -> bool:
    spec, span = tally.activation.spec, tally.wanted_span
    needed = max(span.high.max(), 0) - min(span.low.min(), 0)
    return is_quantized(spec) and bool(np.ptp(real_limits(spec)) >= _MOSTLY_UNUSED * needed)


def _more_bits(ours: Activation) -> str:
    wider = "Use 16-bit activations, or keep" if ours.spec.dtype.itemsize == 1 else "Keep"
    return f"{wider} this op and those that read it in float."


def _extent(tally: Tally) -> str:
    return f"{tally.wanted_span.low.min():.4g} to {tally.wanted_span.high.max():.4g}"


def _harm_to_channels(tally: Tally, scale: float) -> str:
    """Which channels are lost beside a far larger one. The text has a slot for their noun."""
    found, wanted = tally.span, tally.wanted_span
    spreads, is_flat = wanted.high - wanted.low, found.high == found.low
    if not spreads.any():  # There is one value of each, so their sizes must stand in.
        spreads, is_flat = np.abs(wanted.high), found.high == 0
    is_small = (spreads > 0) & (spreads < min(_FEW_LSBS * scale, wanted.peak / _MOSTLY_UNUSED))
    harms = {"erases": is_small & is_flat, f"leaves under {_FEW_LSBS} LSBs to": is_small}
    for harm, suffers in harms.items():
        if channels := [str(each) for each in np.flatnonzero(suffers)]:
            return f"{harm} {'{}s' if channels[1:] else '{}'} {listed(channels)}"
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


def _made_into(ours: Activation, recording: Recording) -> set[str]:
    """The ops that read it, past those that only move or convert it, or "output" if none does."""
    copies, readers = {ours.tensor}, set()
    for op in (layer.step.op for layer in recording.layers.values()):
        if op.name in (*MOVES, *CONVERSIONS) and not copies.isdisjoint(op.inputs):
            copies.update(op.outputs)
        elif not copies.isdisjoint(op.inputs):
            readers.add(op.name)
    return readers or {"output"}
