"""DEQUANTIZE."""

import numpy as np
import pytest

from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import INT8_PAIR, call, declared, refusals

test_refusal_names_the_cause = refusals(
    ("DEQUANTIZE", [INT8_PAIR], {"outputs": declared("int8", 1)}, "must be float32"),
    arithmetic="litert",
)


def test_one_scale_for_all_channels_comes_with_a_warning():
    weights = TensorSpec.of(np.int8([2, 2]), Quantization([0.5, 4]))
    with pytest.warns(UserWarning, match="first one's scale"):
        result = call("DEQUANTIZE", weights, outputs=[TensorSpec("float32")], arithmetic="tflm")
    assert result.tolist() == [1, 1]
