"""NON_MAX_SUPPRESSION_V4 and NON_MAX_SUPPRESSION_V5."""

import numpy as np

from tests.kernels.direct import INTEGERS, declared, floats, refusals, silently

HALF = np.float32(0.5)
V4 = {"outputs": INTEGERS * 2}
V5 = {"outputs": INTEGERS + declared("float32") + INTEGERS}

test_refusal_names_the_cause = refusals(
    ("NON_MAX_SUPPRESSION_V4", [floats(2, 4), floats(3), 1, HALF, HALF], V4, "4 values for each"),
    ("NON_MAX_SUPPRESSION_V5", [floats(3, 4), floats(3), 1, HALF, HALF, -HALF], V5, "sigma -0.5"),
)


def test_an_empty_box_is_kept_once():
    boxes = np.float32([[0, 0, 0, 0], [0, 0, 1, 1]])
    kept, count = silently(
        "NON_MAX_SUPPRESSION_V4", boxes, np.float32([0.9, 0.8]), 3, HALF, HALF, **V4
    )
    assert (kept.tolist(), count) == ([0, 1, 0], 2)
