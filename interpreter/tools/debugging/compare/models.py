"""The error of each layer against another model of the same network, such as its float original."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from motelite.interpreter.network import (
    Network,
    entry_of,
    model_of,
)
from motelite.interpreter.tools.debugging.compare.differences import (
    DEFAULT_TOLERANCE,
    Difference,
    difference,
)
from motelite.interpreter.tools.debugging.compare.matching import match_layers, pair_positions
from motelite.interpreter.tools.debugging.recording import (
    Activation,
    Recording,
    Run,
    record,
    rerun,
)
from motelite.interpreter.values import dequantize, fits, is_quantized, quantize
from motelite.schema.errors import InputError
from motelite.schema.tensor import Array, TensorSpec


@dataclass(frozen=True, eq=False)
class LayerError:
    """One of our activations against its match. Errors are in real values."""

    activation: Activation
    match: Activation
    difference: Difference | None  # with the match stored as our tensor would store it
    largest_error: float
    rms_error: float
    snr_db: float
    own_snr_db: float | None  # with the op rerun on the other model's inputs to it


def compare_models(
    ours: Recording, other: Network, tolerance: float = DEFAULT_TOLERANCE
) -> list[LayerError]:
    """Run `other` on the same real values, and measure each activation that has a match in it."""
    run = ours.run
    feeds = [_feed(run.network, other, inputs) for inputs in (*run.earlier, run.arrays)]
    matches = match_layers(ours, record(Run(other, feeds[-1], feeds[:-1])))
    if all(match.layer is None for match in matches.values()):
        other_source = model_of(other).source
        raise InputError(f"no layer of {run.model.source} matches one of {other_source}")
    matched = [each for each in ours.activations.values() if each.tensor in matches]
    given = {
        each.tensor: _convert(matches[each.tensor].spec, matches[each.tensor].value, each.spec)
        for each in matched
    }
    own = rerun(run, given).values
    return [
        _measure(each, matches[each.tensor], given[each.tensor], own.get(each.tensor), tolerance)
        for each in matched
    ]


def _measure(
    ours: Activation, match: Activation, stored: Array, own: Array | None, tolerance: float
) -> LayerError:
    reference = dequantize(match.spec, match.value).ravel()

    def errors(value: Array) -> Array:
        real = dequantize(ours.spec, value).ravel()
        return np.asarray(np.abs(real.astype(np.result_type(real, np.float64)) - reference))

    def snr_db(value: Array) -> float:
        noise, signal = _rms(errors(value)), _rms(np.abs(reference))
        return float(20 * np.log10(np.divide(signal, noise))) if noise else np.inf

    with np.errstate(all="ignore"):
        return LayerError(
            ours,
            match,
            difference(ours.value, stored, tolerance),
            float(errors(ours.value).max()),
            _rms(errors(ours.value)),
            snr_db(ours.value),
            snr_db(own) if own is not None and own.size == reference.size else None,
        )


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values, dtype=np.float64))))


def _convert(source: TensorSpec, value: Array, target: TensorSpec) -> Array:
    """The same real values, as `target` stores them."""
    same_scale = source.quantization and source.quantization.same_as(target.quantization)
    if is_quantized(target) and not (same_scale and source.type == target.type):
        value = quantize(target, np.nan_to_num(dequantize(source, value)).reshape(target.shape))[0]
    elif not is_quantized(target):
        value = dequantize(source, value)
    with np.errstate(all="ignore"):
        return value.astype(target.dtype).reshape(target.shape)


def _feed(network: Network, other: Network, inputs: Sequence[ArrayLike]) -> list[Array]:
    ours, theirs = entry_of(network), entry_of(other)
    if len(ours.inputs) != len(theirs.inputs):
        raise InputError(
            f"{theirs.source} takes {len(theirs.inputs)} inputs, "
            f"but {ours.source} takes {len(ours.inputs)}"
        )
    positions = pair_positions(theirs.input_positions, ours.input_positions)
    feed = []
    for position, target in enumerate(theirs.inputs):
        source = positions.get(position, position)
        spec, value = ours.inputs[source], np.asarray(inputs[source], ours.inputs[source].dtype)
        if not fits(target, value.shape):
            raise InputError(f"{theirs.source} takes {target}, but {ours.source} takes {spec}")
        feed.append(_convert(spec, value, target.with_shape(value.shape)))
    return feed
