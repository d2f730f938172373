"""DIV."""

import numpy as np

from tests.kernels.direct import INT8_PAIR, INT32_PAIR, declared, quantized, refusals

test_refusal_names_the_cause = refusals(
    ("DIV", [INT8_PAIR, INT8_PAIR], {"outputs": declared("int8", 1e-30)}, "multiplier above"),
    ("DIV", [INT32_PAIR, np.int32([1, 0])], {}, "divides by zero"),
    ("DIV", [INT8_PAIR, quantized([1, 7], zero_point=7)], {}, "divides by zero"),
    arithmetic="litert",
)
