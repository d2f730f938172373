"""The linear ops where no runtime can judge them: formulas, edge shapes and refusals."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from motelite.kernels import QuantizationSymmetric
from motelite.kernels.quantization.folded_rounding import FoldedRounding
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.registry import find_kernel
from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec

STRIDES = {"stride_d": 1, "stride_h": 1, "stride_w": 1}


def run(op, *inputs, output=None, **options):
    return find_kernel(op).with_options(STRIDES | options)(*inputs, outputs=output and [output])


def ones(*shape):
    return np.ones(shape, np.float32)


def quantized(values, scale=1.0, **fields):
    return TensorSpec.of(values, Quantization(scale, **fields))


def int8s(*shape, scale=1.0, **fields):
    return quantized(np.ones(shape, np.int8), scale, **fields)


def test_int16_depthwise_with_int32_bias_is_a_grouped_convolution():
    rng = np.random.RandomState(0)
    image = quantized(rng.randint(-(2**15), 2**15, (1, 6, 6, 3)).astype(np.int16))
    weights, scales = rng.randint(-127, 128, (1, 3, 3, 3)).astype(np.int8), [0.001, 0.002, 0.003]
    bias = np.int32([100_000, -7, 31])
    depthwise = run("DEPTHWISE_CONV_2D", image, quantized(weights, scales, axis=3), bias)
    grouped = run("CONV_2D", image, quantized(weights.swapaxes(0, 3), scales), bias)
    np.testing.assert_array_equal(depthwise, grouped)
    assert len(np.unique(depthwise)) > 50


def test_convolution_too_large_to_gather_at_once():
    rng = np.random.RandomState(0)
    image, weights = (
        np.float32(rng.randint(-9, 10, shape)) for shape in ((2, 70, 70, 8), (2, 7, 7, 8))
    )
    expected = np.einsum("nhwcij,oijc->nhwo", sliding_window_view(image, (7, 7), (1, 2)), weights)
    np.testing.assert_array_equal(run("CONV_2D", image, weights, padding="VALID"), expected)


def test_sums_beyond_float32_stay_exact():
    left = np.full((1, 2001), 127, np.int8)
    result = run("BATCH_MATMUL", left, left.T, output=TensorSpec("int32"))
    assert result.tolist() == [[127 * 127 * 2001]]


def test_per_channel_matmul_warns_where_litert_gives_zeros():
    operands = int8s(1, 3), int8s(3, 2, scale=[1, 2], axis=1)
    assert find_kernel("BATCH_MATMUL")(*operands, arithmetic="tflm").tolist() == [[3, 6]]
    with pytest.warns(UserWarning, match="only zeros"):
        assert find_kernel("BATCH_MATMUL")(*operands, arithmetic="litert").tolist() == [[0, 0]]


def test_float16_weights_and_bias_are_widened():
    result = run(
        "FULLY_CONNECTED", np.float32([[1, 4097]]), np.float16([[0.5, 1]]), np.float16([2])
    )
    assert (result.dtype, result.tolist()) == (np.float32, [[4099.5]])


@pytest.mark.parametrize("real", [0.5, 0.25, 0.99, 0.0123, 3e-7, 1e-12])
def test_folded_rounding_equals_the_stage(real):
    stage = Requantization.to(quantized(np.int16(0), zero_points=-3), [real, real / 3], "RELU")
    ties = np.rint((np.arange(-20, 300) + 0.5)[:, None] / stage.real).clip(-(2**30), 2**30)
    sums = np.concatenate([ties - 1, ties, ties + 1])
    bias, result = np.int64([0, -1]), np.empty(sums.shape, np.int16)
    shortcut = FoldedRounding.of(stage, bias, 2**30 + 1, len(sums))
    shortcut.apply(sums, np.empty(sums.shape, np.int64), result)
    np.testing.assert_array_equal(result, stage(sums + bias))


def test_folded_rounding_declines_sums_that_wrap():
    stage = Requantization.to(int8s(), 0.5, "RELU")
    assert FoldedRounding.of(stage, np.int64([2**31 - 1]), 1, 1) is None


@pytest.mark.parametrize(
    ("op", "inputs", "expected"),
    [
        ("CONV_2D", [ones(0, 3, 3, 2), ones(4, 2, 2, 2)], ones(0, 3, 3, 4)),
        ("DEPTHWISE_CONV_2D", [int8s(1, 0, 3, 2), int8s(1, 2, 2, 2)], ones(1, 0, 3, 2)),
        ("FULLY_CONNECTED", [ones(0, 3), int8s(4, 3)], ones(0, 4)),
        ("FULLY_CONNECTED", [ones(2, 0), ones(3, 0), ones(3)], ones(2, 3)),
        ("FULLY_CONNECTED", [int8s(2, 3), int8s(0, 3)], ones(2, 0)),
        ("FULLY_CONNECTED", [ones(), ones(2, 1)], ones(1, 2)),
        ("BATCH_MATMUL", [ones(0, 2, 3), ones(0, 3, 4)], ones(0, 2, 4)),
        ("BATCH_MATMUL", [ones(2, 2, 0), ones(2, 0, 4)], ones(2, 2, 4) * 0),
    ],
)
def test_empty_and_scalar_operands(op, inputs, expected):
    np.testing.assert_array_equal(run(op, *inputs), expected)


IMAGE = ones(1, 3, 3, 4)
REFUSALS = [
    ("CONV_2D", [IMAGE, ones(2, 1, 1, 3)], {}, "equal groups"),
    ("CONV_2D", [IMAGE, ones(3, 1, 1, 2)], {}, "equal groups"),
    ("CONV_2D", [IMAGE, ones(2, 1, 4)], {}, "rank 4"),
    ("CONV_2D", [IMAGE, ones(2, 0, 1, 4)], {}, "is empty"),
    ("CONV_2D", [IMAGE, ones(2, 1, 1, 4), ones(3)], {}, "each of 2 channels"),
    ("CONV_2D", [IMAGE, ones(2, 1, 1, 4)], {"stride_w": 0}, "stride"),
    ("CONV_2D", [IMAGE, ones(2, 1, 1, 4)], {"fused_activation_function": "TANH"}, "TANH"),
    ("CONV_2D", [IMAGE, np.ones((2, 1, 1, 4), np.int8)], {}, "no scale"),
    ("CONV_2D", [IMAGE, int8s(4, 1, 1, 4, scale=[1, 2, 3, 4], axis=3)], {}, "on axis 0"),
    ("CONV_2D", [int8s(1, 3, 3, 4), ones(2, 1, 1, 4)], {}, "must be int8"),
    ("DEPTHWISE_CONV_2D", [IMAGE, ones(1, 2, 2, 6)], {}, "a multiple of 4"),
    ("CONV_3D", [int8s(1, 1, 1, 1, 1), int8s(1, 1, 1, 1, 1)], {}, "must be float32"),
    ("TRANSPOSE_CONV", [np.int32([1, 3, 3]), ones(2, 1, 1, 4), IMAGE], {}, "4 sizes"),
    ("TRANSPOSE_CONV", [np.int32([1, 3, 3, 5]), ones(2, 1, 1, 4), IMAGE], {}, "2 channels"),
    ("TRANSPOSE_CONV", [np.int32([1, -3, 3, 2]), ones(2, 1, 1, 4), IMAGE], {}, "negative"),
    ("TRANSPOSE_CONV", [np.int32([1, 3, 3, 2]), ones(2, 1, 1, 3), IMAGE], {}, "the channels of"),
    ("FULLY_CONNECTED", [ones(5), ones(2, 4)], {}, "rows of 4"),
    ("FULLY_CONNECTED", [ones(8), ones(2, 4)], {"keep_num_dims": True}, "an axis of 4"),
    ("FULLY_CONNECTED", [ones(4), ones(2, 4)], {"weights_format": "SHUFFLED4x16INT8"}, "SHUFFLED"),
    ("FULLY_CONNECTED", [int8s(4), int8s(2, 4), ones(2)], {}, "must be int32"),
    ("FULLY_CONNECTED", [int8s(4), int8s(1, 4, scale=[[1, 2]], block_size=2)], {}, "blockwise"),
    ("BATCH_MATMUL", [ones(3), ones(3, 2)], {}, "rank 2 or more"),
    ("BATCH_MATMUL", [ones(2, 3), ones(3, 2)], {"adj_y": True}, "no axis to sum over"),
    ("BATCH_MATMUL", [ones(2, 1, 1), ones(3, 1, 1)], {}, "do not broadcast"),
    ("DENSIFY", [TensorSpec("float32", (2,))], {}, "must be a constant"),
    ("QuantizationSymmetric", [ones(1, 2, 3)], {}, "rank"),
    ("QuantizationSymmetric", [np.ones(3)], {}, "float32 or float16"),
]


@pytest.mark.parametrize(("op", "inputs", "options", "cause"), REFUSALS)
def test_refusals(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        run(op, *inputs, output=TensorSpec("float32") if "TRANSPOSE" in op else None, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_quantization_symmetric_with_no_model(dtype):
    values, scales = QuantizationSymmetric()(dtype([[254, -3, 1, 5], [0, 0, 0, 0]]))
    assert (values.dtype, values.tolist()) == (np.int8, [[127, -2, 1, 3], [0, 0, 0, 0]])
    assert (scales.dtype, scales.tolist()) == (dtype, [2, 1])


def test_quantization_symmetric_passes_a_nan_on_in_its_row_alone():
    values, scales = QuantizationSymmetric()(np.float32([[np.nan, 1], [127, 1]]))
    assert values.tolist() == [[0, 0], [127, 1]]
    np.testing.assert_array_equal(scales, [np.nan, 1])
