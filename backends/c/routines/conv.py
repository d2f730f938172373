"""CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, TRANSPOSE_CONV and BATCH_MATMUL."""

import math
from dataclasses import replace

import numpy as np

from motelite.backends.c.routine import OUTPUT, Call, Site, Struct, routine
from motelite.backends.c.routines.structs import (
    dot_struct,
    stage_struct,
    view_struct,
    window_gap,
    window_struct,
)
from motelite.backends.slot import Slot
from motelite.kernels.common.checks import require
from motelite.kernels.common.convolution import Convolution, Depthwise, LinearParams, WindowedParams
from motelite.kernels.common.copy import View
from motelite.kernels.common.matmul import MatMul
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.transpose_conv import TransposeConvolution
from motelite.schema.tensor import Array

_MAX_S8_DEPTH = 2**17 - 1  # No dot product of this many int8 values overflows int32.


@routine
def _conv_s8(layer: Convolution | Depthwise, site: Site) -> list[Call]:
    """A depthwise layer of one input channel is an ordinary convolution."""
    require(_groups(layer) == 1, "has groups")
    weights, bias, stage = _fold_zero_point(layer, site)
    depth, pixels = weights.shape[1], math.prod(layer.output_shape[:-1])
    rows, tiled = np.pad(weights, [(0, 0), (0, -depth % 16)]), len(weights) // 4 * 4
    tiles = rows[:tiled].reshape(-1, 4, rows.shape[1] // 16, 16).swapaxes(1, 2)
    # The two-pixel kernel reads whole words, which in place could overrun the input.
    uses_im2col = not _patches_are_contiguous(layer) or (pixels > 1 and depth % 4 != 0)
    patches = uses_im2col + (4 if pixels > 1 else 0)
    # Only a single patch in scratch is safe from the output. A pixel may be computed twice.
    site.min_gaps[0] = (
        0 if uses_im2col and pixels == 1 else _min_gap(layer, site, min(pixels - 1, 1))
    )
    call = Call(
        "conv_s8" if pixels > 1 else "fully_connected_s8",
        layer=_layer_s8(layer, site, np.append(tiles, rows[tiled:]), bias, stage),
        uses_im2col=uses_im2col,
        **site.operands(),
        scratch=site.scratch(patches * (depth + -depth % 4)) if patches else None,
    )
    if pixels > 1:
        call.arguments["first_row"] = site.first_row
    return [call]


@routine
def _depthwise_conv_s8(layer: Depthwise, site: Site) -> list[Call]:
    require(layer.multiplier == 1, "has a depth multiplier")
    weights, bias, stage = _fold_zero_point(layer, site)
    window = layer.window
    tiles = np.pad(weights, [(0, -layer.channels % 4), (0, 0)]).reshape(-1, 4, window.taps)
    uses_im2col = window.padded != window.input or window.dilation[1] > 1
    site.min_gaps[0] = _min_gap(layer, site)
    call = Call(
        "depthwise_conv_s8",
        layer=_layer_s8(layer, site, tiles.swapaxes(1, 2), bias, stage),
        **site.operands(),
        scratch=site.scratch(window.taps * layer.channels) if uses_im2col else None,
        first_row=site.first_row,
    )
    return [call]


def _fold_zero_point(layer: WindowedParams, site: Site) -> tuple[Array, Array, Requantization]:
    """The int8 weights, the bias with the input zero point folded in, and the stage."""
    stage, weights = layer.output, layer.centred(layer.by_output_channel)
    require(layer.input_type == site.outputs[0].type == "int8", "is not int8")
    assert isinstance(stage, Requantization)
    fits = (weights.astype(np.int8) == weights).all() and -128 <= layer.input_zero_point <= 127
    is_narrow = stage.accumulator_bits == 32 and 0 < weights.shape[1] <= _MAX_S8_DEPTH
    require(fits and is_narrow and -128 <= stage.zero_point <= 127, "needs a wider accumulator")
    # A zero multiplier would rule out the fast roundings, so its channel gets zero weights instead.
    dead = (stage.multipliers == 0) & (stage.rounding in (Rounding.DOUBLE, Rounding.DOUBLE_UP))
    multipliers = np.where(dead, 2**30, stage.multipliers)
    stage = replace(stage, multipliers=multipliers, shifts=np.where(dead, -31, stage.shifts))
    weights = weights * ~dead[:, np.newaxis]
    bias = layer.bias * ~dead - layer.input_zero_point * weights.sum(axis=1, dtype=np.int64)
    return weights.astype(np.int8), bias.astype(np.int32), stage


def _layer_s8(
    layer: WindowedParams, site: Site, weights: Array, bias: Array, stage: Requantization
) -> Struct:
    return Struct(
        "layer_s8",
        window=window_struct(layer.window, layer.batches, layer.channels, site),
        out_channels=len(bias),
        depth=layer.by_output_channel.shape[1],
        pad_value=layer.input_zero_point,
        is_aligned=site.is_aligned and layer.channels % 4 == 0,
        weights=weights,
        bias=bias,
        stage=stage_struct(stage),
    )


def _patches_are_contiguous(layer: WindowedParams) -> bool:
    window = layer.window
    (height, width), gaps = window.filter, zip(window.filter, window.dilation, strict=True)
    is_dense = window.padded == window.input and all(1 in each for each in gaps)
    return is_dense and (height == 1 or width == window.input[1])


def _groups(layer: LinearParams) -> int:
    return layer.channels if isinstance(layer, Depthwise) else getattr(layer, "groups", 1)


def _min_gap(layer: WindowedParams, site: Site, ahead: int = 0) -> int:
    require(len(layer.window.input) == 2, "has no C kernel for three spatial axes")
    read = layer.channels * site.inputs[0].dtype.itemsize
    written = len(layer.bias) * site.outputs[0].dtype.itemsize
    return window_gap(layer.window, layer.batches, read, written, ahead)


@routine
def _generic_conv(layer: Convolution | Depthwise | TransposeConvolution, site: Site) -> list[Call]:
    require(layer.channels, "has an empty input")
    types = (layer.input_type, layer.weights.dtype.name, site.outputs[0].type)
    zero_points = layer.input_zero_point, layer.weight_zero_point
    struct = Struct(
        "layer",
        window=window_struct(layer.window, layer.batches, layer.channels, site),
        out_channels=len(layer.bias),
        groups=_groups(layer),
        weights=layer.by_output_channel,
        dot=dot_struct(types, layer.bias, layer.output, *zero_points),
    )
    if not isinstance(layer, WindowedParams):
        return [
            Call("transpose_conv", layer=struct, input=Slot("input", layer.source), output=OUTPUT)
        ]
    site.min_gaps[0] = _min_gap(layer, site)
    return [Call("conv", layer=struct, **site.operands(), first_row=site.first_row)]


@routine
def _batch_matmul(params: MatMul, site: Site) -> list[Call]:
    rows, depth, columns, shape = params.rows, params.terms, params.columns, params.output_shape
    left_stride, row_stride = (rows, 1) if params.left_transposed else (1, depth)
    right_stride, column_stride = (1, depth) if params.right_transposed else (columns, 1)

    def starts(batches: tuple[int, ...], size: int, inner: tuple[int, int]) -> Struct:
        matrices = View.of((*batches, size)).take(len(batches), range(1))
        strides = matrices.broadcast_to((*shape[:-2], 1)).strides[:-1]
        return view_struct(replace(matrices, shape=shape, strides=(*strides, *inner)))

    types = (params.input_type, site.inputs[1].dtype.name, site.outputs[0].type)
    zero_points = params.input_zero_point, params.weight_zero_point
    struct = Struct(
        "matmul_params",
        count=math.prod(shape),
        columns=columns,
        depth=depth,
        left=starts(params.left_batches, rows * depth, (row_stride, 0)),
        right=starts(params.right_batches, depth * columns, (0, column_stride)),
        left_stride=left_stride,
        right_stride=right_stride,
        dot=dot_struct(types, params.bias, params.output, *zero_points),
    )
    return [Call("batch_matmul", params=struct, **site.operands(2))]
