"""Recordings, cut into the windows that a model takes, through a feature model if there is one."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.interpreter import values
from motelite.interpreter.network import (
    Network,
    fresh,
    has_state,
)
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.destination import (
    Destination,
    Input,
    InputOptions,
    clipping_warning,
)
from motelite.interpreter.tools.inputs.sound import check_length, decode
from motelite.interpreter.tools.inputs.spool import Spool, paged
from motelite.interpreter.tools.inputs.streaming import run_windows
from motelite.schema.errors import InputError
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array, TensorSpec

_USUAL_RATE = 16_000


def read_audio(path: Path, destination: Destination) -> Input:
    options = destination.options
    listener = Destination(options.frontend, 0, options) if options.frontend else destination
    rate = options.sample_rate or listener.embedded_sample_rate or _USUAL_RATE
    with Spool() as signal:
        steps, cautions = decode(path, rate, destination.limits, signal)
        if options.frontend:
            result = _through_frontend(signal, rate, options.frontend, destination)
        else:
            result = _directly(signal, rate, destination)
    return conversion.after(steps, replace(result, cautions=(*cautions, *result.cautions)))


def _directly(signal: Spool, rate: int, destination: Destination) -> Input:
    spec = destination.spec
    if spec.size == 1 and -1 in (spec.shape_signature or ()):  # it takes any length
        axis = max(at for at, extent in enumerate(spec.shape_signature or ()) if extent == -1)
        spec = spec.with_shape(signal.length if at == axis else 1 for at in range(spec.rank))
    hop = destination.options.hop or spec.size
    samples, steps = _whole_windows(signal, spec.size, hop, destination.limits)
    windows = _sample_windows(samples, spec, hop, destination.options)
    ends = spec.size + hop * np.arange(len(windows.windows))
    return conversion.after(steps, replace(windows, times=ends / rate))


def _through_frontend(
    signal: Spool, rate: int, frontend: Network, destination: Destination
) -> Input:
    spec, options = destination.spec, destination.options
    frames = _frames_per_run(frontend, spec)
    # A streaming model remembers the frames before. Any other needs windows that overlap.
    stride = frames if has_state(destination.network) else max(1, frames // 2)
    hop = options.hop or 1
    span = frontend.inputs[0].size + (frames - 1) * hop
    samples, steps = _whole_windows(signal, span, stride * hop, destination.limits)
    heard = _sample_windows(samples, frontend.inputs[0], hop, InputOptions(raw=options.raw))
    features = run_windows(fresh(frontend), [heard.windows])[0]
    steps.append(f"{len(features)} frames of {features[0].size} features")
    runs = _slide(features.ravel(), spec, stride * features[0].size)

    def convert(block: Array) -> Input:
        made = block.reshape(-1, *features.shape[1:])
        real = values.dequantize(frontend.outputs[0], made).reshape(block.shape)
        return conversion.convert(spec, real, replace(options, raw=False))

    result = _in_blocks(runs, convert)
    return replace(
        conversion.after(steps, result),
        times=(span + stride * hop * np.arange(len(runs))) / rate,
        was_stored=False,
        cautions=tuple(clipping_warning(heard.spec, heard.clipped, heard.windows.size)),
    )


def _frames_per_run(frontend: Network, spec: TensorSpec) -> int:
    if len(frontend.inputs) != 1 or not frontend.outputs:
        raise InputError("a frontend must have one input, for the samples, and give features")
    features = frontend.outputs[0]
    if not features.size or not spec.size or spec.size % features.size:
        raise InputError(f"input {spec} is not a whole number of the frontend's frames, {features}")
    return spec.size // features.size


def _whole_windows(signal: Spool, size: int, hop: int, limits: Limits) -> tuple[Array, list[str]]:
    """The signal, to the end of a window. A last part is padded if it fills half of its hop."""
    count = max(0, (signal.length - size + hop // 2) // hop) + 1
    length = size + (count - 1) * hop
    check_length(length, limits)
    steps = [f"{count} windows"] * (count > 1)
    if length > signal.length:
        steps.append(f"{length - signal.length} samples of silence added")
        signal.append(np.zeros(length - signal.length, np.float32))
    unused = signal.length - length
    return signal.array()[:length], steps + [f"last {unused} samples left out"] * (unused > 0)


def _sample_windows(signal: Array, spec: TensorSpec, hop: int, options: InputOptions) -> Input:
    per_channel = spec.quantization is not None and spec.quantization.per_channel
    if spec.size != max(spec.shape, default=0) or not spec.size or per_channel:
        raise InputError(
            f"input {spec} is not a row of audio samples; if the model takes features, "
            "name the model that makes them with --frontend"
        )
    result = _in_blocks(signal, lambda block: _sample_values(block, spec, options))
    unquantized = None if result.unquantized is None else _slide(result.unquantized, spec, hop)
    return replace(result, windows=_slide(result.windows, spec, hop), unquantized=unquantized)


def _sample_values(signal: Array, spec: TensorSpec, options: InputOptions) -> Input:
    if options.normalization:
        real, step = conversion.normalize(signal, *options.normalization)
        return conversion.after([step], conversion.from_real(spec, real))
    if options.raw or (spec.dtype.kind == "i" and not values.is_quantized(spec)):
        return _pcm(signal, spec)
    return conversion.after(["samples from -1 to 1"], conversion.from_real(spec, signal))


def _in_blocks(numbers: Array, convert: Callable[[Array], Input]) -> Input:
    """As `convert(numbers)`, in memory that does not grow with the recording."""
    clipped = 0
    with Spool() as stored, Spool() as real:
        for block in paged(numbers):
            result = convert(block)
            clipped += result.clipped
            stored.append(result.windows)
            if result.unquantized is not None:
                real.append(result.unquantized)
        unquantized = real.array() if real.length else None
        return replace(result, windows=stored.array(), clipped=clipped, unquantized=unquantized)


def _pcm(signal: Array, spec: TensorSpec) -> Input:
    bits = min(16, 8 * spec.dtype.itemsize)
    full = 1 << (bits - 1)
    samples = np.clip(np.rint(signal * full), -full, full - 1) + full * (spec.dtype.kind == "u")
    return Input(spec, samples.astype(spec.dtype), (f"{bits}-bit samples",))


def _slide(flat: Array, spec: TensorSpec, hop: int) -> Array:
    return sliding_window_view(flat, spec.size)[::hop].reshape(-1, *spec.shape)
