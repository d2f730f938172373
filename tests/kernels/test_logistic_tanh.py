"""LOGISTIC and TANH."""

from tests.kernels.direct import quantized, refusals

test_refusal_names_the_cause = refusals(
    ("TANH", [quantized([1], type="int16")], {}, "scale 1/32768"),
    arithmetic="litert",
)
