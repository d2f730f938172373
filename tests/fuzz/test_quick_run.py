import pytest

from motelite.backends import llvm
from tests.fuzz.supervisor import fuzz


@pytest.mark.parametrize("cases", [200, pytest.param(2000, marks=pytest.mark.slow)])
def test_a_short_run_finds_no_fault_and_gets_past_the_reader(tmp_path, cases):
    results = fuzz(cases, seed=0, seconds=120, folder=tmp_path)
    assert not results.faults
    edited = {how: n for (kind, how), n in results.outcomes.items() if kind == "edited parts"}
    assert edited["refused by the reader"] < sum(edited.values()) / 4
    assert edited["refused at configure"] and edited["ran in NumPy"]
    assert results.outcomes["logs", "read"] and results.outcomes["inputs", "read"]
    assert ("ran in NumPy and natively" in edited) == (not llvm.why_unavailable())
