"""RESHAPE, SQUEEZE, EXPAND_DIMS and BITCAST."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import (
    MATRIX,
    call,
)


def test_only_tflm_prefers_the_declared_shape_and_only_while_it_fits():
    def shape(declared, arithmetic):
        outputs = [TensorSpec("float32", declared)]
        return call("RESHAPE", MATRIX, np.int32([3, -1]), outputs=outputs, arithmetic=arithmetic)

    assert shape((1, 6), "litert").shape == (3, 2)
    assert shape((1, 6), "tflm").shape == (1, 6)
    assert shape((1, 3), "tflm").shape == (3, 2)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("RESHAPE", (MATRIX, np.int32([4, -1])), {}, r"cannot take the shape \[4, -1\]"),
        ("RESHAPE", (MATRIX, np.int32([-1, -1])), {}, "cannot take the shape"),
        ("RESHAPE", (MATRIX,), {"new_shape": (-2, -3)}, "cannot take the shape"),
        ("RESHAPE", (MATRIX,), {"new_shape": (6,), "outputs": [TensorSpec("int8")]}, "the type"),
        ("SQUEEZE", (MATRIX,), {"squeeze_dims": (1,)}, "not of length 1"),
        ("EXPAND_DIMS", (MATRIX, 3), {}, "axis 3 is outside"),
        ("BITCAST", (MATRIX,), {"outputs": [TensorSpec("int64")]}, "last axis of length 2"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)
