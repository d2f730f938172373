"""QUANTIZE."""

import numpy as np

from tests.kernels.direct import PAIR, call, declared, refusals

test_refusal_names_the_cause = refusals(
    ("QUANTIZE", [PAIR], {"outputs": declared("int8")}, "no scale"),
    ("QUANTIZE", [PAIR], {"outputs": declared("int8", [1, 2, 3])}, "does not fit"),
    arithmetic="litert",
)


def test_results_beyond_32_bits_saturate():
    reals = np.float32([-np.inf, -1e20, 1e20, np.inf, np.nan])
    result = call("QUANTIZE", reals, outputs=declared("int8", 1))
    assert result.tolist() == [-128, -128, 127, 127, -128]


def test_quantize_to_four_bits():
    result = call("QUANTIZE", np.float32([-9, -0.25, 1.25, 9]), outputs=declared("int4", 0.5))
    assert result.tolist() == [-8, -1, 3, 7]
