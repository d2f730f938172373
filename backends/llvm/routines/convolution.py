"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED: pack the input, then run an indirect GEMM.

A fully connected layer is a 1x1 convolution. "8bit" and "16bit" in a routine's name are the width
that the CPU multiplies in, so int8 layers use the 16-bit routines where it has no byte dot product.
"""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from motelite._frozen import frozen
from motelite.backends.llvm.routine import MAX_ELEMENTS, OUTPUT, Call, Routine, Site
from motelite.backends.llvm.routines.dead_channels import simplify_dead_channels
from motelite.backends.llvm.routines.depthwise import MAX_TAPS, sliding_calls
from motelite.backends.llvm.routines.gemm import Gemm, Tiling, grid, runs_of
from motelite.backends.llvm.routines.packing import LayerInput, default_dot, layout_for, pack_call
from motelite.backends.llvm.routines.winograd import suits_winograd, winograd_calls
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.convolution import Convolution, Depthwise, LinearParams, WindowedParams
from motelite.kernels.common.layout import LayerWithLayouts, Layout
from motelite.kernels.common.window import Window
from motelite.schema.tensor import Array, Shape

_MAX_TAPS_UNROLLED = 16
_MAX_DEPTH_MULTIPLIER = 256  # Packing repeats each input channel with a single shuffle.


def _is_2d(layer: LinearParams) -> bool:
    """Whether it has two spatial axes, and 32-bit offsets can span its padded input."""
    pixels = layer.batches * math.prod(layer.window.padded)
    small = pixels * max(layer.channels, len(layer.bias)) <= MAX_ELEMENTS
    return len(layer.window.input) == 2 and small


def runs_in_float(layer: LinearParams, site: Site) -> bool:
    return _is_2d(layer) and layer.is_float and layer.copy_allowance >= 4


def runs_in_16_bits(layer: LinearParams, site: Site) -> bool:
    in_bytes = not layer.is_float and layer.weights.dtype.itemsize == 1
    is_centred = layer.weights.dtype == np.int8 and not layer.weight_zero_point
    return _is_2d(layer) and in_bytes and layer.copy_allowance >= (1 if is_centred else 2)


def _runs_in_8_bits(layer: LinearParams, site: Site) -> bool:
    return runs_in_16_bits(layer, site) and _suits_bytes(layer, site.target)


def _suits_bytes(layer: LinearParams, target: Target) -> bool:
    if target.byte_dot is None or layer.input_type not in ("int8", "uint8"):
        return False
    # Each weight, minus its zero point, must be the sum of two signed bytes.
    low, high = int(layer.weights.min()), int(layer.weights.max())
    return high - 254 <= layer.weight_zero_point <= low + 255


def _can_slide(layer: Depthwise, site: Site) -> bool:
    return layer.window.taps <= MAX_TAPS and _runs_in_8_bits(layer, site)


def _can_use_winograd(layer: Convolution, site: Site) -> bool:
    has_room = layer.copy_allowance >= 4  # 16 int16 values take the place of 9 weights.
    return runs_in_16_bits(layer, site) and has_room and suits_winograd(layer, site)


def _has_one_channel(layer: Depthwise, site: Site) -> bool:
    runs = runs_in_float(layer, site) or runs_in_16_bits(layer, site)
    return runs and layer.channels == 1 and layer.multiplier > 1


def _widest_dot(layer: LinearParams, target: Target) -> Dot:
    return (_suits_bytes(layer, target) and target.byte_dot) or default_dot(layer, target)


def _convolution_calls(image: LayerInput, result: Layout) -> list[Call]:
    layer = image.layer
    assert isinstance(layer, Convolution)
    weights = image.centred(layer.by_output_channel)
    group_pitch = layer.channels // layer.groups
    weights, terms, merged = _merge_pixels(image, weights, runs_of(image.taps, group_pitch))
    gemm = _gemm(image, result, weights, terms, merged)
    may_widen = layer.copy_allowance >= 2
    gemm = replace(gemm, groups=layer.groups, group_pitch=group_pitch, may_widen=may_widen)
    if image.dot.weight_type == "int8":
        low, high = int(weights.min()), int(weights.max())
        gemm = replace(gemm, weight_offset=max(high - 127, 0) + min(low + 128, 0))
    return _calls(image, weights, gemm)


def _merge_pixels(image: LayerInput, weights: Array, terms: Array) -> tuple[Array, Array, int]:
    """With few output channels, fill the lanes by merging adjacent pixels under a wider filter.

    Returns that filter's weights and offsets, and the count of merged pixels. Only int8 weights are
    merged: with floats, a zero weight would not hide a neighbour's NaN.
    """
    layer, channels = image.layer, len(weights)
    max_count = image.site.target.lanes // channels
    count = next((n for n in range(max_count, 1, -1) if layer.window.output[1] % n == 0), 1)
    mergeable = weights.dtype == np.int8 and weights.shape[1] == layer.window.taps * layer.channels
    if count == 1 or not mergeable:
        return weights, terms, 1
    pixels = grid((count,), (layer.window.stride[1] * layer.channels,))
    read, columns = np.unique(np.add.outer(pixels, terms), return_inverse=True)
    wider = np.zeros((count, channels, len(read)), np.int8)
    for pixel, chosen in zip(wider, columns.reshape(count, -1), strict=True):
        pixel[:, chosen] = weights
    return wider.reshape(-1, len(read)), runs_of(read, 1), count


def _one_channel_calls(image: LayerInput, result: Layout) -> list[Call]:
    """With one input channel, a depthwise layer is an ordinary convolution."""
    shared = {field.name: getattr(image.layer, field.name) for field in fields(image.layer)}
    shared["weights"] = image.layer.weights.transpose(2, 0, 1)[..., np.newaxis]
    return _convolution_calls(replace(image, layer=Convolution(**shared)), result)


def _depthwise_calls(image: LayerInput, result: Layout) -> list[Call]:
    layer = image.layer
    merged = _pixels_to_merge(layer.window, image.channels, 2 * image.site.target.lanes)
    weights = np.tile(image.centred(layer.by_output_channel), (merged, 1))
    terms = image.taps.reshape(-1, _run_of_taps(layer.window))
    gemm = replace(_gemm(image, result, weights, terms, merged), depthwise=True)
    return _calls(image, weights, gemm)


def _gemm(image: LayerInput, result: Layout, weights: Array, terms: Array, merged: int) -> Gemm:
    """The layer as a GEMM, in which `merged` adjacent pixels count as one."""
    window = image.layer.window
    counts = (image.layer.batches, window.output[0], window.output[1] // merged)

    def offsets(pitches: Shape, down: int = 1, across: int = 1) -> Array:
        return grid(counts, (pitches[0], pitches[1] * down, pitches[2] * across * merged))

    inputs = offsets(image.layout.pitches, *window.stride)
    outputs = result.corner + offsets(result.pitches)
    gemm = image.gemm(weights, inputs, outputs, terms, result.result_type)
    return replace(gemm, output_offset=result.offset)


def _calls(image: LayerInput, weights: Array, gemm: Gemm) -> list[Call]:
    tiling = Tiling(gemm, image.site.target)
    x, packing = image.pack(tiling.overrun)
    return [*packing, tiling.call(x, weights, OUTPUT)]


def _run_of_taps(window: Window) -> int:
    """How many taps to unroll: all if they are few, or else a divisor of a filter row."""
    if window.taps <= _MAX_TAPS_UNROLLED:
        return window.taps
    line = window.filter[1] if window.filter[1] > 1 else window.filter[0]
    return next(run for run in range(_MAX_TAPS_UNROLLED, 0, -1) if line % run == 0)


def _pixels_to_merge(window: Window, channels: int, width: int) -> int:
    """At stride 1, adjacent pixels can act as one pixel with more channels, to fill the lanes."""
    if window.stride[1] != 1:
        return 1
    choices = [count for count in range(1, width + 1) if window.output[1] % count == 0]
    return min(choices, key=lambda count: -(-channels * count // width) / count)


@frozen()
class _LayerRoutine:
    """Runs a layer on ordinary tensors, or on the layouts that passes/layouts.py has given it."""

    name: str
    params_type: type[WindowedParams]
    build: Callable[[LayerInput, Layout], list[Call]]
    accepts: Callable[[Any, Site], bool]
    dot: Callable[[Any, Target], Dot] = default_dot

    def takes(self, layer: WindowedParams, site: Site) -> bool:
        if type(layer) is not self.params_type or self._repeat(layer) > _MAX_DEPTH_MULTIPLIER:
            return False
        return self.accepts(layer, site)

    def takes_layouts(self, params: LayerWithLayouts, site: Site) -> bool:
        """The input needs the routine's own layout, with at least as much padding and slack."""
        if not self.takes(params.layer, site):
            return False
        given, own = params.source, self.layout(params.layer, site.target)
        if given.is_plain or own is None:
            return given.is_plain
        rooms = ((*each.before, *each.after, each.slack) for each in (given, own))
        alike = replace(given, before=own.before, after=own.after, slack=own.slack) == own
        return alike and all(has >= needs for has, needs in zip(*rooms, strict=True))

    def layout(self, layer: WindowedParams, target: Target) -> Layout | None:
        """The layout that needs no packing, with slack for a vector load at its last value."""
        layout = layout_for(layer, self.dot(layer, target))
        return replace(layout, slack=4 * target.lanes) if self._repeat(layer) == 1 else None

    def calls(self, params: WindowedParams | LayerWithLayouts, site: Site) -> list[Call]:
        if not isinstance(params, LayerWithLayouts):
            params = LayerWithLayouts.of(params, site.outputs[0].type)
        layer = simplify_dead_channels(params.layer)
        dot = self.dot(layer, site.target)
        if params.source.is_plain:
            image = LayerInput(layer, site, dot, layout_for(layer, dot, self._repeat(layer)))
        else:
            image = LayerInput(layer, site, dot, params.source, is_packed=True)
        padding = [pack_call(None, params.result, OUTPUT)] if params.result.has_padding else []
        return padding + self.build(image, params.result)

    def _repeat(self, layer: WindowedParams) -> int:
        """How many times each input channel is repeated when it is packed."""
        repeats = self.build is not _one_channel_calls
        return layer.multiplier if repeats and isinstance(layer, Depthwise) else 1


_LAYER_ROUTINES = (
    _LayerRoutine("conv_gemm_8bit", Convolution, _convolution_calls, _runs_in_8_bits, _widest_dot),
    _LayerRoutine("conv_3x3_winograd", Convolution, winograd_calls, _can_use_winograd),
    _LayerRoutine("conv_gemm_16bit", Convolution, _convolution_calls, runs_in_16_bits),
    _LayerRoutine("conv_gemm_float", Convolution, _convolution_calls, runs_in_float),
    _LayerRoutine(
        "depthwise_conv_as_gemm", Depthwise, _one_channel_calls, _has_one_channel, _widest_dot
    ),
    _LayerRoutine("depthwise_conv_8bit", Depthwise, sliding_calls, _can_slide, _widest_dot),
    _LayerRoutine("depthwise_conv_16bit", Depthwise, _depthwise_calls, runs_in_16_bits),
    _LayerRoutine("depthwise_conv_float", Depthwise, _depthwise_calls, runs_in_float),
)
ROUTINES: tuple[Routine[Any], ...] = (
    *(Routine(row.name, row.params_type, row.calls, row.takes) for row in _LAYER_ROUTINES),
    *(Routine(row.name, LayerWithLayouts, row.calls, row.takes_layouts) for row in _LAYER_ROUTINES),
)


def preferred_layout(layer: WindowedParams, site: Site) -> Layout | None:
    """The input layout with which this layer's routine needs no packing."""
    routine = next((each for each in _LAYER_ROUTINES if each.takes(layer, site)), None)
    return routine.layout(layer, site.target) if routine else None
