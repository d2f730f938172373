"""Dead channels, whose output never changes. Training often leaves some behind.

Their weights are almost zero, so the converter gives them a tiny scale and a huge bias. One such
channel would keep its whole layer from the fast forms of requantization.
"""

from dataclasses import replace

import numpy as np

from motelite.kernels.common.accumulators import largest_magnitude, magnitude_sums
from motelite.kernels.common.convolution import Depthwise, WindowedParams
from motelite.kernels.quantization.fixed_point import INT32_MAX
from motelite.kernels.quantization.requantization import Requantization

_LARGE_BIAS, _LARGE_SHIFT = 2**27, 20


def simplify_dead_channels(layer: WindowedParams) -> WindowedParams:
    """An equivalent layer, in which each dead channel has zero weights and outputs bias / 256."""
    stage, bias = layer.output, layer.bias
    if not isinstance(stage, Requantization) or len(stage.real) != len(bias):
        return layer
    extreme = (np.abs(bias) >= _LARGE_BIAS) | (stage.right_shifts >= _LARGE_SHIFT)
    if not extreme.any() or layer.copy_allowance < 2:  # It takes one more copy of the weights.
        return layer
    bound = magnitude_sums(layer.by_output_channel, layer.weight_zero_point)
    bound *= largest_magnitude(layer.input_type, layer.input_zero_point)
    # Requantization is monotonic unless it wraps, so equal extremes mean a constant output.
    lowest, highest = stage([bias - bound, bias + bound])
    wraps = (np.abs(bias) + bound > INT32_MAX) | (stage.shifts > 0)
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
