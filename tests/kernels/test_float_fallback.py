"""Where the reference kernels ignore a scale, the default arithmetic gives the true result."""

import numpy as np
import pytest

from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import call, quantized, silently

REAL = np.array([[1.0, 3.0]])
WINDOW = {"filter_height": 1, "filter_width": 2, "stride_h": 1, "stride_w": 1, "padding": "VALID"}
BYTES = quantized(REAL * 2 + 3, 0.5, 3)
IMAGE = quantized(REAL.reshape(1, 1, 2, 1) * 2 + 3, 0.5, 3)
UNSIGNED = quantized(REAL * 2, 0.5, type="uint8")


@pytest.mark.parametrize(
    ("op", "inputs", "options", "true"),
    [
        ("MAXIMUM", [BYTES, quantized([[8, 8]], 0.25)], {}, [2, 3]),
        ("MAX_POOL_2D", [IMAGE], WINDOW, [3]),
        ("AVERAGE_POOL_2D", [IMAGE], WINDOW, [2]),
        ("L2_NORMALIZATION", [BYTES], {}, REAL / np.sqrt(10)),
        ("SOFTMAX", [UNSIGNED], {"beta": 1.0}, np.exp(REAL) / np.exp(REAL).sum()),
    ],
)
def test_the_outputs_own_scale_is_heeded(op, inputs, options, true):
    outputs = [TensorSpec(inputs[0].type, (), Quantization(1 / 32, 5))]
    expected = (np.rint(np.ravel(true) * 32) + 5).tolist()
    assert silently(op, *inputs, outputs=outputs, **options).ravel().tolist() == expected
    with pytest.warns(UserWarning, match="ignore"):
        assert call(op, *inputs, outputs=outputs, **options).ravel().tolist() != expected
