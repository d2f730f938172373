"""SELECT and SELECT_V2, called on arrays with no model."""

import numpy as np
import pytest

from motelite.kernels.select import Select, SelectV2
from motelite.schema.errors import OpError

X, Y = [[1, 2], [3, 4]], [[5, 6], [7, 8]]


def test_a_vector_condition_meets_the_first_axis_in_select_and_the_last_in_v2():
    assert Select()([True, False], X, Y).tolist() == [[1, 2], [7, 8]]
    assert SelectV2()([True, False], X, Y).tolist() == [[1, 6], [3, 8]]


@pytest.mark.parametrize("kernel", [Select(), SelectV2()])
def test_any_byte_but_zero_selects_x(kernel):
    assert kernel(np.uint8([[0, 2], [128, 1]]), X, Y).tolist() == [[5, 2], [3, 4]]
    assert kernel(False, X, Y).tolist() == Y


def test_single_values_still_broadcast():
    assert SelectV2()([[True]], 1, [2]).tolist() == [[1]]


@pytest.mark.parametrize(
    ("kernel", "inputs", "cause"),
    [
        (Select(), (True, X, [5, 6]), "must have the shape of"),
        (Select(), ([True] * 3, X, Y), "the first axis"),
        (Select(), ([[True, False]], X, Y), "the first axis"),
        (SelectV2(), ([True] * 3, X, Y), "do not broadcast"),
        (SelectV2(), ([1.0, 0.0], X, Y), "must be bool or uint8"),
        (SelectV2(), (True, np.int8(X), np.uint8(Y)), "must have the type of"),
    ],
)
def test_select_refuses(kernel, inputs, cause):
    with pytest.raises(OpError, match=cause):
        kernel(*inputs)
