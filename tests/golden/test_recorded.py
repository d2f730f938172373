"""Every case, under each of its arithmetics and both backends, against the recordings."""

import pytest

from tests.golden import recording
from tests.golden.answers import failure
from tests.golden.case import BACKENDS

RUNS = [
    (*ids, each) for ids in recording.recorded_ids() for each in recording.recorded_runtimes(*ids)
]


@pytest.mark.parametrize("module", recording.selected_modules())
def test_is_up_to_date(module):
    assert recording.current_cases(module)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("module", "case_id", "arithmetic"), RUNS)
def test_case(module, case_id, arithmetic, backend):
    if backend == "native":
        pytest.importorskip("llvmlite")
    case = recording.current_cases(module)[case_id]
    if problem := failure(case, arithmetic, backend, recording.recorded_answers(module, case_id)):
        pytest.fail(problem, pytrace=False)
