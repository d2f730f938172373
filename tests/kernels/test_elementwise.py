"""The ops of elementwise.py."""

import numpy as np

from tests.kernels.direct import INT32_PAIR, PAIR, call, quantized, refusals

test_refusal_names_the_cause = refusals(
    ("FLOOR_DIV", [INT32_PAIR, np.int32(0)], {}, "divides by zero"),
    ("FLOOR_MOD", [INT32_PAIR, np.int32(0)], {}, "divides by zero"),
    ("POW", [INT32_PAIR, np.int32(-1)], {}, "negative integer power"),
    ("LOGICAL_NOT", [PAIR], {}, "must be bool"),
    ("SQRT", [quantized([-1])], {}, "negative value"),
    ("RSQRT", [quantized([-1], type="int16")], {}, "negative value"),
    ("EXP", [quantized([1], type="int16", zero_point=3)], {}, "must have zero point 0"),
    arithmetic="litert",
)


def test_an_exp_beyond_32_bits_saturates():
    with np.errstate(all="ignore"):
        assert call("EXP", quantized([0, 60, 127], scale=1)).tolist() == [1, 127, 127]
        assert call("EXP", quantized([2000], 0.01, type="int16")).tolist() == [32767]
