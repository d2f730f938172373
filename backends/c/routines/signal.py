"""TFLM's Signal ops, and CIRCULAR_BUFFER."""

import math

import numpy as np

from motelite.backends.c.routine import Call, Site, Struct, Value, routine
from motelite.backends.c.routines.structs import type_name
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
from motelite.kernels.signal.noise import PcanParams, SpectralSubtractionParams
from motelite.kernels.signal.spectrum import EnergyParams, FftAutoScaleParams, SignalWindowParams
from motelite.kernels.signal.streams import (
    DelayParams,
    FramerParams,
    OverlapAddParams,
    StackerParams,
)


def _frame_struct(
    streams: int, length: int, kept: int, frames: int, size: int, step: int
) -> Struct:
    return Struct(
        "frame_params",
        streams=streams,
        length=length,
        kept=kept,
        frames=frames,
        size=size,
        step=step,
    )


@routine
def _delay(delay: DelayParams, site: Site) -> list[Call]:
    params = _frame_struct(math.prod(delay.batch), delay.length, delay.delay, 1, delay.length, 0)
    return [Call("framer", params=params, **site.operands())]


@routine
def _framer(frames: FramerParams, site: Site) -> list[Call]:
    count = site.outputs[0].shape[-2]
    params = _frame_struct(
        math.prod(frames.batch), frames.length, frames.remembered, count, frames.size, frames.step
    )
    samples, output, valid, history, pending = site.operands().values()
    return [
        Call("framer", params=params, input=samples, output=output, history=history),
        Call("zero_early_frames", params=params, output=output, is_valid=valid, pending=pending),
    ]


@routine
def _overlap_add(frames: OverlapAddParams, site: Site) -> list[Call]:
    length, kept = frames.count * frames.step, frames.unfinished_steps * frames.step
    params = _frame_struct(
        math.prod(frames.batch), length, kept, frames.count, frames.size, frames.step
    )
    return [Call("overlap_add", params=params, type=type_name(frames.type), **site.operands())]


@routine
def _stacker(stack: StackerParams, site: Site) -> list[Call]:
    require(stack.right_context + stack.step < 2**31 - 1, "has too long a step")
    queue = Struct(
        "queue", batches=1, depth=stack.depth, row_bytes=2 * stack.channels, period=stack.step
    )
    return [Call("stacker", queue=queue, context=stack.right_context, **site.operands())]


@routine
def _circular_buffer(params: CircularBufferParams, site: Site) -> list[Call]:
    period = params.period
    require(period < 2**31, "has too long a period")
    queue = Struct(
        "queue", batches=params.batches, depth=params.slots, row_bytes=params.row, period=period
    )
    return [Call("circular_buffer", queue=queue, **site.operands())]


def _in_place_call(function: str, site: Site, inputs: int = 1, **args: Value) -> list[Call]:
    site.work_in_place(0)
    return [Call(function, count=site.outputs[0].size, **args, **site.operands(inputs))]


@routine
def _window(window: SignalWindowParams, site: Site) -> list[Call]:
    return _in_place_call("signal_window", site, 2, size=window.size, shift=window.shift)


@routine
def _fft_auto_scale(_: FftAutoScaleParams, site: Site) -> list[Call]:
    return _in_place_call("fft_auto_scale", site)


@routine
def _energy(params: EnergyParams, site: Site) -> list[Call]:
    return _in_place_call("energy", site, start=params.start, end=params.end)


@routine
def _filter_bank(params: FilterBankParams, site: Site) -> list[Call]:
    bands = np.array([params.first_bins, params.first_weights, params.widths], np.int32).T
    return [Call("filter_bank", count=len(bands), bands=bands, **site.operands(3))]


@routine
def _filter_bank_square_root(_: FilterBankSquareRootParams, site: Site) -> list[Call]:
    return [Call("filter_bank_square_root", count=site.outputs[0].size, **site.operands(2))]


@routine
def _filter_bank_log(params: FilterBankLogParams, site: Site) -> list[Call]:
    bits, table = params.correction_bits, log2_corrections()[0].astype(np.int16)
    return _in_place_call("filter_bank_log", site, bits=bits, scale=params.scale, table=table)


@routine
def _spectral_subtraction(params: SpectralSubtractionParams, site: Site) -> list[Call]:
    smoothing = np.stack([params.signal_weights, params.noise_weights], axis=1)
    pairs = np.resize(smoothing, (2, 2)).astype(np.uint32)
    is_periodic = np.array_equal(np.resize(pairs, smoothing.shape), smoothing)
    require(is_periodic, "has no C kernel for its smoothing")
    struct = Struct(
        "spectral_subtraction_params",
        channels=len(smoothing),
        smoothing=pairs,
        min_signal_remaining=params.min_signal_remaining,
        fraction_bits=params.fraction_bits,
        smoothing_bits=params.smoothing_bits,
        clamping=params.clamping,
    )
    return [Call("spectral_subtraction", params=struct, **site.operands())]


@routine
def _pcan(params: PcanParams, site: Site) -> list[Call]:
    return _in_place_call("pcan", site, 3, shift=params.snr_shift)


@routine
def _fft(fft: RfftParams | IrfftParams, site: Site) -> list[Call]:
    is_inverse, is_float = isinstance(fft, IrfftParams), fft.type == "float32"
    points = fft.length if is_float else fft.length // 2
    radices, rest = split_into_radices(points)
    angles = 2 * np.pi * np.arange(points) / points
    if is_float:
        radices += [rest] * (rest > 1)
        twiddles = np.stack([np.cos(angles), np.sin(angles if is_inverse else -angles)])
        split_twiddles = None
    else:
        twiddles = fft.fixed.on_circle(angles)
        bins = np.arange(1, points // 2 + 1)
        split_twiddles = fft.fixed.on_circle(np.pi * (bins / points + 0.5)).T.astype(fft.type)
    struct = Struct(
        "fft",
        type=type_name(fft.type),
        signals=fft.signals,
        length=fft.length,
        input_length=getattr(fft, "given", fft.length),
        is_inverse=is_inverse,
        stages=len(radices),
        radices=np.array(radices, np.int32),
        twiddles=twiddles.T.astype(fft.type),
        split_twiddles=split_twiddles,
    )
    scratch = site.scratch(fft.length * np.dtype(fft.type).itemsize * (4 if is_float else 1))
    function = "rfft_float" if is_float else "rfft_fixed_point"
    return [Call(function, fft=struct, **site.operands(), scratch=scratch)]
