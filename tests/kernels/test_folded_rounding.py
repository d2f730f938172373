"""The folded rounding gives exactly what its output stage does."""

import numpy as np
import pytest

from motelite.kernels.quantization.folded_rounding import FoldedRounding
from motelite.kernels.quantization.requantization import Requantization
from tests.kernels.direct import int8s, quantized


@pytest.mark.parametrize("real", [0.5, 0.25, 0.99, 0.0123, 3e-7, 1e-12])
def test_folded_rounding_equals_the_stage(real):
    stage = Requantization.to(quantized(0, 1.0, -3, "int16"), [real, real / 3], "RELU")
    ties = np.rint((np.arange(-20, 300) + 0.5)[:, None] / stage.real).clip(-(2**30), 2**30)
    sums = np.concatenate([ties - 1, ties, ties + 1])
    bias, result = np.int64([0, -1]), np.empty(sums.shape, np.int16)
    folded = FoldedRounding.of(stage, bias, 2**30 + 1, len(sums))
    folded.apply(sums, np.empty(sums.shape, np.int64), result)
    np.testing.assert_array_equal(result, stage(sums + bias))


def test_folded_rounding_is_not_used_for_sums_that_wrap():
    stage = Requantization.to(int8s(), 0.5, "RELU")
    assert FoldedRounding.of(stage, np.int64([2**31 - 1]), 1, 1) is None
