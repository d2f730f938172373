"""The comparison ops."""

from tests.kernels.direct import PAIR, call, declared, quantized, refusals

test_refusal_names_the_cause = refusals(
    ("LESS", [PAIR, PAIR], {"outputs": declared("float32")}, "must be bool"),
    arithmetic="litert",
)


def test_comparison_with_scales_above_one():
    inputs = [quantized([-3, 2, 3], scale=2.5), quantized([-11, 10, 20], scale=0.5)]
    assert call("LESS", *inputs, outputs=declared("bool")).tolist() == [True, False, True]
