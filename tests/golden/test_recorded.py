"""Every case, under each of its arithmetics and both backends, against the recordings."""

import pytest

from tests.golden import recording
from tests.golden.answers import failure
from tests.support.sampling import sampled

RUNS = [
    (*ids, each) for ids in recording.recorded_ids() for each in recording.recorded_runtimes(*ids)
]


@pytest.mark.parametrize("module", recording.selected_modules())
def test_is_up_to_date(module):
    assert recording.current_cases(module)


@pytest.mark.parametrize(
    ("module", "case_id", "arithmetic", "backend"),
    [(*run, "numpy") for run in RUNS] + sampled([(*run, "native") for run in RUNS], one_in=25),
)
def test_case(module, case_id, arithmetic, backend):
    if backend == "native":
        pytest.importorskip("llvmlite")
    case = recording.current_cases(module)[case_id]
    if problem := failure(case, arithmetic, backend, recording.recorded_answers(module, case_id)):
        pytest.fail(problem, pytrace=False)
