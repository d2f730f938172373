"""Control flow inside the native call. The goldens hold its values to LiteRT's."""

import numpy as np
import pytest

import motelite
from motelite.interpreter.context import ExecutionContext
from motelite.interpreter.executor import Executor
from motelite.kernels.common.budget import Budget
from tests.golden.cases import _control as models
from tests.support.builder import Tensor, one_op

ROW = np.float32([1, 2, 4])


def tripled(value):
    return [models.binary("MUL", value, models.constant([3.0]))]


@pytest.mark.parametrize(
    ("model", "inputs", "expected"),
    [
        (models.nested_loops(), [[2], ROW], ROW * 64),
        (models.nested_loops(), [[0], ROW], ROW),
        (models.branch(models.floats(3), models.doubled, tripled), [[True], ROW], ROW * 4),
        (models.branch(models.floats(3), models.doubled, tripled), [[False], ROW], ROW * 6),
        (models.composite(models.floats(3)), [ROW], ROW * 4),
    ],
    ids=["loops", "no passes", "then", "else", "composite"],
)
def test_no_subgraph_is_called_from_python(model, inputs, expected, monkeypatch):
    monkeypatch.delattr(ExecutionContext, "call")
    result = motelite.load(model, backend="native").run(*inputs)
    np.testing.assert_array_equal(result[0] if isinstance(result, tuple) else result, expected)


@pytest.mark.parametrize("limit", [{"while_iterations": 500}, {"work": 5 * 10**9}], ids=str)
def test_both_backends_refuse_in_the_same_words(limit):
    model, refusals = models.repeat(models.floats(1), models.doubled), []
    for backend in ("numpy", "native"):
        net = motelite.load(model, backend=backend, limits=motelite.Limits(**limit))
        with pytest.raises(motelite.LimitError) as refusal:
            net.run([10**6], [1])
        refusals.append(str(refusal.value).replace("op 0 (WHILE): ", ""))
        assert net.run([2], [1])[0] == 4
    assert refusals[0] == refusals[1]


def test_a_long_loop_comes_back_to_python_only_now_and_then(monkeypatch):
    settle, visits = Budget.settle, []
    monkeypatch.setattr(Budget, "settle", lambda self: visits.append(settle(self)))
    net = motelite.load(models.repeat(models.floats(1), models.doubled), backend="native")
    net.run([10_000], [0])
    assert 0 < len(visits) < 100


def test_a_subgraph_that_is_called_once_runs_once():
    net = motelite.load(models.accumulator(), backend="native")
    first, second, third = (net.run(ROW) for _ in range(3))
    np.testing.assert_array_equal([second - first, third - second], [ROW, ROW])


def test_bad_data_sends_only_that_run_to_numpy(monkeypatch):
    operands = [models.floats(2), Tensor("int32", (1,))]
    net = motelite.load(one_op("GATHER", operands, [models.floats(1)], {}), backend="native")
    with pytest.raises(motelite.OpError):
        net.run([5, 6], [2])
    monkeypatch.delattr(Executor, "execute")
    assert net.run([5, 6], [1]).tolist() == [6]
