"""Recordings, decoded and cut into windows, and run through a feature model if there is one."""

import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from motelite.interpreter import values
from motelite.interpreter.network import Network
from motelite.interpreter.tools.inputs import conversion
from motelite.interpreter.tools.inputs.binding import Input, InputBinding, InputOptions, RangeCheck
from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.spool import Spool, paged
from motelite.interpreter.tools.inputs.streaming import run_windows
from motelite.schema import metadata
from motelite.schema.errors import InputError, MissingExtraError
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array, TensorSpec

_FRONTEND_RATE = 16_000  # TFLM's audio frontends are made for this rate, and do not state it.
# A tail is padded to a whole window unless it is shorter than both of these.
_NEGLIGIBLE_SECONDS, _NEGLIGIBLE_FRACTION = 0.05, 0.1
_BLOCK = 1 << 16  # This many samples are decoded at a time.
_MAX_RATIO = 256  # Two sample rates may be this far apart.
_HEADER_BYTES = 4096
_NO_SAMPLES, _TO_THE_END = b"data\0\0\0\0", b"data\xff\xff\xff\xff"


def read_audio(path: Path, binding: InputBinding) -> Input:
    rate, frontend = _sample_rate(path, binding), binding.options.frontend
    with Spool() as signal:
        steps = _decode(path, rate, binding.limits, signal)
        if frontend:
            result = _through_frontend(signal, rate, frontend, binding)
        else:
            result = _directly(signal, rate, binding)
    return conversion.after(steps, replace(result, kind="audio files"))


def _sample_rate(path: Path, binding: InputBinding) -> int:
    """A row of features has the same shape as a row of samples, so only a rate tells them apart."""
    options = binding.options
    network, at = (options.frontend, 0) if options.frontend else (binding.network, binding.position)
    # Metadata describes only the main subgraph.
    stated = None if network.entry.subgraph else metadata.input_sample_rate(network.model, at)
    if stated and options.sample_rate not in (None, stated):
        raise InputError(f"the model states that it takes {stated} Hz; leave out --sample-rate")
    if rate := options.sample_rate or stated:
        return rate
    with _opened(path) as sound:
        rate = int(sound.samplerate)
    if not options.frontend:
        raise InputError(
            f"the model does not state that input {binding.spec} takes audio samples; if it does, "
            f"give the rate that it was trained at, such as --sample-rate {rate}; if it takes "
            "features, give --frontend MODEL --hop N, or --preprocess FILE.py:FUNCTION"
        )
    if rate != _FRONTEND_RATE:
        raise InputError(
            f"it is at {rate} Hz, and the frontend does not state its rate; give "
            f"--sample-rate {_FRONTEND_RATE} to resample it, or --sample-rate {rate}"
        )
    return rate


def _directly(signal: Spool, rate: int, binding: InputBinding) -> Input:
    spec = binding.spec
    if spec.size == 1 and -1 in (spec.shape_signature or ()):  # It takes any length.
        axis = max(at for at, extent in enumerate(spec.shape_signature or ()) if extent == -1)
        spec = spec.with_shape(signal.length if at == axis else 1 for at in range(spec.rank))
    hop = binding.options.hop or spec.size
    samples, steps = _whole_windows(signal, spec.size, hop, rate, binding.limits)
    windows = _sample_windows(samples, spec, hop, binding.options)
    ends = spec.size + hop * np.arange(len(windows.windows))
    return conversion.after(steps, replace(windows, times=ends / rate))


def _through_frontend(signal: Spool, rate: int, frontend: Network, binding: InputBinding) -> Input:
    spec, options = binding.spec, binding.options
    if len(frontend.inputs) != 1 or not frontend.outputs:
        raise InputError("a frontend must have one input, for the samples, and give features")
    frame = frontend.outputs[0]
    if not frame.size or not spec.size or spec.size % frame.size:
        raise InputError(f"input {spec} is not a whole number of the frontend's frames, {frame}")
    frames = spec.size // frame.size
    # A streaming model remembers the frames before. Any other needs windows that overlap.
    stride = frames if binding.network.has_state else max(1, frames // 2)
    hop = options.hop or 1
    span = frontend.inputs[0].size + (frames - 1) * hop
    samples, steps = _whole_windows(signal, span, stride * hop, rate, binding.limits)
    heard = _sample_windows(samples, frontend.inputs[0], hop, InputOptions(raw=options.raw))
    check = RangeCheck(InputBinding(frontend, 0, options))
    check.add(heard)
    check.verify()
    features = run_windows(frontend.fresh(), [heard.windows])[0]
    steps.append(f"{len(features)} frames of {features[0].size} features")
    runs = _slide(features.ravel(), spec, stride * features[0].size)

    def convert(block: Array) -> Input:
        made = block.reshape(-1, *features.shape[1:])
        real = values.dequantize(frame, made).reshape(block.shape)
        return conversion.convert(spec, real, replace(options, raw=False))

    times = (span + stride * hop * np.arange(len(runs))) / rate
    return conversion.after(steps, replace(_in_blocks(runs, convert), times=times))


def _whole_windows(
    signal: Spool, size: int, hop: int, rate: int, limits: Limits
) -> tuple[Array, list[str]]:
    """The signal, padded with silence to the end of a window."""
    negligible = int(min(_NEGLIGIBLE_SECONDS * rate, _NEGLIGIBLE_FRACTION * size))
    count = max(0, -((size + negligible - signal.length) // hop)) + 1
    length = size + (count - 1) * hop
    _check_length(length, limits)
    steps = [f"{count} windows"] if count > 1 else []
    if length > signal.length:
        steps.append(f"{length - signal.length} samples of silence added")
        signal.append(np.zeros(length - signal.length, np.float32))
    elif length < signal.length:
        steps.append(f"last {signal.length - length} samples left out")
    return signal.array()[:length], steps


def _sample_windows(signal: Array, spec: TensorSpec, hop: int, options: InputOptions) -> Input:
    per_channel = spec.quantization is not None and spec.quantization.per_channel
    if spec.size != max(spec.shape, default=0) or not spec.size or per_channel:
        raise InputError(
            f"input {spec} is not a row of audio samples; if the model takes features, "
            "give --frontend MODEL --hop N, or --preprocess FILE.py:FUNCTION"
        )
    result = _in_blocks(signal, lambda block: _sample_values(block, spec, options))
    unquantized = None if result.unquantized is None else _slide(result.unquantized, spec, hop)
    return replace(result, windows=_slide(result.windows, spec, hop), unquantized=unquantized)


def _sample_values(signal: Array, spec: TensorSpec, options: InputOptions) -> Input:
    if options.normalization:
        return conversion.convert(spec, signal, options)
    if options.raw or (spec.dtype.kind == "i" and not values.is_quantized(spec)):
        bits = min(16, 8 * spec.dtype.itemsize)
        full = 1 << (bits - 1)
        pcm = np.clip(np.rint(signal * full), -full, full - 1) + full * (spec.dtype.kind == "u")
        return Input(spec, pcm.astype(spec.dtype), (f"{bits}-bit samples",))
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


def _slide(flat: Array, spec: TensorSpec, hop: int) -> Array:
    return sliding_window_view(flat, spec.size)[::hop].reshape(-1, *spec.shape)


def _decode(path: Path, rate: int, limits: Limits, signal: Spool) -> list[str]:
    """Append mono samples from -1 to 1 to `signal`, and return the steps that were taken."""
    with _opened(path) as sound:
        own_rate, channels, count = sound.samplerate, sound.channels, 0
        resample = _resampler(own_rate, rate)
        while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
            if not np.isfinite(block).all():
                raise InputError("the recording has samples that are not finite")
            count += len(block)
            _check_length(count * rate // own_rate, limits)
            signal.append(resample(block.mean(axis=1), False))
    if not count:
        raise InputError("the recording has no samples")
    signal.append(resample(np.zeros(0, np.float32), True))
    steps = [f"{count / own_rate:.2f} s at {own_rate} Hz"]
    if channels > 1:
        steps.append(f"{channels} channels mixed")
    if own_rate != rate:
        steps.append(f"resampled to {rate} Hz")
    return steps


def _check_length(samples: int, limits: Limits) -> None:
    limits.check("tensor_bytes", 8 * samples, "the room for the recording, in bytes,")


def _resampler(own_rate: int, rate: int) -> Callable[[Array, bool], Array]:
    """A function of a block of samples, and of whether that block is the last."""
    if own_rate == rate:
        return lambda block, _: block
    if max(own_rate, rate) > _MAX_RATIO * min(own_rate, rate):
        raise InputError(f"its rate of {own_rate} Hz is too far from the model's {rate} Hz")
    try:
        import soxr
    except ImportError:
        raise MissingExtraError.of("audio", "resampling audio needs soxr") from None
    resample: Callable[[Array, bool], Array] = soxr.ResampleStream(own_rate, rate, 1).resample_chunk
    return resample


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import soundfile
    except ImportError:
        raise MissingExtraError.of("audio", "reading audio needs soundfile") from None

    with open_file(path) as file:  # Its refusals say more than libsndfile's.
        header = file.read(_HEADER_BYTES)
    try:
        with ExitStack() as stack:
            name = path if os.name == "nt" else os.fsencode(path)
            sound = stack.enter_context(soundfile.SoundFile(name))
            before, found, after = header.partition(_NO_SAMPLES)
            is_followed = after and not after.lower().startswith((b"list", b"id3 "))
            if not sound.frames and header.startswith(b"RIFF") and found and is_followed:
                message = f"{path}: its header gives a length of 0, so it was read to its end"
                warnings.warn(message, stacklevel=1)
                mended = stack.enter_context(_WithHeader(path, before + _TO_THE_END))
                sound = stack.enter_context(soundfile.SoundFile(mended))
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(f"this is not a readable recording: {error.error_string}") from None


class _WithHeader(io.FileIO):
    """A file read with other first bytes. A recorder that loses power never writes the length."""

    def __init__(self, path: Path, header: bytes) -> None:
        super().__init__(path)
        self._header = header

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        count = super().readinto(buffer) or 0
        overlap = self._header[start : start + count]
        buffer[: len(overlap)] = overlap
        return count
