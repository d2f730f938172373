"""A sound file's samples, mixed to one channel and resampled, a block at a time."""

import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from motelite.interpreter.tools.inputs.files import open_file
from motelite.interpreter.tools.inputs.spool import Spool
from motelite.schema.errors import InputError, MissingExtraError
from motelite.schema.limits import Limits
from motelite.schema.tensor import Array

_BLOCK = 1 << 16  # This many samples are decoded at a time.
_MAX_RATIO = 256  # Two sample rates may be this far apart.
_HEADER_BYTES = 4096
_NO_SAMPLES, _TO_THE_END = b"data\0\0\0\0", b"data\xff\xff\xff\xff"


def decode(path: Path, rate: int, limits: Limits, signal: Spool) -> list[str]:
    """Append samples from -1 to 1 to `signal`, and return the steps that were taken."""
    with open_sound(path) as sound:
        own_rate, channels, count = sound.samplerate, sound.channels, 0
        resample = _resampler(own_rate, rate)
        while len(block := sound.read(_BLOCK, "float32", always_2d=True)):
            if not np.isfinite(block).all():
                raise InputError("the recording has samples that are not finite")
            count += len(block)
            check_length(count * rate // own_rate, limits)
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


def check_length(samples: int, limits: Limits) -> None:
    limits.check("tensor_bytes", 8 * samples, "the room for the recording, in bytes,")


def _resampler(own_rate: int, rate: int) -> Callable[[Array, bool], Array]:
    """It takes a block, and whether that is the last."""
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
def open_sound(path: Path) -> Iterator[Any]:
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
