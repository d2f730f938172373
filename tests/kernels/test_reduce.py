"""MEAN, SUM and the REDUCE ops."""

import numpy as np

from tests.kernels.direct import floats, quantized, refusals, silently

PIXELS = floats(1, 3, 3, 2)
HALF = np.float32(0.5)

test_refusal_names_the_cause = refusals(
    ("MEAN", [PIXELS, [4]], {}, "axis 4 is outside"),
    ("MEAN", [PIXELS, HALF], {}, "must be int16 or int32 or int64"),
    ("SUM", [PIXELS], {}, "has 1 inputs"),
    ("SUM", [quantized(floats(3), 0.0), [0]], {}, "not a positive, finite number"),
    ("REDUCE_MAX", [quantized(floats(3)), 0], {"outputs": [quantized(0, 2.0)]}, "quantized like"),
    ("REDUCE_ANY", [floats(3), 0], {}, "must be bool"),
    ("REDUCE_PROD", [quantized([]), 0], {}, "needs a value to multiply"),
)


def test_small_integers_without_a_scale_are_not_quantized():
    assert silently("MEAN", np.int8([-100, -101]), 0) == -100
    assert silently("SUM", np.int16([300, 4]), 0) == 304


def test_a_quantized_sum_of_nothing_is_a_real_zero():
    assert silently("SUM", quantized([], zero_point=7), 0) == 7
