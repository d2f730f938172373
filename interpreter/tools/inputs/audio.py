"""Recordings, cut into the windows that a model takes, through a feature model if there is one."""

import os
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
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.streaming import run_windows
from motelite.schema.errors import InputError, MissingExtraError
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array, TensorSpec

_USUAL_RATE = 16_000
_BLOCK = 1 << 16  # samples decoded at a time


def read_audio(path: Path, destination: Destination) -> Input:
    options = destination.options
    listener = Destination(options.frontend, 0, options) if options.frontend else destination
    rate = options.sample_rate or listener.embedded_sample_rate or _USUAL_RATE
    signal, own_rate, steps = _decode(path, destination.limits)
    cautions = []
    if own_rate != rate:
        signal = _resample(signal, own_rate, rate, destination.limits)
        cautions.append(
            f"resampled from {own_rate} Hz to {rate} Hz; "
            f"if the model expects {own_rate} Hz, say --sample-rate {own_rate}"
        )
    if options.frontend:
        result = _through_frontend(signal, rate, options.frontend, destination)
    else:
        result = _directly(signal, rate, destination)
    return conversion.after(steps, replace(result, cautions=(*cautions, *result.cautions)))


def _decode(path: Path, limits: Limits) -> tuple[Array, int, list[str]]:
    """One channel from -1 to 1, and its sample rate."""
    try:
        import soundfile
    except ImportError:
        raise MissingExtraError.of("audio", "reading audio needs soundfile") from None

    open_file(path).close()  # for its refusals, which say more than libsndfile's
    blocks = []
    try:
        with soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path)) as sound:
            rate, channels = sound.samplerate, sound.channels
            while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
                if not np.isfinite(block).all():
                    raise InputError("the recording has samples that are not finite")
                blocks.append(block.mean(axis=1))
                _check_length((len(blocks) - 1) * _BLOCK + len(block), limits)
    except soundfile.LibsndfileError as error:
        raise InputError(f"this is not a readable recording: {error.error_string}") from None
    if not blocks:
        raise InputError("the recording has no samples")
    signal = np.concatenate(blocks)
    steps = [f"{len(signal) / rate:.2f} s at {rate} Hz"]
    return signal, rate, steps + [f"{channels} channels mixed"] * (channels > 1)


def _check_length(samples: int, limits: Limits) -> None:
    limits.check("tensor_bytes", 8 * samples, "the memory for the recording, in bytes,")


def _resample(signal: Array, own_rate: int, rate: int, limits: Limits) -> Array:
    """Cutting the spectrum short is a perfect low-pass filter, so nothing aliases."""
    count = max(1, round(len(signal) * rate / own_rate))
    _check_length(count, limits)
    return np.fft.irfft(np.fft.rfft(signal, norm="forward"), count, norm="forward")


def _directly(signal: Array, rate: int, destination: Destination) -> Input:
    spec = destination.spec
    if spec.size == 1 and -1 in (spec.shape_signature or ()):  # it takes any length
        axis = max(at for at, extent in enumerate(spec.shape_signature or ()) if extent == -1)
        spec = spec.with_shape(len(signal) if at == axis else 1 for at in range(spec.rank))
    hop = destination.options.hop or spec.size
    signal, steps = _whole_windows(signal, spec.size, hop, destination.limits)
    windows = _sample_windows(signal, spec, hop, destination.options)
    ends = spec.size + hop * np.arange(len(windows.windows))
    return conversion.after(steps, replace(windows, times=ends / rate))


def _through_frontend(
    signal: Array, rate: int, frontend: Network, destination: Destination
) -> Input:
    spec, options = destination.spec, destination.options
    frames = _frames_per_run(frontend, spec)
    # A streaming model remembers the frames before. Any other needs windows that overlap.
    stride = frames if has_state(destination.network) else max(1, frames // 2)
    hop = options.hop or 1
    span = frontend.inputs[0].size + (frames - 1) * hop
    signal, steps = _whole_windows(signal, span, stride * hop, destination.limits)
    heard = _sample_windows(signal, frontend.inputs[0], hop, InputOptions(raw=options.raw))
    features = values.dequantize(
        frontend.outputs[0], run_windows(fresh(frontend), [heard.windows])[0]
    )
    steps.append(f"{len(features)} frames of {features[0].size} features")
    runs = _slide(features.ravel(), spec, stride * features[0].size)
    result = conversion.convert(spec, runs, replace(options, raw=False))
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


def _whole_windows(signal: Array, size: int, hop: int, limits: Limits) -> tuple[Array, list[str]]:
    """The signal, to the end of a window. A last part is padded if it fills half of its hop."""
    count = max(0, (len(signal) - size + hop // 2) // hop) + 1
    length = size + (count - 1) * hop
    _check_length(length, limits)
    steps = [f"{count} windows"] * (count > 1)
    if length > len(signal):
        steps.append(f"{length - len(signal)} samples of silence added")
        return np.pad(signal, (0, length - len(signal))), steps
    unused = len(signal) - length
    return signal[:length], steps + [f"last {unused} samples left out"] * (unused > 0)


def _sample_windows(signal: Array, spec: TensorSpec, hop: int, options: InputOptions) -> Input:
    per_channel = spec.quantization is not None and spec.quantization.per_channel
    if spec.size != max(spec.shape, default=0) or not spec.size or per_channel:
        raise InputError(
            f"input {spec} is not a row of audio samples; if the model takes features, "
            "name the model that makes them with --frontend"
        )
    if options.normalization:
        real, step = conversion.normalize(signal, *options.normalization)
        result = conversion.after([step], conversion.from_real(spec, real))
    elif options.raw or (spec.dtype.kind == "i" and not values.is_quantized(spec)):
        result = _pcm(signal, spec)
    else:
        result = conversion.after(["samples from -1 to 1"], conversion.from_real(spec, signal))
    unquantized = None if result.unquantized is None else _slide(result.unquantized, spec, hop)
    return replace(result, windows=_slide(result.windows, spec, hop), unquantized=unquantized)


def _pcm(signal: Array, spec: TensorSpec) -> Input:
    bits = min(16, 8 * spec.dtype.itemsize)
    full = 1 << (bits - 1)
    samples = np.clip(np.rint(signal * full), -full, full - 1) + full * (spec.dtype.kind == "u")
    return Input(spec, samples.astype(spec.dtype), (f"{bits}-bit samples",))


def _slide(flat: Array, spec: TensorSpec, hop: int) -> Array:
    return sliding_window_view(flat, spec.size)[::hop].reshape(-1, *spec.shape)
