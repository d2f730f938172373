"""SLICE, STRIDED_SLICE and DYNAMIC_UPDATE_SLICE."""

import numpy as np
import pytest

import motelite
from motelite.schema.errors import OpError
from tests.kernels.direct import (
    MATRIX,
    call,
)
from tests.support.builder import Tensor, constant, one_op


def test_a_single_index_is_read_whatever_its_stride():
    assert call("STRIDED_SLICE", MATRIX, [1], [0], [-1], shrink_axis_mask=1).tolist() == [3, 4, 5]


def test_a_start_that_comes_from_data_is_checked_on_every_run():
    inputs = [Tensor("float32", (2, 3)), Tensor("int32", (2,)), constant([1, 2])]
    net = motelite.load(one_op("SLICE", inputs, [Tensor("float32", (1, 2))]), backend="numpy")
    for begin in ([0, 2], [-1, 0], [2, 0]):
        with pytest.raises(OpError, match="outside an axis"):
            net.run(MATRIX, np.int32(begin))
    assert net.run(MATRIX, np.int32([1, 1])).tolist() == [[4, 5]]


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("SLICE", (MATRIX, [0, 2], [1, 2]), {}, "outside an axis of length 3"),
        ("STRIDED_SLICE", (MATRIX, [0], [1], [0]), {}, "must not hold 0"),
        ("STRIDED_SLICE", (MATRIX, [2], [3], [1]), {"shrink_axis_mask": 1}, "outside an axis"),
        ("STRIDED_SLICE", (MATRIX, *[[1, 1]] * 3), {"ellipsis_mask": 3}, "more than one ellipsis"),
        ("DYNAMIC_UPDATE_SLICE", (MATRIX, MATRIX.T, [0, 0]), {}, "does not fit inside"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)
