"""The buffers that TFLM's reference kernels request from the arena.

A scratch buffer (RequestScratchBufferInArena) is alive while its op runs. A persistent buffer
(AllocatePersistentBuffer) holds multipliers, tables or state for as long as the model is loaded.
"""

import math
from collections.abc import Callable, Mapping

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.compression import decoder_tables
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, MicroOp, arena_bytes, window_of
from motelite.kernels.common.window import Window
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.kernels.runtimes.rules import is_per_channel
from motelite.schema.tensor import TensorSpec

# By op: the sizes in bytes that its kernel asks for, in the order of the requests.
Requests = Mapping[str, Callable[[MicroOp], list[int]]]

_INT = 4  # A float has the same size.
_RING_HEADER = 10  # The size of a circular buffer's struct, in pointers, with its alignment.


def count_option(op: MicroOp, name: str) -> int:
    """A custom op's option as its kernel reads it, or 0 if the op is malformed."""
    return int(getattr(op.kernel, name, 0))


def depth_of(spec: TensorSpec) -> int:
    """Its last dimension, or 0 for a scalar."""
    return sum(spec.shape[-1:])


def by_window(size: Callable[[DeclaredOp, Window], int]) -> Callable[[DeclaredOp], list[int]]:
    """A convolution asks for a scratch buffer of `size` bytes, unless that is 0."""

    def request(op: DeclaredOp) -> list[int]:
        window = window_of(op)
        return [needed] if window and (needed := size(op, window)) > 0 else []

    return request


def unpacked_weights(op: DeclaredOp) -> list[int]:
    return [op.input(1).size] if op.input(1).type == "int4" else []


def transpose_conv_accumulators(op: DeclaredOp) -> list[int]:
    accumulator = {"int8": 4, "int16": 8}.get(op.input(2).type)
    if accumulator is None:
        return []
    bias = op.input(3)
    widened_bias = [8 * bias.size] if bias.type == "int16" else []
    return [accumulator * op.output.size, *widened_bias]


def _reduction(op: MicroOp) -> list[int]:
    return [_INT * op.input(0).rank, _INT * op.input(1).size]


def _mean_or_sum(op: MicroOp) -> list[int]:
    accumulators = [_INT * op.output.size] if op.input(0).type in ("int8", "int16") else []
    return accumulators + _reduction(op)


def _svdf(op: MicroOp) -> list[int]:
    batch, filters = (sum(op.input(position).shape[:1]) for position in (0, 1))
    accumulators = [_INT * op.output.size] if op.input(0).type == "int8" else []
    return [_INT * batch * filters, *accumulators]


def _detection(op: MicroOp) -> list[int]:
    boxes = sum(op.input(0).shape[1:2])
    kept, classes = count_option(op, "max_detections"), count_option(op, "num_classes")
    for_each_box = (1, 1, kept, kept, 1, kept, max(classes, kept), min(boxes, kept))
    flags_corners_scores = [boxes, _INT * 4 * boxes, _INT * op.input(1).size]
    return flags_corners_scores + [_INT * count * boxes for count in for_each_box]


def _padded_frame(op: MicroOp) -> list[int]:
    return [count_option(op, "fft_length") * arena_bytes(op.input(0).with_shape(()))]


def reference_scratch(pointer_bytes: int) -> Requests:
    return {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), unpacked_weights),
        **dict.fromkeys(("REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN"), _reduction),
        **dict.fromkeys(("MEAN", "SUM"), _mean_or_sum),
        "ADD_N": lambda op: [pointer_bytes * len(op.op.inputs)],
        "MIRROR_PAD": lambda op: [_INT * op.input(0).rank] * 2,
        "SVDF": _svdf,
        "TRANSPOSE_CONV": transpose_conv_accumulators,
        "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda op: [arena_bytes(op.input(19))] * 4,
        "SignalRfft": _padded_frame,
        "TFLite_Detection_PostProcess": _detection,
    }


def channel_multipliers(op: DeclaredOp) -> list[int]:
    """A multiplier and a shift for each channel. Convolutions make them even for floats."""
    return [4 * depth_of(op.output)] * 2


def fully_connected_multipliers(op: DeclaredOp) -> list[int]:
    return channel_multipliers(op) if is_per_channel(op.input(1)) else []


def _transposed_operands(op: MicroOp, pointer_bytes: int) -> list[int]:
    """Each copy has a TfLiteEvalTensor and a shape. A quantized op also keeps its multiplier."""
    transposed = (op.op.options.get("adj_x"), not op.op.options.get("adj_y"))
    copies = [spec for spec, is_copied in zip(op.inputs, transposed, strict=False) if is_copied]
    sizes = [
        size
        for spec in copies
        for size in (3 * pointer_bytes, 4 + 4 * spec.rank, arena_bytes(spec))
    ]
    return sizes if op.output.type == "float32" else [*sizes, 28]


def _fft_tables(op: MicroOp) -> list[int]:
    """Twiddles and a working buffer, of 1.25 complex values for each sample."""
    value_bytes = arena_bytes(op.input(0).with_shape(()))
    return [320 + 5 * count_option(op, "fft_length") * value_bytes // 2]


def reference_persistent(pointer_bytes: int) -> Requests:
    def rings(op: MicroOp, *capacity: int) -> list[int]:
        """Each signal has a ring buffer, which holds each int16 sample twice, and two pointers."""
        ring = (_RING_HEADER + 2) * pointer_bytes + 4 * sum(capacity)
        return [math.prod(op.input(0).shape[:-1]) * ring]

    def overlaps(op: MicroOp) -> list[int]:
        shape = op.input(0).shape
        frame = arena_bytes(op.input(0).with_shape(shape[-1:]))
        return [math.prod(shape[:-2]) * (pointer_bytes + aligned(frame, ALIGNMENT))]

    return {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"), channel_multipliers),
        "FULLY_CONNECTED": fully_connected_multipliers,
        "BATCH_MATMUL": lambda op: _transposed_operands(op, pointer_bytes),
        "SOFTMAX": lambda op: [2 * 513] * 2 if op.input(0).type == "int16" else [],
        **dict.fromkeys(("SignalRfft", "SignalIrfft"), _fft_tables),
        "TFLM_DECODE": lambda op: decoder_tables(op, pointer_bytes),
        "SignalDelay": lambda op: rings(
            op, depth_of(op.input(0)), count_option(op, "delay_length")
        ),
        "SignalFramer": lambda op: rings(
            op, count_option(op, "frame_size"), count_option(op, "frame_step")
        ),
        "SignalOverlapAdd": overlaps,
        "SignalStacker": lambda op: rings(op, op.output.size),
        "SignalFilterBank": lambda op: [8 * (op.output.size + 1)],
        "SignalFilterBankSpectralSubtraction": lambda op: [4 * op.output.size],
    }
