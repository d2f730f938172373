"""Bad data in machine code ends in NumPy's own error, and the next run is none the worse."""

import numpy as np
import pytest

import motelite
from tests.support.builder import Tensor, one_op


def native(name, operands, result):
    net = motelite.load(one_op(name, operands, [Tensor(result)]), backend="native")
    assert all(task.routine for task in net.plan.tasks)
    return net


@pytest.mark.parametrize("index", [-1, 3, 2**32, -(2**63)])
def test_an_index_outside_its_axis(index):
    net = native("GATHER", [Tensor("int16", (3,)), Tensor("int64", (2,))], "int16")
    table = np.int16([7, 8, 9])
    with pytest.raises(motelite.OpError, match=f"GATHER.*index {index} is outside .* length 3"):
        net.run(table, np.int64([0, index]))
    assert net.run(table, np.int64([2, 0])).tolist() == [9, 7]


def test_divisors_that_would_trap():
    net = native("FLOOR_DIV", [Tensor("int32", (2,)), Tensor("int32", (2,))], "int32")
    with pytest.raises(motelite.OpError, match=r"FLOOR_DIV.*divides by zero"):
        net.run(np.int32([1, 1]), np.int32([1, 0]))
    assert net.run(np.int32([-(2**31), -7]), np.int32([-1, 2])).tolist() == [-(2**31), -4]


def test_an_angle_beyond_the_vector_code_still_has_its_sine():
    angles = np.float32([0.5, 1e30])
    result = native("SIN", [Tensor("float32", (2,))], "float32").run(angles)
    np.testing.assert_allclose(result, np.sin(angles.astype(np.float64)), rtol=1e-6)
