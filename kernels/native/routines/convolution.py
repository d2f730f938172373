"""Plain and depthwise convolutions, as a staging pass and tiles of products."""

import math
from dataclasses import fields, replace

import numpy as np

from motelite.kernels.native.routine import MOST_ELEMENTS, OUTPUT, Call, Routine, Site
from motelite.kernels.native.routines.constant_channels import with_constant_channels_tamed
from motelite.kernels.native.routines.depthwise import MOST_TAPS, sliding_calls
from motelite.kernels.native.routines.image import Image, centred, runs_of, usual_dot
from motelite.kernels.native.routines.tiling import Sums, Tiling, grid
from motelite.kernels.native.routines.winograd import repays, winograd_calls
from motelite.kernels.native.targets import Dot
from motelite.kernels.primitives.convolution import Convolution, Depthwise, Filtering, Weighting
from motelite.kernels.window import Window
from motelite.schema.tensor import Array

_MOST_TAPS_UNROLLED = 16
_MOST_REPEATS = 256  # of a depth multiplier; staging makes each a lane of one shuffle


def _is_plane(layer: Weighting) -> bool:
    """Two spatial axes, and a padded image that offsets can span."""
    pixels = layer.batches * math.prod(layer.window.padded)
    small = pixels * max(layer.channels, len(layer.bias)) <= MOST_ELEMENTS
    return len(layer.window.input) == 2 and small


def in_floats(layer: Weighting, site: Site) -> bool:
    return _is_plane(layer) and layer.is_float


def in_words(layer: Weighting, site: Site) -> bool:
    return _is_plane(layer) and not layer.is_float and layer.weights.dtype.itemsize == 1


def _in_bytes(layer: Weighting, site: Site) -> bool:
    has_bytes = site.target.byte_dot is not None and layer.input_type in ("int8", "uint8")
    if not (has_bytes and in_words(layer, site)):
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
    return in_words(layer, site) and repays(layer, site)


def _has_one_channel(layer: Depthwise, site: Site) -> bool:
    runs = in_floats(layer, site) or in_words(layer, site)
    return runs and layer.channels == 1 and layer.multiplier > 1


def _convolution_calls(layer: Convolution, site: Site, dot: Dot | None = None) -> list[Call]:
    layer = with_constant_channels_tamed(layer)
    image = _image(layer, site, dot or usual_dot(layer, site.target))
    weights = centred(layer, layer.by_output_channel)
    group_pitch = layer.channels // layer.groups
    weights, terms, merged = _side_by_side(image, weights, runs_of(_taps(image), group_pitch))
    sums = _sums(image, weights, terms, merged)
    sums = replace(sums, groups=layer.groups, group_pitch=group_pitch)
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


def _byte_convolution_calls(layer: Convolution, site: Site) -> list[Call]:
    return _convolution_calls(layer, site, site.target.byte_dot)


def _one_channel_calls(layer: Depthwise, site: Site) -> list[Call]:
    """With one input channel, a depthwise layer is a plain convolution."""
    shared = {field.name: getattr(layer, field.name) for field in fields(layer)}
    shared["weights"] = layer.weights.transpose(2, 0, 1)[..., np.newaxis]
    plain = Convolution(**shared)
    return (_byte_convolution_calls if _in_bytes(plain, site) else _convolution_calls)(plain, site)


def _depthwise_calls(layer: Depthwise, site: Site) -> list[Call]:
    layer = with_constant_channels_tamed(layer)
    image = _image(layer, site, usual_dot(layer, site.target), layer.multiplier)
    merged = _pixels_to_merge(layer.window, image.channels, 2 * site.target.lanes)
    weights = np.tile(centred(layer, layer.by_output_channel), (merged, 1))
    terms = _taps(image).reshape(-1, _run_of_taps(layer.window))
    return _calls(image, weights, replace(_sums(image, weights, terms, merged), depthwise=True))


def _byte_depthwise_calls(layer: Depthwise, site: Site) -> list[Call]:
    assert site.target.byte_dot is not None
    layer = with_constant_channels_tamed(layer)
    image = _image(layer, site, site.target.byte_dot, layer.multiplier)
    return sliding_calls(image, _taps(image))


def _image(layer: Filtering, site: Site, dot: Dot, repeat: int = 1) -> Image:
    window = layer.window
    return Image(layer, site, dot, window.input, window.padded, window.before, repeat)


def _taps(image: Image) -> Array:
    window, (_, row, column) = image.layer.window, image.pitches
    return grid(window.filter, (row * window.dilation[0], column * window.dilation[1]))


def _sums(image: Image, weights: Array, terms: Array, merged: int = 1) -> Sums:
    window, (batch, row, column) = image.layer.window, image.pitches
    counts = (image.layer.batches, window.output[0], window.output[1] // merged)
    inputs = grid(counts, (batch, row * window.stride[0], column * window.stride[1] * merged))
    return image.sums(weights, inputs, np.arange(len(inputs)) * len(weights), terms)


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


ROUTINES = (
    Routine("conv_byte_dot", Convolution, _byte_convolution_calls, _in_bytes),
    Routine("conv_3x3_winograd", Convolution, winograd_calls, _suits_winograd),
    Routine("conv_word_dot", Convolution, _convolution_calls, in_words),
    Routine("conv_float", Convolution, _convolution_calls, in_floats),
    Routine("depthwise_as_conv", Depthwise, _one_channel_calls, _has_one_channel),
    Routine("depthwise_byte_dot", Depthwise, _byte_depthwise_calls, _depthwise_in_bytes),
    Routine("depthwise_word_dot", Depthwise, _depthwise_calls, _depthwise_in_words),
    Routine("depthwise_float", Depthwise, _depthwise_calls, _depthwise_in_floats),
)
