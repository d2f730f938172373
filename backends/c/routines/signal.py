"""The Signal front end, and CIRCULAR_BUFFER."""

import math

import numpy as np

from motelite.backends.c.routine import CCall, CheckedCall, CRoutine, CSite, Struct, Value
from motelite.backends.c.routines.parts import type_name
from motelite.kernels.common.checks import require
from motelite.kernels.signal.circular_buffer import CircularBufferParams
from motelite.kernels.signal.fft import IrfftParams, RfftParams
from motelite.kernels.signal.filter_bank import (
    FilterBankLogParams,
    FilterBankParams,
    FilterBankSquareRootParams,
    log2_corrections,
)
from motelite.kernels.signal.fixed_point_fft import split_into_radices
from motelite.kernels.signal.framer import FramerParams, OverlapAddParams
from motelite.kernels.signal.noise import PcanParams, SpectralSubtractionParams
from motelite.kernels.signal.spectrum import EnergyParams, FftAutoScaleParams, SignalWindowParams
from motelite.kernels.signal.streams import DelayParams, StackerParams


def _framing(
    batch: tuple[int, ...], length: int, remembered: int, frames: int, size: int, step: int
) -> Struct:
    timeline = {"streams": math.prod(batch), "length": length, "remembered": remembered}
    return Struct("framing", **timeline, frames=frames, size=size, step=step)


def _delay(delay: DelayParams, site: CSite) -> list[CCall]:
    framing = _framing(delay.batch, delay.length, delay.delay, 1, delay.length, 0)
    return [CCall("cut_frames", framing=framing, **site.operands())]


def _frames(frames: FramerParams, site: CSite) -> list[CCall]:
    count = site.outputs[0].shape[-2]
    framing = _framing(
        frames.batch, frames.length, frames.remembered, count, frames.size, frames.step
    )
    samples, cut, valid, history, early = site.operands().values()
    return [
        CCall("cut_frames", framing=framing, input=samples, output=cut, history=history),
        CCall("blank_early_frames", framing=framing, output=cut, is_valid=valid, early=early),
    ]


def _overlap(frames: OverlapAddParams, site: CSite) -> list[CCall]:
    length, kept = frames.count * frames.step, frames.unfinished_steps * frames.step
    framing = _framing(frames.batch, length, kept, frames.count, frames.size, frames.step)
    return [
        CCall("overlap_frames", framing=framing, type=type_name(frames.type), **site.operands())
    ]


def _stack(stack: StackerParams, site: CSite) -> list[CCall]:
    require(stack.right_context + stack.step < 2**31 - 1, "has too long a step")
    queue = Struct(
        "queue", batches=1, depth=stack.depth, row_bytes=2 * stack.channels, period=stack.step
    )
    return [CCall("stack_frames", queue=queue, context=stack.right_context, **site.operands())]


def _latest(steps: CircularBufferParams, site: CSite) -> list[CCall]:
    period = steps.period
    require(period < 2**31, "has too long a period")
    queue = Struct(
        "queue", batches=steps.batches, depth=steps.slots, row_bytes=steps.row, period=period
    )
    return [CheckedCall("latest_steps", queue=queue, **site.operands())]


def _per_value(function: str, site: CSite, inputs: int = 1, **how: Value) -> list[CCall]:
    site.work_in_place(0)
    return [CCall(function, count=site.outputs[0].size, **how, **site.operands(inputs))]


def _window(window: SignalWindowParams, site: CSite) -> list[CCall]:
    return _per_value("apply_window", site, 2, size=window.size, shift=window.shift)


def _full_scale(_: FftAutoScaleParams, site: CSite) -> list[CCall]:
    return _per_value("full_scale", site)


def _energies(bins: EnergyParams, site: CSite) -> list[CCall]:
    return _per_value("bin_energies", site, start=bins.start, end=bins.end)


def _band_sums(sums: FilterBankParams, site: CSite) -> list[CCall]:
    bands = np.array([sums.first_bins, sums.first_weights, sums.widths], np.int32).T
    return [CCall("band_sums", count=len(bands), bands=bands, **site.operands(3))]


def _roots(_: FilterBankSquareRootParams, site: CSite) -> list[CCall]:
    return [CheckedCall("nearest_roots", count=site.outputs[0].size, **site.operands(2))]


def _logarithms(logarithms: FilterBankLogParams, site: CSite) -> list[CCall]:
    bits, table = logarithms.correction_bits, log2_corrections()[0].astype(np.int16)
    return _per_value("scaled_logarithms", site, bits=bits, scale=logarithms.scale, table=table)


def _subtract_noise(noise: SpectralSubtractionParams, site: CSite) -> list[CCall]:
    shares = np.stack([noise.signal_shares, noise.noise_shares], axis=1)
    pairs = np.resize(shares, (2, 2)).astype(np.uint32)
    require(
        np.array_equal(np.resize(pairs, shares.shape), shares), "has no C kernel for its shares"
    )
    how = Struct(
        "noise",
        channels=len(shares),
        shares=pairs,
        least_share=noise.least_share,
        share_bits=noise.share_bits,
        smoothing_bits=noise.smoothing_bits,
        is_clamped=noise.clamping,
    )
    return [CCall("subtract_noise", noise=how, **site.operands())]


def _noise_gain(gain: PcanParams, site: CSite) -> list[CCall]:
    return _per_value("noise_gain", site, 3, shift=gain.snr_shift)


def _fft(fft: RfftParams | IrfftParams, site: CSite) -> list[CCall]:
    is_inverse, is_float = isinstance(fft, IrfftParams), fft.type == "float32"
    points = fft.length if is_float else fft.length // 2
    radices, rest = split_into_radices(points)
    angles = 2 * np.pi * np.arange(points) / points
    if is_float:
        radices += [rest] * (rest > 1)
        circle = np.stack([np.cos(angles), np.sin(angles if is_inverse else -angles)])
        untangling = None
    else:
        circle = fft.fixed.on_circle(angles)
        bins = np.arange(1, points // 2 + 1)
        untangling = fft.fixed.on_circle(np.pi * (bins / points + 0.5)).T.astype(fft.type)
    struct = Struct(
        "fft",
        type=type_name(fft.type),
        signals=fft.signals,
        length=fft.length,
        given=getattr(fft, "given", fft.length),
        is_inverse=is_inverse,
        stages=len(radices),
        radices=np.array(radices, np.int32),
        circle=circle.T.astype(fft.type),
        untangling=untangling,
    )
    scratch = site.scratch(fft.length * np.dtype(fft.type).itemsize * (4 if is_float else 1))
    function = "float_fft" if is_float else "fixed_fft"
    return [CCall(function, fft=struct, **site.operands(), scratch=scratch)]


ROUTINES = (
    CRoutine(DelayParams, "streams", _delay),
    CRoutine(FramerParams, "streams", _frames),
    CRoutine(OverlapAddParams, "streams", _overlap),
    CRoutine(StackerParams, "streams", _stack),
    CRoutine(CircularBufferParams, "streams", _latest),
    CRoutine(SignalWindowParams, "features", _window),
    CRoutine(FftAutoScaleParams, "features", _full_scale),
    CRoutine(EnergyParams, "features", _energies),
    CRoutine(FilterBankParams, "features", _band_sums),
    CRoutine(FilterBankSquareRootParams, "features", _roots),
    CRoutine(FilterBankLogParams, "features", _logarithms),
    CRoutine(SpectralSubtractionParams, "features", _subtract_noise),
    CRoutine(PcanParams, "features", _noise_gain),
    CRoutine(RfftParams, "fft", _fft),
    CRoutine(IrfftParams, "fft", _fft),
)
