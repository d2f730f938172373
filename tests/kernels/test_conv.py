"""CONV_2D, CONV_3D and CONV_3D_TRANSPOSE."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels.conv import reference_conv
from motelite.kernels.kernel import Node
from motelite.kernels.registry import find_kernel
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import STRIDES, declared, floats, int8s, quantized, refusals, silently

PIXELS = floats(1, 3, 3, 4)

test_refusal_names_the_cause = refusals(
    ("CONV_2D", [PIXELS, floats(2, 1, 1, 3)], STRIDES, "equal groups"),
    ("CONV_2D", [PIXELS, floats(3, 1, 1, 2)], STRIDES, "equal groups"),
    ("CONV_2D", [PIXELS, floats(2, 1, 4)], STRIDES, "rank 4"),
    ("CONV_2D", [PIXELS, floats(2, 0, 1, 4)], STRIDES, "is empty"),
    ("CONV_2D", [PIXELS, floats(2, 1, 1, 4), floats(3)], STRIDES, "each of 2 channels"),
    ("CONV_2D", [PIXELS, floats(2, 1, 1, 4)], STRIDES | {"stride_w": 0}, "stride"),
    (
        "CONV_2D",
        [PIXELS, floats(2, 1, 1, 4)],
        STRIDES | {"fused_activation_function": "TANH"},
        "TANH",
    ),
    ("CONV_2D", [PIXELS, np.ones((2, 1, 1, 4), np.int8)], STRIDES, "no scale"),
    ("CONV_2D", [PIXELS, int8s(4, 1, 1, 4, scale=[1, 2, 3, 4], axis=3)], STRIDES, "on axis 0"),
    ("CONV_2D", [int8s(1, 3, 3, 4), floats(2, 1, 1, 4)], STRIDES, "must be int8"),
    ("CONV_3D", [int8s(1, 1, 1, 1, 1), int8s(1, 1, 1, 1, 1)], STRIDES, "must be float32"),
)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("activation", ["NONE", "RELU", "RELU6"])  # A ReLU folds the rounding.
@pytest.mark.parametrize(
    ("filter_shape", "options"),
    [
        ((4, 1, 1, 4), {}),
        ((3, 3, 2, 4), {"stride_h": 2}),
        ((4, 2, 3, 2), {"padding": "VALID", "stride_w": 2}),  # It has two groups.
        ((2, 2, 2, 4), {"dilation_h_factor": 2, "dilation_w_factor": 3}),
    ],
)
def test_the_fast_convolution_equals_the_reference(filter_shape, options, activation, per_channel):
    rng, channels = np.random.RandomState(0), filter_shape[0]
    image = quantized(rng.randint(-128, 128, (2, 5, 6, 4)), 0.02, -7)
    scales = rng.uniform(0.002, 0.006, channels if per_channel else 1)
    weights = quantized(rng.randint(-127, 128, filter_shape), scales)
    bias = TensorSpec.of(rng.randint(-3000, 3000, channels).astype(np.int32))
    options = STRIDES | options | {"fused_activation_function": activation}
    kernel = find_kernel("CONV_2D").with_options(options)
    outputs = kernel.configure(Node((image, weights, bias), tuple(declared("int8", 0.03, -90))))
    (result,) = kernel.evaluate([image.value, weights.value, bias.value], outputs)
    np.testing.assert_array_equal(result, reference_conv(kernel.params, image.value))
    assert len(np.unique(result)) > 20


def test_convolution_too_large_to_gather_at_once():
    rng = np.random.RandomState(0)
    image, weights = (
        np.float32(rng.randint(-9, 10, shape)) for shape in ((2, 70, 70, 8), (2, 7, 7, 8))
    )
    expected = np.einsum("nhwcij,oijc->nhwo", sliding_window_view(image, (7, 7), (1, 2)), weights)
    np.testing.assert_array_equal(
        silently("CONV_2D", image, weights, padding="VALID", **STRIDES), expected
    )


def test_an_empty_input():
    result = silently("CONV_2D", floats(0, 3, 3, 2), floats(4, 2, 2, 2), **STRIDES)
    np.testing.assert_array_equal(result, floats(0, 3, 3, 4))
