"""The buffers that TFLM's reference kernels request from the arena.

A scratch buffer (RequestScratchBufferInArena) is alive while its op runs. A persistent buffer
(AllocatePersistentBuffer) holds multipliers, tables or state for as long as the model is loaded.
"""

import math

from motelite.interpreter.planner import aligned
from motelite.interpreter.tools.device.compression import decoder_tables
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, MicroOp, arena_bytes
from motelite.kernels.runtimes.rules import is_per_channel
from motelite.schema.tensor import TensorSpec

_INT = 4  # A float has the same size.
_RING_HEADER = 10  # The size of a circular buffer's struct, in pointers, with its alignment.


def scratch(op: MicroOp, pointer_bytes: int) -> list[int]:
    """The sizes in bytes that the op's kernel asks for, in the order of its requests."""
    x = op.input(0)
    match op.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED" if op.input(1).type == "int4":
            return [op.input(1).size]  # It unpacks the weights.
        case "TRANSPOSE_CONV" if accumulator := {"int8": 4, "int16": 8}.get(op.input(2).type):
            widened_bias = [8 * op.input(3).size] if op.input(3).type == "int16" else []
            return [accumulator * op.output.size, *widened_bias]
        case "MEAN" | "SUM" if x.type in ("int8", "int16"):
            return [_INT * op.output.size, _INT * x.rank, _INT * op.input(1).size]
        case "MEAN" | "SUM" | "REDUCE_ALL" | "REDUCE_MAX" | "REDUCE_MIN":
            return [_INT * x.rank, _INT * op.input(1).size]
        case "ADD_N":
            return [pointer_bytes * len(op.op.inputs)]
        case "MIRROR_PAD":
            return [_INT * x.rank] * 2
        case "SVDF":
            batch, filters = (sum(op.input(position).shape[:1]) for position in (0, 1))
            accumulators = [_INT * op.output.size] if x.type == "int8" else []
            return [_INT * batch * filters, *accumulators]
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return [arena_bytes(op.input(19))] * 4
        case "SignalRfft":
            return [_option(op, "fft_length") * arena_bytes(x.with_shape(()))]
        case "TFLite_Detection_PostProcess":
            boxes = sum(x.shape[1:2])
            kept, classes = _option(op, "max_detections"), _option(op, "num_classes")
            for_each_box = (1, 1, kept, kept, 1, kept, max(classes, kept), min(boxes, kept))
            flags_corners_scores = [boxes, _INT * 4 * boxes, _INT * op.input(1).size]
            return flags_corners_scores + [_INT * count * boxes for count in for_each_box]
    return []


def persistent(op: MicroOp, pointer_bytes: int) -> list[int]:
    x = op.input(0)

    def rings(*capacity: int) -> list[int]:
        """Each signal has a ring buffer, which holds each int16 sample twice, and two pointers."""
        ring = (_RING_HEADER + 2) * pointer_bytes + 4 * sum(capacity)
        return [math.prod(x.shape[:-1]) * ring]

    match op.name:
        case "FULLY_CONNECTED" if not is_per_channel(op.input(1)):
            return []
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "TRANSPOSE_CONV" | "FULLY_CONNECTED":
            # Each channel has a multiplier and a shift. Convolutions make them even for floats.
            return [_INT * depth_of(op.output)] * 2
        case "BATCH_MATMUL":
            return _transposed_operands(op, pointer_bytes)
        case "SOFTMAX" if x.type == "int16":
            return [2 * 513] * 2
        case "TFLM_DECODE":
            return decoder_tables(op, pointer_bytes)
        case "SignalRfft" | "SignalIrfft":
            # The twiddles and a working buffer take 1.25 complex values for each sample.
            return [320 + 5 * _option(op, "fft_length") * arena_bytes(x.with_shape(())) // 2]
        case "SignalDelay":
            return rings(depth_of(x), _option(op, "delay_length"))
        case "SignalFramer":
            return rings(_option(op, "frame_size"), _option(op, "frame_step"))
        case "SignalStacker":
            return rings(op.output.size)
        case "SignalOverlapAdd":
            frame = arena_bytes(x.with_shape(x.shape[-1:]))
            return [math.prod(x.shape[:-2]) * (pointer_bytes + aligned(frame, ALIGNMENT))]
        case "SignalFilterBank":
            return [8 * (op.output.size + 1)]
        case "SignalFilterBankSpectralSubtraction":
            return [4 * op.output.size]
    return []


def depth_of(spec: TensorSpec) -> int:
    """Its last dimension, or 0 for a scalar."""
    return sum(spec.shape[-1:])


def _option(op: MicroOp, name: str) -> int:
    """A custom op's option as its kernel reads it, or 0 if the op is malformed."""
    return int(getattr(op.kernel, name, 0))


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
