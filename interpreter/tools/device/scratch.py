"""The working memory that TFLM's reference kernels ask the arena for, one op at a time."""

from collections.abc import Callable, Mapping

from motelite.interpreter.tools.device.micro_model import arena_bytes
from motelite.interpreter.tools.device.sites import OpSite, window_of
from motelite.kernels.common.window import Window
from motelite.schema.tensor import TensorSpec

# By op: the sizes in bytes that its kernel asks for, in the order of the requests.
Requests = Mapping[str, Callable[[OpSite], list[int]]]

_INT = 4  # also the size of a float


def count_option(site: OpSite, name: str) -> int:
    """A custom op's option as its kernel reads it, or 0 if the op is malformed."""
    return int(getattr(site.kernel, name, 0))


def depth_of(spec: TensorSpec) -> int:
    """Its last dimension, or 0 for a scalar."""
    return sum(spec.shape[-1:])


def by_window(size: Callable[[OpSite, Window], int]) -> Callable[[OpSite], list[int]]:
    """The request of a convolution, which makes none for 0 bytes."""

    def request(site: OpSite) -> list[int]:
        window = window_of(site)
        return [needed] if window and (needed := size(site, window)) > 0 else []

    return request


def unpacked_weights(site: OpSite) -> list[int]:
    return [site.input(1).size] if site.input(1).type == "int4" else []


def transposed_sums(site: OpSite) -> list[int]:
    accumulator = {"int8": 4, "int16": 8}.get(site.input(2).type)
    if accumulator is None:
        return []
    bias = site.input(3)
    widened_bias = [8 * bias.size] if bias.type == "int16" else []
    return [accumulator * site.output.size, *widened_bias]


def _reduction(site: OpSite) -> list[int]:
    return [_INT * site.input(0).rank, _INT * site.input(1).size]


def _sum(site: OpSite) -> list[int]:
    totals = [_INT * site.output.size] if site.input(0).type in ("int8", "int16") else []
    return totals + _reduction(site)


def _svdf(site: OpSite) -> list[int]:
    batch, filters = (sum(site.input(position).shape[:1]) for position in (0, 1))
    totals = [_INT * site.output.size] if site.input(0).type == "int8" else []
    return [_INT * batch * filters, *totals]


def _detection(site: OpSite) -> list[int]:
    boxes = sum(site.input(0).shape[1:2])
    kept, classes = count_option(site, "max_detections"), count_option(site, "num_classes")
    for_each_box = (1, 1, kept, kept, 1, kept, max(classes, kept), min(boxes, kept))
    flags_corners_scores = [boxes, _INT * 4 * boxes, _INT * site.input(1).size]
    return flags_corners_scores + [_INT * count * boxes for count in for_each_box]


def _padded_frame(site: OpSite) -> list[int]:
    return [count_option(site, "fft_length") * arena_bytes(site.input(0).with_shape(()))]


def reference_scratch(pointer_bytes: int) -> Requests:
    return {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), unpacked_weights),
        **dict.fromkeys(("REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN"), _reduction),
        **dict.fromkeys(("MEAN", "SUM"), _sum),
        "ADD_N": lambda site: [pointer_bytes * len(site.inputs)],
        "MIRROR_PAD": lambda site: [_INT * site.input(0).rank] * 2,
        "SVDF": _svdf,
        "TRANSPOSE_CONV": transposed_sums,
        "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda site: [arena_bytes(site.input(19))] * 4,
        "SignalRfft": _padded_frame,
        "TFLite_Detection_PostProcess": _detection,
    }
