"""What TFLM's reference kernels keep in the arena besides their records: tables and state."""

import math

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.compression import decoder_tables
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, arena_bytes
from motelite.interpreter.tools.device.rules import is_per_channel
from motelite.interpreter.tools.device.scratch import Requests, count_option, depth_of
from motelite.interpreter.tools.device.sites import OpSite

_RING_HEADER = 10  # pointers' worth, with its alignment


def channel_multipliers(site: OpSite) -> list[int]:
    """A multiplier and a shift for each channel. Convolutions make them even for floats."""
    return [4 * depth_of(site.output)] * 2


def dense_multipliers(site: OpSite) -> list[int]:
    return channel_multipliers(site) if is_per_channel(site.input(1)) else []


def _transposed_operands(site: OpSite, pointer_bytes: int) -> list[int]:
    """Each copy has a tensor's record and a shape. A quantized op also keeps its multiplier."""
    transposed = (site.op.options.get("adj_x"), not site.op.options.get("adj_y"))
    pairs = zip(site.inputs, transposed, strict=False)
    copies = [spec for spec, is_copied in pairs if is_copied]
    sizes = [
        size
        for spec in copies
        for size in (3 * pointer_bytes, 4 + 4 * spec.rank, arena_bytes(spec))
    ]
    return sizes + [28] * (site.output.type != "float32")


def _fft_tables(site: OpSite) -> list[int]:
    """Twiddles and a working buffer, of 1.25 complex values for each sample."""
    value_bytes = arena_bytes(site.input(0).with_shape(()))
    return [320 + 5 * count_option(site, "fft_length") * value_bytes // 2]


def reference_tables(pointer_bytes: int) -> Requests:
    def rings(site: OpSite, *capacity: int) -> list[int]:
        """One for each signal, with two pointers to it. It holds each int16 sample twice."""
        ring = (_RING_HEADER + 2) * pointer_bytes + 4 * sum(capacity)
        return [math.prod(site.input(0).shape[:-1]) * ring]

    def overlaps(site: OpSite) -> list[int]:
        shape = site.input(0).shape
        frame = arena_bytes(site.input(0).with_shape(shape[-1:]))
        return [math.prod(shape[:-2]) * (pointer_bytes + aligned(frame, ALIGNMENT))]

    return {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"), channel_multipliers),
        "FULLY_CONNECTED": dense_multipliers,
        "BATCH_MATMUL": lambda site: _transposed_operands(site, pointer_bytes),
        "SOFTMAX": lambda site: [2 * 513] * 2 if site.input(0).type == "int16" else [],
        **dict.fromkeys(("SignalRfft", "SignalIrfft"), _fft_tables),
        "TFLM_DECODE": lambda site: decoder_tables(site, pointer_bytes),
        "SignalDelay": lambda site: rings(
            site, depth_of(site.input(0)), count_option(site, "delay_length")
        ),
        "SignalFramer": lambda site: rings(
            site, count_option(site, "frame_size"), count_option(site, "frame_step")
        ),
        "SignalOverlapAdd": overlaps,
        "SignalStacker": lambda site: rings(site, site.output.size),
        "SignalFilterBank": lambda site: [8 * (site.output.size + 1)],
        "SignalFilterBankSpectralSubtraction": lambda site: [4 * site.output.size],
    }
