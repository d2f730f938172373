"""Runs a model with a pass and without, which must give the same bytes."""

import numpy as np

import motelite
from motelite.interpreter.network import fresh, plan_of, run_arrays
from motelite.kernels import native
from tests.support.data import random_array

BACKENDS = ["numpy", "native"] if native.is_available() else ["numpy"]


def tasks_with(passes, model, arithmetic="litert", backends=BACKENDS):
    """The tasks that `passes` leave, having checked them against no passes."""
    plain = fresh(motelite.load(model, arithmetic, backend="numpy"), passes=())
    rng = np.random.RandomState(0)
    feeds = [[random_array(rng, each.type, each.shape) for each in plain.inputs] for _ in "12"]
    expected = [run_arrays(plain, feed) for feed in feeds]
    for backend in backends:
        rewritten = fresh(plain, passes=passes, backend=backend)
        for feed, outputs in zip(feeds, expected, strict=True):
            for actual, wanted in zip(run_arrays(rewritten, feed), outputs, strict=True):
                np.testing.assert_array_equal(actual, wanted, strict=True)
    return [task for task in plan_of(rewritten).tasks if not task.is_idle]


def ops_covered(tasks):
    return ["+".join(step.op.name for step in task.steps) for task in tasks]
