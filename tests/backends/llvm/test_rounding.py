"""Each form of each rounding rule, on sums that lie on both sides of a step, and on it.

Random layers seldom come that close.
"""

import itertools

import numpy as np
import pytest

from motelite.backends.llvm import compiler
from motelite.backends.llvm.routines.rounding import RULES
from motelite.backends.llvm.targets import TARGETS
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.window import Window
from motelite.kernels.quantization.fixed_point import quantize_multiplier
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.schema.tensor import TensorSpec
from tests.backends.llvm import emulated
from tests.backends.llvm.guarded import Host, Trial, problems

CHANNELS = 256
X = np.arange(-2, 3, dtype=np.int8).reshape(-1, 1)


def trial(rng, rule, exponents, low):
    """A channel's sums are its bias plus X. Half of the multipliers are short, which makes ties."""
    fractions = rng.uniform(0.5, 1, CHANNELS)
    fractions[::2] = rng.randint(4, 8, CHANNELS // 2) / 8
    real = np.ldexp(fractions, rng.randint(*exponents, CHANNELS))
    bias = np.rint((rng.randint(-110, 110, CHANNELS) + 0.5) / real).astype(np.int64)
    layer = Convolution(
        output=Requantization(real, *quantize_multiplier(real), rule, 7, low, 127),
        window=Window.pointwise(len(X)),
        batches=1,
        channels=1,
        weights=np.ones((CHANNELS, 1, 1, 1), np.int8),
        bias=bias,
        input_type="int8",
    )
    output = TensorSpec("int8", (len(X), CHANNELS))
    name = f"{rule.value}, exponents {exponents}, from {low}"
    return Trial(name, layer, (TensorSpec("int8", X.shape),), (output,), [X], [])


def trials():
    rng = np.random.RandomState(0)
    # With left shifts; as far as the quick forms go; and beyond.
    ranges = ((-3, 3), (-21, 1), (-23, 3))
    for rule, exponents in itertools.product(RULES, ranges):
        yield trial(rng, rule, exponents, -128)
    yield trial(rng, Rounding.DOUBLE, ranges[1], 7)


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
def test_equals_numpy_round_every_step(target):
    machine = Host if target in compiler.host_targets() else emulated.machine_for(target)
    assert problems(list(trials()), target, machine) == []


def test_the_trials_reach_quick_forms_and_general_ones():
    tiles = (job.calls[-1].code.tile for each in trials() for job in each.jobs(TARGETS[-1]))
    forms = {type(tile.epilogue.rounding).__name__ for tile in tiles}
    assert forms >= {
        "OneShift",
        "SmallFloat32",
        "DoubleRounding",
        "SingleRounding",
        "FloatRounding",
    }
