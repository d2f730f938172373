"""The recordings are still what the real runtimes answer."""

import pytest

from tests.golden import recording
from tests.golden.answers import ask_runtimes, difference
from tests.golden.case import ARITHMETICS
from tests.support import oracles
from tests.support.sampling import sampled

pytestmark = pytest.mark.skipif(not oracles.installed(), reason="needs LiteRT and TFLM")


@pytest.mark.parametrize(("module", "case_id"), sampled(recording.recorded_ids(), one_in=25))
def test_case(module, case_id):
    case = recording.current_cases(module)[case_id]
    if case.runtimes != ARITHMETICS and not oracles.has_avx2():
        pytest.skip("the default interpreter gives other integers without AVX2")
    recorded = recording.recorded_answers(module, case_id)
    live, refusals = ask_runtimes(case)
    assert live.keys() == recorded.keys(), refusals
    for runtime, answer in live.items():
        assert difference(answer, recorded[runtime], case.tolerance) is None, runtime
