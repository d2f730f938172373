"""DEPTHWISE_CONV_2D."""

import numpy as np

from tests.kernels.direct import STRIDES, floats, int8s, quantized, refusals, silently

PIXELS = floats(1, 3, 3, 4)

test_refusal_names_the_cause = refusals(
    ("DEPTHWISE_CONV_2D", [PIXELS, floats(1, 2, 2, 6)], STRIDES, "a multiple of 4"),
)


def test_int16_depthwise_with_int32_bias_is_a_grouped_convolution():
    rng = np.random.RandomState(0)
    image = quantized(rng.randint(-(2**15), 2**15, (1, 6, 6, 3)), 1.0, type="int16")
    weights, scales = rng.randint(-127, 128, (1, 3, 3, 3)).astype(np.int8), [0.001, 0.002, 0.003]
    bias = np.int32([100_000, -7, 31])
    depthwise = silently(
        "DEPTHWISE_CONV_2D", image, quantized(weights, scales, axis=3), bias, **STRIDES
    )
    grouped = silently("CONV_2D", image, quantized(weights.swapaxes(0, 3), scales), bias, **STRIDES)
    np.testing.assert_array_equal(depthwise, grouped)
    assert len(np.unique(depthwise)) > 50


def test_an_empty_input():
    result = silently("DEPTHWISE_CONV_2D", int8s(1, 0, 3, 2), int8s(1, 2, 2, 2), **STRIDES)
    np.testing.assert_array_equal(result, floats(1, 0, 3, 2))
