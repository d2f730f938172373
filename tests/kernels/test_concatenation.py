"""CONCATENATION, PACK, UNPACK and the SPLIT ops."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import (
    MATRIX,
    call,
    quantized,
    silently,
)


def test_concatenation_applies_a_fused_activation():
    relu6 = {"fused_activation_function": "RELU6"}
    floats = np.float32([-1, 2]), np.float32([9])
    assert call("CONCATENATION", *floats, **relu6).tolist() == [0, 2, 6]
    parts = quantized([-20, 0], 0.5, -3), quantized([100], 0.5, -3)
    assert call("CONCATENATION", *parts, **relu6).tolist() == [-3, 0, 9]


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("CONCATENATION", (MATRIX, MATRIX.T), {}, "may differ only along axis 0"),
        ("CONCATENATION", (quantized([1], 0.5), quantized([1], 0.25)), {}, "the output's scale"),
        ("PACK", (MATRIX, MATRIX.T), {"values_count": 2}, "must have the shape of"),
        ("UNPACK", (MATRIX,), {"num": 1}, "must have length 1"),
        (
            "SPLIT",
            (1, MATRIX),
            {"num_splits": 2, "outputs": [TensorSpec("float32")] * 2},
            "2 equal parts",
        ),
        ("SPLIT", (1, MATRIX), {}, "at least one"),
        (
            "SPLIT_V",
            (MATRIX, [4, -1], 1),
            {"num_splits": 2, "outputs": [TensorSpec("float32")] * 2},
            "not divide",
        ),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_uint8_is_requantized_by_default():
    halves, wholes = (TensorSpec.of(np.uint8([8]), Quantization(scale)) for scale in (0.5, 1))
    assert silently("CONCATENATION", halves, wholes).tolist() == [8, 16]
