"""Forms in which a named runtime's own rule is followed."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import (
    call,
)


def test_tflm_never_reads_the_shape_input_of_a_transpose_conv():
    image, weights = np.float32([1, 2]).reshape(1, 1, 2, 1), np.ones((1, 1, 2, 1), np.float32)
    inputs = np.int32([1, 1, 1, 9]), weights, image
    options = {"stride_h": 1, "stride_w": 2, "outputs": [TensorSpec("float32", (1, 1, 4, 1))]}
    result = call("TRANSPOSE_CONV", *inputs, arithmetic="tflm", **options)
    assert result.ravel().tolist() == [1, 1, 2, 2]
    with pytest.raises(OpError, match="1 channels"):
        call("TRANSPOSE_CONV", *inputs, **options)


def test_one_scale_for_all_channels_comes_with_a_warning():
    weights = TensorSpec.of(np.int8([2, 2]), Quantization([0.5, 4]))
    with pytest.warns(UserWarning, match="first one's scale"):
        result = call("DEQUANTIZE", weights, outputs=[TensorSpec("float32")], arithmetic="tflm")
    assert result.tolist() == [1, 1]


def test_an_ignored_output_scale_comes_with_a_warning():
    logits = TensorSpec.of(np.uint8([7, 7]), Quantization(0.5))
    with pytest.warns(UserWarning, match="must have scale 1/256"):
        assert call("SOFTMAX", logits, beta=1.0).tolist() == [128, 128]
