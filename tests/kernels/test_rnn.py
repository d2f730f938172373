"""The RNN ops."""

import numpy as np
import pytest

import motelite
from tests.golden.cases import recurrent_rnn_svdf
from tests.kernels.recurrent_ops import rng, run, with_fields, with_input
from tests.support.builder import Op, Tensor, constant


def rnn():
    inputs = [Tensor("float32", (2, 3)), *recurrent_rnn_svdf.rnn_layer(rng(), "int8", 2, 3, 4)]
    return Op("RNN", inputs, [Tensor("float32", (2, 4))], {})


REFUSED = [
    (with_fields(rnn(), 0, shape=(1, 2, 3)), "must have rank 2"),
    (with_fields(rnn(), 1, scale=[0.1, 0.2, 0.3], axis=1), "scaled by whole rows"),
]


@pytest.mark.parametrize(("op", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_refusal_names_the_cause(op, cause):
    with pytest.raises(motelite.MoteliteError, match=cause):
        run(op)


def test_weights_may_have_a_scale_for_each_row():
    """A row with twice the values at half the scale is the same row."""
    op = rnn()
    values = op.inputs[1].value // 2
    whole = run(with_input(op, 1, constant(values, 0.004)))
    factors = np.int8([1, 2, 2, 1])
    by_row = run(with_input(op, 1, constant(values * factors[:, None], 0.004 / factors)))
    np.testing.assert_array_equal(by_row, whole)
