"""int8 CUMSUM, which only TFLM has."""

import numpy as np
import pytest

from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import call, floats, quantized, refusals, silently


@pytest.mark.parametrize("length", [3, 500])
def test_the_totals_are_true_by_default(length):
    x = quantized([100] * length, 1.0, -20)
    totals = silently("CUMSUM", x, 0, outputs=[TensorSpec("int8", (), Quantization(512.0))])
    assert totals.tolist() == np.floor(120 * np.arange(1, length + 1) / 512 + 0.5).tolist()


@pytest.mark.parametrize(
    ("x", "warning"),
    [(quantized([1], 1.0, -20), "minus the zero point"), (quantized([1] * 17, 1.0), "wrap around")],
)
def test_tflm_is_copied_with_a_warning(x, warning):
    outputs = [TensorSpec("int8", (), Quantization(2.0))]
    with pytest.warns(UserWarning, match=warning):
        call("CUMSUM", x, 0, outputs=outputs, arithmetic="tflm")


test_refusal_names_the_cause = refusals(
    ("CUMSUM", [floats(3), -2], {}, "axis -2 is outside"),
)
