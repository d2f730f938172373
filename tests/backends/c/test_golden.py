"""The golden cases as C, against the runtimes' recorded answers."""

import random
import re

import pytest

from motelite import InputError, OpError
from tests.backends.c.machines import MACHINES, SANITIZED, Batch
from tests.golden import recording
from tests.golden.answers import difference, right_answer
from tests.support.sampling import sampled

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
_LIMITS = "to be a constant|that depend on data|BROADCAST_ARGS|input float16"


def problems_of(chosen, machine, folder):
    """`chosen` has (module, case id, arithmetic). Returns the wrong answers, and the refusals."""
    batch, refused, wrong = Batch(), {}, {}
    for module, id, arithmetic in chosen:
        case = recording.current_cases(module)[id]
        try:
            batch.add((module, id, arithmetic), case.model, case.feeds, arithmetic)
        except (InputError, OpError) as error:
            refused[id] = str(error)
    for (module, id, arithmetic), results in batch.run(machine, folder).items():
        case = recording.current_cases(module)[id]
        answer = right_answer(case, arithmetic, recording.recorded_answers(module, id))
        outputs = {label: array for label, array in answer.items() if "output" in label}
        actual = {
            f"feed {feed} output {n}": array
            for feed, arrays in enumerate(results)
            for n, array in enumerate(arrays if isinstance(arrays, list) else ())
        }
        if problem := difference(actual, outputs, case.tolerance):
            wrong[id, arithmetic] = problem
    return wrong, refused


def run_by_tflm(module):
    ids = recording.current_cases(module)
    return [id for id in ids if "tflm" in recording.recorded_answers(module, id)]


@pytest.mark.parametrize(["module"], sampled([(m,) for m in recording.selected_modules()], 6))
def test_what_tflm_runs_is_compiled_and_equals_it(module, tmp_path):
    chosen = [(module, id, "tflm") for id in run_by_tflm(module)]
    if not chosen:
        pytest.skip("TFLM runs none of these cases")
    wrong, refused = problems_of(chosen, SANITIZED, tmp_path)
    assert not wrong
    assert not {id: why for id, why in refused.items() if not re.search(_LIMITS, why)}


def sample_of(runtime, count, seed):
    """So many cases from each module, among those that the runtime ran."""
    for module in recording.selected_modules():
        cases = recording.current_cases(module)
        ids = [id for id in cases if runtime in recording.recorded_answers(module, id)]
        # Small enough for the board's flash, and not known to differ from the runtime.
        small = [id for id in ids if len(cases[id].model) < 10_000 and not cases[id].may_warn]
        chosen = random.Random(seed).sample(small, min(count, len(small)))
        yield from ((module, id, runtime) for id in chosen)


@pytest.mark.parametrize(["machine"], sampled([("cortex-m4",), ("clang-c++",), ("cortex-m55",)], 3))
def test_a_sample_on_other_machines(machine, tmp_path):
    chosen = list(sample_of("tflm", 4, machine))
    wrong, refused = problems_of(chosen, MACHINES[machine], tmp_path)
    assert not wrong
    assert len(refused) < len(chosen) / 10


@pytest.mark.slow
@pytest.mark.parametrize("arithmetic", ["litert", "xnnpack"])
def test_a_sample_of_other_arithmetics_is_right_or_refused(arithmetic, tmp_path):
    chosen = list(sample_of(arithmetic, 6 if arithmetic == "litert" else 100, 0))
    wrong, refused = problems_of(chosen, SANITIZED, tmp_path)
    assert not wrong
    assert len(refused) < len(chosen) / 2
