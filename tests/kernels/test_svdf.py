"""SVDF."""

import warnings

import numpy as np
import pytest

import motelite
from tests.golden.cases._recurrent import floats, state
from tests.kernels.recurrent_ops import rng, run, with_fields
from tests.support.builder import Op, Tensor, constant


def svdf(rank=2):
    inputs = [Tensor("float32", (1, 3)), floats(rng(), 4, 3), floats(rng(), 4, 5), None]
    return Op(
        "SVDF", [*inputs, state("float32", 1, 20)], [Tensor("float32", (1, 2))], {"rank": rank}
    )


REFUSED = [
    (svdf(rank=0), "rank 0 does not divide"),
    (svdf(rank=3), "rank 3 does not divide"),
    (with_fields(svdf(), 4, shape=(1, 16)), "must hold 1 x 20 values"),
]


@pytest.mark.parametrize(("op", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_refusal_names_the_cause(op, cause):
    with pytest.raises(motelite.MoteliteError, match=cause):
        run(op)


def identity_svdf(state_zero_point, activation):
    """With scales and weights of 1, one filter and a memory of 1, the output is the input."""
    weights = [constant(np.int8([[1]]), 1.0) for _ in range(2)]
    memory = Tensor("int8", (1, 1), 1.0, state_zero_point, is_variable=True)
    inputs = [Tensor("int8", (1, 1), 1.0), *weights, constant(np.int32([0]), 1.0), memory]
    options = {"rank": 1, "fused_activation_function": activation}
    return Op("SVDF", inputs, [Tensor("int8", (1, 1), 1.0)], options)


@pytest.mark.parametrize(
    ("op", "x", "true", "copied", "warning"),
    [
        (identity_svdf(50, "NONE"), 100, 127 - 50, -128, "may wrap"),
        (identity_svdf(0, "RELU"), -9, 0, -9, "do not apply RELU"),
    ],
)
def test_int8_saturates_and_activates_unless_a_runtime_is_named(op, x, true, copied, warning):
    with warnings.catch_warnings(action="error"):
        assert run(op, [np.int8([[x]])]) == true
    with pytest.warns(UserWarning, match=warning):
        assert run(op, [np.int8([[x]])], arithmetic="tflm") == copied
