"""Every row of the table that accepts a primitive equals NumPy, on every target."""

from itertools import product

import numpy as np
import pytest

from motelite.backends.llvm import compiler, host_target
from motelite.backends.llvm.routines.epilogue import has_epilogue
from motelite.backends.llvm.table import routines
from motelite.backends.llvm.targets import TARGETS
from motelite.kernels.common.params import Accumulation
from motelite.kernels.quantization.requantization import Requantization, Rounding
from tests.backends.llvm import emulated
from tests.backends.llvm.cases import FAMILIES, trials
from tests.backends.llvm.guarded import Trial, lowered_steps, problems
from tests.backends.llvm.models import FORMATS, depthwise
from tests.support.builder import Graph, build
from tests.support.sampling import sampled

ARM = [target for target in TARGETS if target.architecture == "aarch64"]
BEYOND_AVX2 = [target for target in TARGETS if {"avx512f", "avxvnni"} & {*target.features}]


def each_family_on(targets, one_in):
    cases = sampled(list(product(targets, FAMILIES)), one_in)
    return pytest.mark.parametrize(
        ("target", "family"), cases, ids=lambda each: getattr(each, "name", each)
    )


def accepted(target):
    every = (trial for family in FAMILIES for trial in trials(family))
    return [(trial, job) for trial in every for job in trial.jobs(target)]


@each_family_on(TARGETS, 5)
def test_on_this_cpu(target, family):
    if target not in compiler.host_targets():
        pytest.skip(f"this CPU does not have {target.name}")
    assert problems(trials(family), target) == []


@each_family_on(ARM + BEYOND_AVX2, 40)
def test_under_an_emulator(target, family):
    assert problems(trials(family), target, emulated.machine_for(target)) == []


def test_a_depth_multiplier_beyond_any_vector_does_not_end_the_process():
    rng = np.random.RandomState(0)
    op = depthwise(rng, FORMATS[2], channels=2, multiplier=2**16 + 1, filter=(1, 1))
    op.inputs[0].shape = (1, 1, 2, 2)
    (step,) = lowered_steps(build(Graph([op])))
    assert problems([Trial.of(op.name, step, rng)], host_target()) == []


@pytest.mark.slow
def test_every_row_has_a_trial():
    tried = {job.routine for target in TARGETS for _, job in accepted(target)}
    assert tried == {routine.name for routine in routines()}


def test_the_trials_reach_every_corner_of_the_last_stage():
    rules, shifts_left, widths_beyond_32_bits = set(), False, set()
    for trial, _ in accepted(TARGETS[-1]):
        layer = trial.params
        if isinstance(layer, Accumulation) and isinstance(layer.output, Requantization):
            rules.add(layer.output.rounding)
            shifts_left |= bool(layer.output.left_shifts.any())
            if abs(layer.accumulators(trial.values)).max() > 2**31:
                widths_beyond_32_bits.add(layer.output.accumulator_bits)
    assert rules == {rule for rule in Rounding if has_epilogue(Requantization.of(0.5, rule))}
    assert shifts_left
    assert widths_beyond_32_bits == {32, 64}
