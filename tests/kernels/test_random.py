"""RANDOM_UNIFORM and MULTINOMIAL."""

import numpy as np
import pytest

import motelite
from motelite.schema.errors import LimitError, OpError
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import (
    INTEGERS,
    MATRIX,
    PICKS,
    call,
)
from tests.support.builder import Tensor, constant, one_op


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("RANDOM_UNIFORM", [PICKS], {"outputs": INTEGERS}, "must be float32"),
        ("MULTINOMIAL", [MATRIX, -1], {"outputs": INTEGERS}, "negative dimension"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_a_reset_repeats_the_random_numbers():
    net = motelite.load(one_op("RANDOM_UNIFORM", [constant([8])], [Tensor("float32", (8,))], {}))
    first, second = net.run(), net.run()
    net.reset()
    assert (first != second).all()
    assert (net.run() == first).all()


def test_a_vast_result_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="tensor_bytes"):
        call("RANDOM_UNIFORM", np.int32([2**30, 2**30]), outputs=[TensorSpec("float32")])
