"""LOG_SOFTMAX and SOFTMAX."""

import numpy as np
import pytest

from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import call, floats, quantized, refusals, silently

HALF = np.float32(0.5)

test_refusal_names_the_cause = refusals(
    ("SOFTMAX", [HALF], {}, "must have an axis"),
    ("SOFTMAX", [floats(3)], {"beta": np.nan}, "must be finite"),
    ("SOFTMAX", [quantized(floats(3))], {"beta": -1.0}, "must not be negative"),
    ("SOFTMAX", [quantized(floats(3))], {}, "must have scale 1/256 and zero point -128"),
    ("LOG_SOFTMAX", [quantized(floats(3))], {}, "must have scale 1/16 and zero point 127"),
)


def test_a_long_softmax_row_keeps_its_small_probabilities():
    logits = np.zeros(1000)
    logits[0] = 8
    result = silently(
        "SOFTMAX", quantized(logits, 0.25), outputs=[quantized(0, 2**-8, -128)], beta=1.0
    )
    exact = np.exp(logits / 4) / np.exp(logits / 4).sum()
    assert (result == np.rint(exact * 256) - 128).all()


def test_an_ignored_output_scale_comes_with_a_warning():
    logits = TensorSpec.of(np.uint8([7, 7]), Quantization(0.5))
    with pytest.warns(UserWarning, match="must have scale 1/256"):
        assert call("SOFTMAX", logits, beta=1.0).tolist() == [128, 128]
