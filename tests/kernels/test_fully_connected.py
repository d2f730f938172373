"""FULLY_CONNECTED."""

import numpy as np
import pytest

from tests.kernels.direct import floats, int8s, refusals, silently

test_refusal_names_the_cause = refusals(
    ("FULLY_CONNECTED", [floats(5), floats(2, 4)], {}, "rows of 4"),
    ("FULLY_CONNECTED", [floats(8), floats(2, 4)], {"keep_num_dims": True}, "an axis of 4"),
    (
        "FULLY_CONNECTED",
        [floats(4), floats(2, 4)],
        {"weights_format": "SHUFFLED4x16INT8"},
        "SHUFFLED",
    ),
    ("FULLY_CONNECTED", [int8s(4), int8s(2, 4), floats(2)], {}, "must be int32"),
    ("FULLY_CONNECTED", [int8s(4), int8s(1, 4, scale=[[1, 2]], block_size=2)], {}, "blockwise"),
)


def test_float16_weights_and_bias_are_widened():
    result = silently(
        "FULLY_CONNECTED", np.float32([[1, 4097]]), np.float16([[0.5, 1]]), np.float16([2])
    )
    assert (result.dtype, result.tolist()) == (np.float32, [[4099.5]])


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ([floats(0, 3), int8s(4, 3)], floats(0, 4)),
        ([floats(2, 0), floats(3, 0), floats(3)], floats(2, 3)),
        ([int8s(2, 3), int8s(0, 3)], floats(2, 0)),
        ([floats(), floats(2, 1)], floats(1, 2)),
    ],
)
def test_empty_and_scalar_operands(inputs, expected):
    np.testing.assert_array_equal(silently("FULLY_CONNECTED", *inputs), expected)
