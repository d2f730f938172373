"""The golden machinery notices what it is there to notice."""

from dataclasses import replace

import numpy as np
import pytest

from tests.golden import recording
from tests.golden.answers import array_difference, ask_runtimes, failure, flaw, right_answer
from tests.golden.case import Case
from tests.support import oracles
from tests.support.builder import Graph, Op, Tensor, build, one_op

needs_runtimes = pytest.mark.skipif(not oracles.installed(), reason="needs LiteRT and TFLM")


def negation(name="NEG", **fields):
    model = one_op(name, [Tensor("float32", (2,))], [Tensor("float32", (2,))])
    return Case("negation", model, [[np.float32([1, -2])]], **fields)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (np.int64([0, 2**62 + 1]), np.int64([0, 2**62]), "1 of 2 values differ, first at [1]"),
        (np.array(1, np.int8), np.array(2, np.int8), "got 1, expected 2"),
        (np.int8([1]), np.int16([1]), "got int8(1,), expected int16(1,)"),
        (np.int8([1]), np.int8([[1]]), "got int8(1,), expected int8(1, 1)"),
        (np.float32([100, 0.002]), np.float32([100, 0]), "first at [1]"),
        (np.float32([np.inf, 2]), np.float32([np.inf, 1]), "first at [1]"),
        (np.float32([np.nan]), np.float32([1]), "got nan"),
        (np.float32([np.inf]), np.float32([-np.inf]), "got inf"),
    ],
)
def test_differences_are_reported(actual, expected, message):
    assert message in array_difference(actual, expected, 1e-5)


def test_float_tolerance_follows_the_largest_magnitude():
    actual, expected = np.float32([100, 0.0005, np.nan]), np.float32([100, 0, np.nan])
    assert array_difference(actual, expected, 1e-5) is None


def test_own_runtime_then_formula_then_other_runtime():
    own, other = {"from": "tflm"}, {"from": "litert"}
    with_formula = negation(expected=np.negative)
    assert right_answer(with_formula, "tflm", {"litert": other, "tflm": own}) is own
    from_formula = right_answer(with_formula, "tflm", {"litert": other})
    assert from_formula["feed 0 output 0"].tolist() == [-1, 2]
    assert right_answer(negation(), "tflm", {"litert": other}) is other


@pytest.mark.parametrize(
    "change", [{"model": negation().model}, {"feeds": [[1]]}, {"garbage": {"tflm": "?"}}]
)
def test_a_stale_recording_fails(change, monkeypatch):
    cases = dict(recording.current_cases("bundled"))
    cases["digits_int8-real"] = replace(cases["digits_int8-real"], **change)
    monkeypatch.setattr(recording, "load_cases", lambda module: cases)
    with pytest.raises(AssertionError, match="stale, for example at digits_int8-real"):
        recording.current_cases.__wrapped__("bundled")


@needs_runtimes
@pytest.mark.parametrize(
    ("case", "message"),
    [(negation("Unknown"), "no runtime runs it"), (negation(expected=np.abs), "disagrees")],
)
def test_unfit_cases_are_found(case, message):
    assert message in flaw(case, ask_runtimes(case)[0])


@pytest.mark.parametrize("case_id", ["ADD-int8-equal-any", "dense-int8-int8-int32-any"])
def test_a_warning_does_not_excuse_a_wrong_value(case_id):
    case = recording.current_cases("default_interpreter")[case_id]
    answers = recording.recorded_answers("default_interpreter", case_id)
    assert failure(case, "xnnpack", "numpy", answers) is None
    for true_result in (None, lambda *feed: case.true_result(*feed) / 2):
        assert failure(replace(case, true_result=true_result), "xnnpack", "numpy", answers)


@needs_runtimes
def test_the_worker_outlives_a_hang():
    going, ended = Tensor("bool", (1,)), Tensor("bool", (1,))
    loop = Op("WHILE", [going], [ended], {"cond_subgraph_index": 1, "body_subgraph_index": 2})
    unchanged = Graph([Op("LOGICAL_OR", [going, going], [ended])])
    endless = build(Graph([loop]), unchanged, unchanged)
    assert "SIGALRM" in oracles.run("litert", endless, [[np.array([True])]], timeout=1).refusal
    assert oracles.run("litert", endless, [[np.array([False])]]).outputs == [[False]]
