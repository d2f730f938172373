"""TRANSPOSE_CONV."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import STRIDES, call, declared, floats, refusals

PIXELS = floats(1, 3, 3, 4)
TO_FLOATS = STRIDES | {"outputs": declared("float32")}

test_refusal_names_the_cause = refusals(
    ("TRANSPOSE_CONV", [np.int32([1, 3, 3]), floats(2, 1, 1, 4), PIXELS], TO_FLOATS, "4 sizes"),
    (
        "TRANSPOSE_CONV",
        [np.int32([1, 3, 3, 5]), floats(2, 1, 1, 4), PIXELS],
        TO_FLOATS,
        "2 channels",
    ),
    (
        "TRANSPOSE_CONV",
        [np.int32([1, -3, 3, 2]), floats(2, 1, 1, 4), PIXELS],
        TO_FLOATS,
        "negative",
    ),
    (
        "TRANSPOSE_CONV",
        [np.int32([1, 3, 3, 2]), floats(2, 1, 1, 3), PIXELS],
        TO_FLOATS,
        "the channels of",
    ),
)


def test_tflm_never_reads_the_shape_input_of_a_transpose_conv():
    image, weights = np.float32([1, 2]).reshape(1, 1, 2, 1), np.ones((1, 1, 2, 1), np.float32)
    inputs = np.int32([1, 1, 1, 9]), weights, image
    options = {"stride_h": 1, "stride_w": 2, "outputs": [TensorSpec("float32", (1, 1, 4, 1))]}
    result = call("TRANSPOSE_CONV", *inputs, arithmetic="tflm", **options)
    assert result.ravel().tolist() == [1, 1, 2, 2]
    with pytest.raises(OpError, match="1 channels"):
        call("TRANSPOSE_CONV", *inputs, **options)
