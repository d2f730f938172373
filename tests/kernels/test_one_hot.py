"""ONE_HOT, called on arrays with no model."""

import numpy as np
import pytest

from motelite.kernels.one_hot import OneHot
from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec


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
def test_one_hot_gives_python_numbers_a_type(on, off, dtype):
    np.testing.assert_array_equal(OneHot()(1, 2, on, off), np.array([0, 1], dtype), strict=True)


def test_one_hot_gives_python_numbers_the_type_of_a_declared_output():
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
