"""Channels whose output never changes, which training often leaves behind.

Their weights have all but vanished, so the converter gives them a tiny scale and a huge bias. One
such channel would keep its whole layer from the quick forms of rounding.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from motelite.kernels.common.accumulators import largest_magnitude, magnitude_sums
from motelite.kernels.common.convolution import Depthwise, WindowedParams
from motelite.kernels.quantization.fixed_point import INT32_MAX
from motelite.kernels.quantization.requantization import Requantization

AnyLayer = TypeVar("AnyLayer", bound=WindowedParams)

_LARGE_BIAS, _LARGE_SHIFT = 2**27, 20


def with_constant_channels_tamed(layer: AnyLayer) -> AnyLayer:
    """The same outputs, where such a channel is its bias / 256, with no weights."""
    stage, bias = layer.output, layer.bias
    if not isinstance(stage, Requantization) or len(stage.real) != len(bias):
        return layer
    extreme = (np.abs(bias) >= _LARGE_BIAS) | (stage.right_shifts >= _LARGE_SHIFT)
    if not extreme.any() or layer.copy_allowance < 2:  # it takes one more copy of the weights
        return layer
    reach = magnitude_sums(layer.by_output_channel, layer.weight_zero_point)
    reach *= largest_magnitude(layer.input_type, layer.input_zero_point)
    # A stage is monotonic while nothing wraps, so equal ends mean that all between is equal.
    lowest, highest = stage([bias - reach, bias + reach])
    wraps = (np.abs(bias) + reach > INT32_MAX) | (stage.shifts > 0)
    constant = extreme & ~wraps & (lowest == highest) & (np.abs(lowest) < 2**16)
    exact = Requantization.of(2**-8, stage.rounding)
    stage = replace(
        stage,
        real=np.where(constant, exact.real, stage.real),
        multipliers=np.where(constant, exact.multipliers, stage.multipliers),
        shifts=np.where(constant, exact.shifts, stage.shifts),
    )
    bias = np.where(constant, 2**8 * (lowest - stage.zero_point), bias)
    weights = layer.weights.copy()
    by_channel = np.moveaxis(weights, -1 if isinstance(layer, Depthwise) else 0, 0)
    by_channel[constant] = layer.weight_zero_point
    return replace(layer, weights=weights, bias=bias, output=stage)
