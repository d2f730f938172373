"""OneHot, Select and SelectV2, called on arrays with no model."""

import numpy as np
import pytest

from motelite.kernels.one_hot import OneHot
from motelite.kernels.select import Select, SelectV2
from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec

X, Y = [[1, 2], [3, 4]], [[5, 6], [7, 8]]


def test_one_hot_leaves_indices_out_of_range_all_off():
    assert OneHot()([2, -1, 3, 0], 3, 1, 0).tolist() == [[0, 0, 1], [0, 0, 0], [0, 0, 0], [1, 0, 0]]


def test_one_hot_puts_the_new_axis_where_asked():
    assert OneHot(axis=0)([2, 0], 3, 7, -1).tolist() == [[-1, 7], [-1, -1], [7, -1]]
    assert OneHot()([1, 2], 0, 1, 0).shape == (2, 0)


@pytest.mark.parametrize(
    ("on", "off", "dtype"),
    [
        (1, 0, "int32"),
        (1.0, 0, "float32"),
        (1, 0.0, "float32"),
        (True, False, "bool"),
        (np.int8(1), 0, "int8"),
        (1, np.int64(0), "int64"),
        (TensorSpec.of(np.int16(1), Quantization(0.5)), 0, "int16"),
    ],
)
def test_one_hot_gives_plain_numbers_a_type(on, off, dtype):
    np.testing.assert_array_equal(OneHot()(1, 2, on, off), np.array([0, 1], dtype), strict=True)


def test_one_hot_gives_plain_numbers_the_type_of_a_declared_output():
    result = OneHot()(0, 2, 255, 3, outputs=[TensorSpec("uint8")])
    np.testing.assert_array_equal(result, np.uint8([255, 3]), strict=True)


@pytest.mark.parametrize(
    ("axis", "inputs", "cause"),
    [
        (-1, ([0], -1, 1, 0), "depth -1 must not be negative"),
        (-1, ([0], [2, 2], 1, 0), "must hold one value"),
        (-1, ([0], 2, [1, 1], 0), "must hold one value"),
        (-1, ([0], 2, np.int8(1), np.int16(0)), "must have the type of"),
        (-1, ([0], 2, np.int8(1), 300), "300 is not a value of type int8"),
        (-1, ([0], 2, np.int8(1), 0.5), "0.5 is not a value of type int8"),
        (-1, ([0.5], 2, 1, 0), "must be int32 or int64"),
        (-1, ([0], 2), "has 2 inputs, but takes 4"),
        (-2, ([0], 2, 1, 0), "axis -2 is outside -1 to 1"),
        (2, ([0], 2, 1, 0), "axis 2 is outside -1 to 1"),
    ],
)
def test_one_hot_refuses(axis, inputs, cause):
    with pytest.raises(OpError, match=cause):
        OneHot(axis)(*inputs)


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
