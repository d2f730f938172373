"""RELU, RELU6, RELU_N1_TO_1 and RELU_0_TO_1."""

import numpy as np

from tests.kernels.direct import refusals

test_refusal_names_the_cause = refusals(
    ("RELU", [np.int8([1])], {}, "no scale"),
    arithmetic="litert",
)
