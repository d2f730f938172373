"""L2_NORMALIZATION."""

from tests.kernels.direct import floats, refusals

test_refusal_names_the_cause = refusals(
    (
        "L2_NORMALIZATION",
        [floats(3)],
        {"fused_activation_function": "RELU"},
        "RELU is not supported",
    ),
)
