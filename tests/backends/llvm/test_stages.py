"""Wherever a stage sits in a primitive, native code computes its rule or declines it."""

import copy
from dataclasses import fields, is_dataclass, replace

import pytest

from motelite.backends.llvm import host_target
from motelite.backends.llvm.routines.epilogue import has_epilogue
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.kernel import Kernel
from motelite.kernels.quantization.requantization import Requantization, Rounding
from tests.backends.llvm.cases import FAMILIES, trials
from tests.backends.llvm.guarded import problems
from tests.support.sampling import sampled


class UnknownStage(Requantization):
    """May compute anything."""


def each_stage_changed(held, change):
    """A copy for each stage, found without trusting the primitive's own list."""
    if isinstance(held, Requantization):
        yield change(held)
    elif type(held) is tuple:
        for at, part in enumerate(held):
            for new in each_stage_changed(part, change):
                yield (*held[:at], new, *held[at + 1 :])
    elif is_dataclass(held) and not isinstance(held, Lookup):  # its source is never executed
        for field in fields(held):
            for new in each_stage_changed(getattr(held, field.name), change):
                yield replace(held, **{field.name: new})


def variants(family, change):
    """From the first trial of each kind of primitive and of input that has a routine."""
    kinds = {}
    for trial in trials(family):
        if trial.params.stages() and any(trial.jobs(host_target())):
            kinds.setdefault((type(trial.params), trial.inputs[0].type), trial)
    for trial in kinds.values():
        for params in each_stage_changed(trial.params, change):
            kernel = copy.copy(trial.kernel)
            if isinstance(kernel, Kernel):
                kernel.params = params
            yield replace(trial, params=params, kernel=kernel)


def test_an_unknown_kind_of_stage_is_declined():
    def unknown(stage):
        return UnknownStage(*(getattr(stage, field.name) for field in fields(stage)))

    changed = [trial for family in FAMILIES for trial in variants(family, unknown)]
    kinds = {type(trial.params).__name__ for trial in changed}
    assert {"PReluParams", "QuantizedAdd", "IntegerLstm", "SvdfParams"} < kinds
    assert [trial.name for trial in changed if any(trial.jobs(host_target()))] == []


@pytest.mark.parametrize(["rounding"], sampled([(each,) for each in Rounding], 7))
def test_every_rule_in_every_place_equals_numpy_or_is_declined(rounding):
    def rounded(stage):
        return replace(stage, rounding=rounding)

    changed = [trial for family in FAMILIES for trial in variants(family, rounded)]
    if has_epilogue(Requantization.of(0.5, rounding)):
        assert problems(changed, host_target()) == []
    else:
        assert [trial.name for trial in changed if any(trial.jobs(host_target()))] == []
