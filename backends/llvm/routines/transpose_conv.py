"""TRANSPOSE_CONV. Outputs a stride apart use the same taps, so each such phase is a CONV_2D."""

import math
from dataclasses import replace

import numpy as np

from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site
from motelite.backends.llvm.routines.convolution import runs_in_16_bits, runs_in_float
from motelite.backends.llvm.routines.gemm import Tiling, grid, runs_of
from motelite.backends.llvm.routines.packing import LayerInput, default_dot, layout_for
from motelite.kernels.transpose_conv import TransposeConvolution
from motelite.schema.tensor import Array, Shape

_MAX_PHASES = 64  # Each may be a function of its own.


def _has_few_phases(layer: TransposeConvolution, site: Site) -> bool:
    """Whether the phases are few enough, and every one of them has a tap."""
    window = layer.window
    covered = all(taps >= step for taps, step in zip(window.filter, window.stride, strict=True))
    few = max(window.dilation) == 1 and math.prod(window.stride) <= _MAX_PHASES
    return covered and few and (runs_in_float(layer, site) or runs_in_16_bits(layer, site))


def _calls(layer: TransposeConvolution, site: Site) -> list[Call]:
    # The window is that of the forward convolution: its output is our input.
    window, stride = layer.window, np.array(layer.window.stride)
    before = (np.array(window.filter) - 1) // stride
    reached = (np.add(window.input, window.before) - 1) // stride + 1
    after = np.maximum(reached - window.output, 0)
    dot, shape = default_dot(layer, site.target), (layer.batches, *window.output, layer.channels)
    layout = replace(layout_for(layer, dot), shape=shape)
    layout = replace(layout, before=tuple(before.tolist()), after=tuple(after.tolist()))
    image = LayerInput(layer, site, dot, layout)

    firsts = np.ndindex(tuple(map(min, window.stride, window.input)))
    phases = [_phase(image, first) for first in firsts]
    x, packing = image.pack(max(tiling.overrun for tiling, _ in phases))
    return packing + [tiling.call(x, weights, OUTPUT) for tiling, weights in phases]


def _phase(image: LayerInput, first: Shape) -> tuple[Tiling, Array]:
    """The tiling and weights of the phase that starts at output pixel `first`."""
    layer, window, layout = image.layer, image.layer.window, image.layout
    channels, (down, across), (height, width) = len(layer.bias), window.stride, window.input
    # The phase's first tap reads input `nearest`, and each later tap reads one input earlier.
    nearest, (top, left) = np.divmod(np.add(first, window.before), window.stride)
    filters = layer.weights[:, top::down, left::across][:, ::-1, ::-1]
    weights, taps = image.centred(filters.reshape(channels, -1)), filters.shape[1:3]

    counts = (layer.batches, *map(len, map(range, first, window.input, window.stride)))
    corner = nearest + layout.before - taps + 1
    inputs = grid(counts, layout.pitches) + corner @ layout.pitches[1:]
    pixels = grid(counts, (height * width, down * width, across)) + first[0] * width + first[1]
    terms = runs_of(grid(taps, layout.pitches[1:]), layer.channels)
    gemm = image.gemm(weights, inputs, pixels * channels, terms, image.site.outputs[0].type)
    return Tiling(gemm, image.site.target), weights


ROUTINES = (Routine("transpose_conv", TransposeConvolution, _calls, _has_few_phases),)
