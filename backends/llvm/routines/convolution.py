"""Plain and depthwise convolutions, as a staging pass and tiles of products."""

import math
from dataclasses import fields, replace

import numpy as np

from motelite.backends.llvm.routine import MOST_ELEMENTS, OUTPUT, Call, Site
from motelite.backends.llvm.routines.depthwise import MOST_TAPS, sliding_calls
from motelite.backends.llvm.routines.image import Image, centred, runs_of, usual_dot
from motelite.backends.llvm.routines.layer import LayerRoutine
from motelite.backends.llvm.routines.tiling import Sums, Tiling, grid
from motelite.backends.llvm.routines.winograd import repays, winograd_calls
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.convolution import Convolution, Depthwise, LinearParams, WindowedParams
from motelite.kernels.common.layout import Layout
from motelite.kernels.common.window import Window
from motelite.schema.tensor import Array, Shape

_MOST_TAPS_UNROLLED = 16
_MOST_REPEATS = 256  # of a depth multiplier; staging makes each a lane of one shuffle


def _is_plane(layer: LinearParams) -> bool:
    """Two spatial axes, and a padded image that offsets can span."""
    pixels = layer.batches * math.prod(layer.window.padded)
    small = pixels * max(layer.channels, len(layer.bias)) <= MOST_ELEMENTS
    return len(layer.window.input) == 2 and small


def in_floats(layer: LinearParams, site: Site) -> bool:
    return _is_plane(layer) and layer.is_float and layer.copy_allowance >= 4


def in_words(layer: LinearParams, site: Site) -> bool:
    in_bytes = not layer.is_float and layer.weights.dtype.itemsize == 1
    is_centred = layer.weights.dtype == np.int8 and not layer.weight_zero_point
    return _is_plane(layer) and in_bytes and layer.copy_allowance >= (1 if is_centred else 2)


def _in_bytes(layer: LinearParams, site: Site) -> bool:
    return in_words(layer, site) and _suits_bytes(layer, site.target)


def _suits_bytes(layer: LinearParams, target: Target) -> bool:
    if target.byte_dot is None or layer.input_type not in ("int8", "uint8"):
        return False
    # Each centred weight must be the sum of two signed bytes.
    low, high = int(layer.weights.min()), int(layer.weights.max())
    return high - 254 <= layer.weight_zero_point <= low + 255


def _depthwise_in_bytes(layer: Depthwise, site: Site) -> bool:
    small = layer.window.taps <= MOST_TAPS and layer.multiplier <= _MOST_REPEATS
    return small and _in_bytes(layer, site)


def _depthwise_in_words(layer: Depthwise, site: Site) -> bool:
    return in_words(layer, site) and layer.multiplier <= _MOST_REPEATS


def _depthwise_in_floats(layer: Depthwise, site: Site) -> bool:
    return in_floats(layer, site) and layer.multiplier <= _MOST_REPEATS


def _suits_winograd(layer: Convolution, site: Site) -> bool:
    has_room = layer.copy_allowance >= 4  # for 16 words in place of 9 weights
    return in_words(layer, site) and has_room and repays(layer, site)


def _has_one_channel(layer: Depthwise, site: Site) -> bool:
    runs = in_floats(layer, site) or in_words(layer, site)
    return runs and layer.channels == 1 and layer.multiplier > 1


def _byte_dot(layer: LinearParams, target: Target) -> Dot:
    assert target.byte_dot is not None
    return target.byte_dot


def _widest_dot(layer: LinearParams, target: Target) -> Dot:
    return _byte_dot(layer, target) if _suits_bytes(layer, target) else usual_dot(layer, target)


def _multiplier(layer: Depthwise) -> int:
    return layer.multiplier


def _convolution_calls(image: Image, result: Layout) -> list[Call]:
    layer = image.layer
    assert isinstance(layer, Convolution)
    weights = centred(layer, layer.by_output_channel)
    group_pitch = layer.channels // layer.groups
    weights, terms, merged = _side_by_side(image, weights, runs_of(image.taps, group_pitch))
    sums = _sums(image, result, weights, terms, merged)
    sums = replace(
        sums, groups=layer.groups, group_pitch=group_pitch, may_widen=layer.copy_allowance >= 2
    )
    if image.dot.weight_type == "int8":
        low, high = int(weights.min()), int(weights.max())
        sums = replace(sums, weight_offset=max(high - 127, 0) + min(low + 128, 0))
    return _calls(image, weights, sums)


def _side_by_side(image: Image, weights: Array, terms: Array) -> tuple[Array, Array, int]:
    """Neighbouring pixels of few channels share a register, as one pixel under a wider filter.

    Returns its weights and terms, and how many pixels it stands for. It is only for signed bytes:
    among floats, a zero weight would not hide a neighbour's NaN.
    """
    layer, channels = image.layer, len(weights)
    most = image.site.target.lanes // channels
    count = next((n for n in range(most, 1, -1) if layer.window.output[1] % n == 0), 1)
    plain = weights.dtype == np.int8 and weights.shape[1] == layer.window.taps * layer.channels
    if count == 1 or not plain:
        return weights, terms, 1
    pixels = grid((count,), (layer.window.stride[1] * layer.channels,))
    read, columns = np.unique(np.add.outer(pixels, terms), return_inverse=True)
    wider = np.zeros((count, channels, len(read)), np.int8)
    for pixel, chosen in zip(wider, columns.reshape(count, -1), strict=True):
        pixel[:, chosen] = weights
    return wider.reshape(-1, len(read)), runs_of(read, 1), count


def _one_channel_calls(image: Image, result: Layout) -> list[Call]:
    """With one input channel, a depthwise layer is a plain convolution."""
    shared = {field.name: getattr(image.layer, field.name) for field in fields(image.layer)}
    shared["weights"] = image.layer.weights.transpose(2, 0, 1)[..., np.newaxis]
    return _convolution_calls(replace(image, layer=Convolution(**shared)), result)


def _depthwise_calls(image: Image, result: Layout) -> list[Call]:
    layer = image.layer
    merged = _pixels_to_merge(layer.window, image.channels, 2 * image.site.target.lanes)
    weights = np.tile(centred(layer, layer.by_output_channel), (merged, 1))
    terms = image.taps.reshape(-1, _run_of_taps(layer.window))
    sums = replace(_sums(image, result, weights, terms, merged), depthwise=True)
    return _calls(image, weights, sums)


def _sums(image: Image, result: Layout, weights: Array, terms: Array, merged: int) -> Sums:
    """`merged` neighbouring pixels count as one."""
    window = image.layer.window
    counts = (image.layer.batches, window.output[0], window.output[1] // merged)

    def places(pitches: Shape, down: int = 1, across: int = 1) -> Array:
        return grid(counts, (pitches[0], pitches[1] * down, pitches[2] * across * merged))

    inputs, outputs = places(image.pitches, *window.stride), result.corner + places(result.pitches)
    sums = image.sums(weights, inputs, outputs, terms, result.result_type)
    return replace(sums, output_offset=result.offset)


def _calls(image: Image, weights: Array, sums: Sums) -> list[Call]:
    tiling = Tiling(sums, image.site.target)
    x, staging = image.stage(tiling.overrun)
    return [*staging, tiling.call(x, weights, OUTPUT)]


def _run_of_taps(window: Window) -> int:
    """All the taps if they may be unrolled, or else as many evenly spaced ones as may."""
    if window.taps <= _MOST_TAPS_UNROLLED:
        return window.taps
    line = window.filter[1] if window.filter[1] > 1 else window.filter[0]
    return next(run for run in range(_MOST_TAPS_UNROLLED, 0, -1) if line % run == 0)


def _pixels_to_merge(window: Window, channels: int, width: int) -> int:
    """At stride 1, neighbouring pixels are one pixel with more channels, which fills the lanes."""
    if window.stride[1] != 1:
        return 1
    choices = [count for count in range(1, width + 1) if window.output[1] % count == 0]
    return min(choices, key=lambda count: -(-channels * count // width) / count)


_LAYER_ROUTINES = (
    LayerRoutine("conv_byte_dot", Convolution, _byte_dot, _convolution_calls, _in_bytes),
    LayerRoutine("conv_3x3_winograd", Convolution, usual_dot, winograd_calls, _suits_winograd),
    LayerRoutine("conv_word_dot", Convolution, usual_dot, _convolution_calls, in_words),
    LayerRoutine("conv_float", Convolution, usual_dot, _convolution_calls, in_floats),
    LayerRoutine("depthwise_as_conv", Depthwise, _widest_dot, _one_channel_calls, _has_one_channel),
    *(
        LayerRoutine(name, Depthwise, dot, calls, accepts, _multiplier)
        for name, dot, calls, accepts in (
            ("depthwise_byte_dot", _byte_dot, sliding_calls, _depthwise_in_bytes),
            ("depthwise_word_dot", usual_dot, _depthwise_calls, _depthwise_in_words),
            ("depthwise_float", usual_dot, _depthwise_calls, _depthwise_in_floats),
        )
    ),
)
ROUTINES = tuple(row for routine in _LAYER_ROUTINES for row in routine.rows)


def preferred_layout(layer: WindowedParams, site: Site) -> Layout | None:
    """How the routine that takes this layer wants its image stored."""
    routine = next((each for each in _LAYER_ROUTINES if each.takes(layer, site)), None)
    return routine.preferred_layout(layer, site.target) if routine else None


reads_best = preferred_layout
