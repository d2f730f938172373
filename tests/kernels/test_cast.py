"""CAST."""

from tests.kernels.direct import PAIR, declared, refusals

test_refusal_names_the_cause = refusals(
    ("CAST", [PAIR], {"outputs": declared("string")}, "must be"),
    arithmetic="litert",
)
