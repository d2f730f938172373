"""PRELU."""

import numpy as np

from motelite.kernels import PRelu
from tests.kernels.direct import INT8_PAIR, quantized, refusals

test_refusal_names_the_cause = refusals(
    ("PRELU", [INT8_PAIR, quantized([1], type="int16")], {}, "must be int8"),
    ("PRELU", [INT8_PAIR, quantized([[1], [2]], scale=[1, 2])], {}, "last axis"),
    ("PRELU", [INT8_PAIR, quantized([1, 2], [1, 2], [0, 1])], {}, "one zero point"),
    arithmetic="litert",
)


def test_prelu_needs_no_model():
    x = quantized([[-100, -100], [7, -9]], 0.25, type="int16")
    alpha = quantized([64, 64], [1 / 128, 1 / 256], type="int16")
    assert PRelu()(x, alpha).tolist() == [[-50, -25], [7, -2]]
    assert PRelu()(np.float32([-2, 3]), np.float32(0.5)).tolist() == [-1, 3]
