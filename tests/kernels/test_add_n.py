"""ADD_N."""

import numpy as np

from tests.kernels.direct import INT8_PAIR, PAIR, call, declared, quantized, refusals

test_refusal_names_the_cause = refusals(
    ("ADD_N", [PAIR], {}, "takes 2"),
    ("ADD_N", [PAIR, np.float32(1)], {}, "other inputs' shape"),
    ("ADD_N", [INT8_PAIR, quantized([1, 2], scale=1)], {}, "must be quantized as"),
    arithmetic="litert",
)


def test_long_quantized_sum_does_not_overflow():
    terms = [quantized([127, -128, -28], scale=1, zero_point=-128)] * 100
    assert call("ADD_N", *terms, outputs=declared("int8", 100, -128)).tolist() == [127, -128, -28]
