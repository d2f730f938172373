"""ARG_MAX and ARG_MIN."""

from tests.kernels.direct import INTEGERS, floats, refusals

test_refusal_names_the_cause = refusals(
    ("ARG_MAX", [floats(2, 0), 1], {"outputs": INTEGERS}, "no values along axis 1"),
    ("ARG_MIN", [floats(3), [0, 0]], {"outputs": INTEGERS}, "must hold one value"),
)
