"""LOCAL_RESPONSE_NORMALIZATION, whose reference kernel sums one channel too few."""

import warnings

import numpy as np
import pytest

import motelite
from tests.support import oracles
from tests.support.builder import Tensor, one_op

X = np.float32([1, -2, 3, 4, 0.5]).reshape(1, 1, 1, 5)


def model(radius):
    tensors = [Tensor("float32", X.shape)], [Tensor("float32", X.shape)]
    options = {"radius": radius, "bias": 1.5, "alpha": 0.5, "beta": 0.75}
    return one_op("LOCAL_RESPONSE_NORMALIZATION", *tensors, options)


def formula(before, after):
    sums = [np.square(X[..., max(c - before, 0) : c + after + 1]).sum() for c in range(5)]
    return X / (1.5 + 0.5 * np.array(sums)) ** 0.75


@pytest.mark.parametrize("backend", ["numpy", "auto"])
@pytest.mark.parametrize("arithmetic", ["default", "xnnpack"])
@pytest.mark.parametrize("radius", [0, 1, 4, 9])
def test_the_window_is_symmetric(radius, arithmetic, backend):
    with warnings.catch_warnings(action="error"):
        result = motelite.load(model(radius), arithmetic, backend=backend).run(X)
    np.testing.assert_allclose(result, formula(radius, radius), rtol=1e-5)


def test_litert_leaves_out_the_last_channel_with_a_warning():
    with pytest.warns(UserWarning, match="leaves channel c . radius out"):
        result = motelite.load(model(1), "litert", backend="numpy").run(X)
    np.testing.assert_allclose(result, formula(1, 0), rtol=1e-5)


@pytest.mark.skipif(not oracles.installed(), reason="needs the runtimes")
def test_the_default_interpreter_follows_the_formula():
    ((result,),) = oracles.run("xnnpack", model(1), [[X]]).outputs
    np.testing.assert_allclose(result, formula(1, 1), rtol=1e-5)
