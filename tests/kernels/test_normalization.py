"""LOCAL_RESPONSE_NORMALIZATION, INSTANCE_NORM and RMS_NORM."""

from tests.kernels.direct import floats, refusals

PIXELS = floats(1, 3, 3, 2)

test_refusal_names_the_cause = refusals(
    ("LOCAL_RESPONSE_NORMALIZATION", [PIXELS], {"radius": -1}, "must not be negative"),
    ("INSTANCE_NORM", [PIXELS, floats(3), floats(3)], {}, "must hold 1 or 2 values"),
    ("RMS_NORM", [PIXELS, floats(3)], {}, "must hold 1 or 2 values"),
)
