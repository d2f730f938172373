"""The table of known bugs warns under a named runtime, and the real runtime has each bug."""

import warnings

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools import check_tflm
from tests.support import oracles
from tests.support.builder import Tensor, constant, one_op


def unquantized(op, type):
    return one_op(op, [Tensor(type, (2,)), Tensor(type, (2,))], [Tensor(type, (2,))], {})


FACTORS = [np.int8([8, 6]), np.int8([2, 3])]
ROW, PADDED = Tensor("float32", (3,)), Tensor("float32", (5,))
EMPTY, TOTALS = Tensor("int8", (2, 0), 0.5, 5), Tensor("int8", (2,), 0.5, 5)
# The runtimes that have the bug, the model, its inputs and the true result.
BUGS = {
    "MUL": ("litert tflm", unquantized("MUL", "int8"), FACTORS, [16, 18]),
    "DIV": ("litert tflm", unquantized("DIV", "int8"), FACTORS, [4, 2]),
    "ADD": ("tflm", unquantized("ADD", "int8"), FACTORS, [10, 9]),
    "SUM": (
        "litert tflm",
        one_op("SUM", [EMPTY, constant([1])], [TOTALS], {}),
        [np.zeros((2, 0), np.int8)],
        [5, 5],
    ),
    "MIRROR_PAD": (
        "tflm",
        one_op("MIRROR_PAD", [ROW, constant([[1, 1]])], [PADDED]),
        [np.float32([1, 2, 3])],
        [2, 1, 2, 3, 2],
    ),
}


@pytest.mark.parametrize("op", BUGS)
def test_a_named_runtime_warns_and_the_check_agrees(op):
    runtimes, model, inputs, true_result = BUGS[op]
    assert [problem.op for problem in check_tflm(model).problems] == [op]
    for runtime in runtimes.split():
        with pytest.warns(UserWarning, match="the true result"):
            network = motelite.load(model, runtime, backend="numpy")
        assert network.run(*inputs).tolist() == true_result
        if oracles.installed():
            real = oracles.run(runtime, model, [inputs])
            assert real.refusal or real.outputs[0][0].tolist() != true_result


@pytest.mark.parametrize("op", BUGS)
def test_the_default_arithmetic_is_right_and_silent(op):
    _, model, inputs, true_result = BUGS[op]
    with warnings.catch_warnings(action="error"):
        assert motelite.load(model, backend="numpy").run(*inputs).tolist() == true_result


def test_a_copied_bug_warns_once():
    x, y = Tensor("int8", (3,), 0.5, 3), Tensor("int8", (3,), 0.5, 3)
    with pytest.warns(UserWarning, match="zero point") as warned:
        network = motelite.load(one_op("CUMSUM", [x, constant(0)], [y], {}), "tflm")
    assert len(warned) == 1
    assert network.run(np.int8([3, 4, 9])).tolist() == [0, 1, 7]  # TFLM gives these.
