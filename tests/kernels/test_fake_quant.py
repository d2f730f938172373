"""FAKE_QUANT."""

import numpy as np

from tests.kernels.direct import PAIR, call, refusals

test_refusal_names_the_cause = refusals(
    ("FAKE_QUANT", [PAIR], {}, "0 bits"),
    arithmetic="litert",
)


def test_fake_quant_with_a_narrow_range():
    options = {"min": -1.0, "max": 1.0, "num_bits": 2, "narrow_range": True}
    result = call("FAKE_QUANT", np.float32([-5, -0.4, 0.6, 5]), **options)
    assert result.tolist() == [-1, 0, 1, 1]
