"""PAD, PADV2, MIRROR_PAD and DILATE."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import (
    MATRIX,
    ZERO,
    call,
    quantized,
    silently,
)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("PAD", (MATRIX, [[0, 0], [-1, 0]]), {}, "none may be negative"),
        ("PAD", (quantized([1], 0.5, 200), [[1, 1]]), {}, "zero point outside its type"),
        ("PADV2", (MATRIX, [[0, 0], [1, 0]], MATRIX), {}, "must hold one value"),
        ("PADV2", (quantized([1], 0.5), [[1, 0]], quantized(1, 0.25)), {}, "the output's scale"),
        ("MIRROR_PAD", (MATRIX, [[2, 0], [0, 0]]), {}, "by at most 1"),
        ("DILATE", (MATRIX, [1, 0], ZERO), {}, "must be positive"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_tflm_pads_int16_with_the_integer_0_and_warns():
    x = TensorSpec.of(np.int16([9]), Quantization(0.5, 4))
    assert silently("PAD", x, [[1, 0]]).tolist() == [4, 9]
    with pytest.warns(UserWarning, match="not its zero point 4"):
        assert call("PAD", x, [[1, 0]], arithmetic="tflm").tolist() == [0, 9]
