"""BATCH_MATMUL."""

import numpy as np
import pytest

from motelite.kernels.registry import find_kernel
from tests.kernels.direct import INTEGERS, floats, int8s, refusals, silently

test_refusal_names_the_cause = refusals(
    ("BATCH_MATMUL", [floats(3), floats(3, 2)], {}, "rank 2 or more"),
    ("BATCH_MATMUL", [floats(2, 3), floats(3, 2)], {"adj_y": True}, "no axis to sum over"),
    ("BATCH_MATMUL", [floats(2, 1, 1), floats(3, 1, 1)], {}, "do not broadcast"),
)


def test_sums_beyond_float32_stay_exact():
    left = np.full((1, 2001), 127, np.int8)
    result = silently("BATCH_MATMUL", left, left.T, outputs=INTEGERS)
    assert result.tolist() == [[127 * 127 * 2001]]


def test_per_channel_matmul_warns_where_litert_gives_zeros():
    operands = int8s(1, 3), int8s(3, 2, scale=[1, 2], axis=1)
    assert find_kernel("BATCH_MATMUL")(*operands, arithmetic="tflm").tolist() == [[3, 6]]
    with pytest.warns(UserWarning, match="only zeros"):
        assert find_kernel("BATCH_MATMUL")(*operands, arithmetic="litert").tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ([floats(0, 2, 3), floats(0, 3, 4)], floats(0, 2, 4)),
        ([floats(2, 2, 0), floats(2, 0, 4)], floats(2, 2, 4) * 0),
    ],
)
def test_empty_and_scalar_operands(inputs, expected):
    np.testing.assert_array_equal(silently("BATCH_MATMUL", *inputs), expected)
