"""Convolutions and matrix products: int8 in tiles, and anything else a value at a time."""

import math
from dataclasses import replace

import numpy as np

from motelite.backends.c.routine import (
    INPUT,
    OUTPUT,
    SECOND_INPUT,
    CCall,
    CRoutine,
    CSite,
    CSlot,
    Struct,
)
from motelite.backends.c.routines.parts import (
    stage_struct,
    view_struct,
    weighting_struct,
    window_lead,
    window_struct,
    without_zero_multipliers,
)
from motelite.kernels.common.checks import require
from motelite.kernels.common.convolution import Convolution, Depthwise, LinearParams, WindowedParams
from motelite.kernels.common.copy import View
from motelite.kernels.common.matmul import MatMul
from motelite.kernels.common.transposed_convolution import TransposeConvolution
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.tensor import Array

_MOST_TILED_TERMS = 2**17 - 1  # so that no sum of products of bytes leaves int32


def _tiled_convolution(layer: Convolution | Depthwise, site: CSite) -> list[CCall]:
    """A depthwise layer of one input channel is a plain convolution."""
    require(_groups(layer) == 1, "has groups")
    weights, bias, stage = _folded(layer, site)
    terms, pixels = weights.shape[1], math.prod(layer.output_shape[:-1])
    rows, tiled = np.pad(weights, [(0, 0), (0, -terms % 16)]), len(weights) // 4 * 4
    tiles = rows[:tiled].reshape(-1, 4, rows.shape[1] // 16, 16).swapaxes(1, 2)
    # A pair of pixels reads whole words, which might pass the end of the input.
    gathers = not _patches_are_runs(layer) or (pixels > 1 and terms % 4 != 0)
    patches = gathers + (4 if pixels > 1 else 0)
    # A gathered patch is safe from the output. Any other, and the pair that is made twice, is not.
    site.leads[0] = 0 if gathers and pixels == 1 else _lead(layer, site, min(pixels - 1, 1))
    call = CCall(
        "convolution8" if pixels > 1 else "dense8",
        layer=_layer8(layer, np.append(tiles, rows[tiled:]), bias, stage),
        gathers=gathers,
        input=INPUT,
        output=OUTPUT,
        scratch=site.scratch(patches * (terms + -terms % 4)) if patches else None,
    )
    return [call]


def _tiled_depthwise(layer: Depthwise, site: CSite) -> list[CCall]:
    require(layer.multiplier == 1, "has a depth multiplier")
    weights, bias, stage = _folded(layer, site)
    window = layer.window
    tiles = np.pad(weights, [(0, -layer.channels % 4), (0, 0)]).reshape(-1, 4, window.taps)
    gathers = window.padded != window.input or window.dilation[1] > 1
    site.leads[0] = _lead(layer, site)
    call = CCall(
        "depthwise8",
        layer=_layer8(layer, tiles.swapaxes(1, 2), bias, stage),
        input=INPUT,
        output=OUTPUT,
        scratch=site.scratch(window.taps * layer.channels) if gathers else None,
    )
    return [call]


def _folded(layer: WindowedParams, site: CSite) -> tuple[Array, Array, Requantization]:
    """The weights by output channel, the bias with the input's zero point in it, and the stage."""
    stage, weights = layer.output, layer.centred(layer.by_output_channel)
    require(layer.input_type == site.outputs[0].type == "int8", "is not int8")
    assert isinstance(stage, Requantization)
    fits = (weights.astype(np.int8) == weights).all() and -128 <= layer.input_zero_point <= 127
    is_narrow = stage.accumulator_bits == 32 and 0 < weights.shape[1] <= _MOST_TILED_TERMS
    require(fits and is_narrow and -128 <= stage.zero_point <= 127, "has too wide sums")
    stage, dead = without_zero_multipliers(stage)
    weights = weights * ~dead[:, np.newaxis]
    bias = layer.bias * ~dead - layer.input_zero_point * weights.sum(axis=1, dtype=np.int64)
    return weights.astype(np.int8), bias.astype(np.int32), stage


def _layer8(layer: WindowedParams, weights: Array, bias: Array, stage: Requantization) -> Struct:
    return Struct(
        "layer8",
        window=window_struct(layer.window, layer.batches, layer.channels),
        outputs=len(bias),
        terms=layer.by_output_channel.shape[1],
        padding=layer.input_zero_point,
        weights=weights,
        bias=bias,
        stage=stage_struct(stage),
    )


def _patches_are_runs(layer: WindowedParams) -> bool:
    window = layer.window
    (height, width), gaps = window.filter, zip(window.filter, window.dilation, strict=True)
    is_dense = window.padded == window.input and all(1 in each for each in gaps)
    return is_dense and (height == 1 or width == window.input[1])


def _groups(layer: LinearParams) -> int:
    return layer.channels if isinstance(layer, Depthwise) else getattr(layer, "groups", 1)


def _lead(layer: WindowedParams, site: CSite, ahead: int = 0) -> int:
    require(len(layer.window.input) == 2, "has no C kernel for three spatial axes")
    read = layer.channels * site.inputs[0].dtype.itemsize
    written = len(layer.bias) * site.outputs[0].dtype.itemsize
    return window_lead(layer.window, layer.batches, read, written, ahead)


def _any_layer(layer: LinearParams, site: CSite) -> list[CCall]:
    require(layer.channels, "has an empty input")
    types = (layer.input_type, layer.weights.dtype.name, site.outputs[0].type)
    zero_points = layer.input_zero_point, layer.weight_zero_point
    struct = Struct(
        "layer",
        window=window_struct(layer.window, layer.batches, layer.channels),
        outputs=len(layer.bias),
        groups=_groups(layer),
        weights=layer.by_output_channel,
        weighting=weighting_struct(types, layer.bias, layer.output, *zero_points),
    )
    if isinstance(layer, WindowedParams):
        site.leads[0] = _lead(layer, site)
    function = "convolution" if isinstance(layer, WindowedParams) else "transposed_convolution"
    return [CCall(function, layer=struct, input=CSlot("input", layer.source), output=OUTPUT)]


def _matmul(product: MatMul, site: CSite) -> list[CCall]:
    rows, terms, columns, shape = product.rows, product.terms, product.columns, product.output_shape
    left_step, row_step = (rows, 1) if product.left_transposed else (1, terms)
    right_step, column_step = (1, terms) if product.right_transposed else (columns, 1)

    def starts(batches: tuple[int, ...], size: int, steps: tuple[int, int]) -> Struct:
        matrices = View.of((*batches, size)).take(len(batches), range(1))
        strides = matrices.broadcast_to((*shape[:-2], 1)).strides[:-1]
        return view_struct(replace(matrices, shape=shape, strides=(*strides, *steps)))

    types = (product.input_type, site.inputs[1].dtype.name, site.outputs[0].type)
    zero_points = product.input_zero_point, product.weight_zero_point
    struct = Struct(
        "matmul",
        count=math.prod(shape),
        columns=columns,
        terms=terms,
        left=starts(product.left_batches, rows * terms, (row_step, 0)),
        right=starts(product.right_batches, terms * columns, (0, column_step)),
        left_step=left_step,
        right_step=right_step,
        weighting=weighting_struct(types, product.bias, product.output, *zero_points),
    )
    return [CCall("multiply_matrices", product=struct, a=INPUT, b=SECOND_INPUT, output=OUTPUT)]


ROUTINES = (
    CRoutine(Convolution, "layers8", _tiled_convolution),
    CRoutine(Depthwise, "layers8", _tiled_convolution),
    CRoutine(Depthwise, "layers8", _tiled_depthwise),
    CRoutine(Convolution, "layers", _any_layer),
    CRoutine(Depthwise, "layers", _any_layer),
    CRoutine(TransposeConvolution, "layers", _any_layer),
    CRoutine(MatMul, "layers", _matmul),
)
