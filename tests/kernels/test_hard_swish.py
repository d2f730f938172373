"""HARD_SWISH."""

from tests.kernels.direct import INT8_PAIR, declared, refusals

test_refusal_names_the_cause = refusals(
    ("HARD_SWISH", [INT8_PAIR], {"outputs": declared("int8", 0.0001)}, "below 128 times"),
    arithmetic="litert",
)
