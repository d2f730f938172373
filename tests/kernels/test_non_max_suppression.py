"""NON_MAX_SUPPRESSION_V4 and NON_MAX_SUPPRESSION_V5."""

import numpy as np

from tests.kernels.direct import floats, refusals, silently

HALF = np.float32(0.5)

test_refusal_names_the_cause = refusals(
    ("NON_MAX_SUPPRESSION_V4", [floats(2, 4), floats(3), 1, HALF, HALF], {}, "4 values for each"),
    ("NON_MAX_SUPPRESSION_V5", [floats(3, 4), floats(3), 1, HALF, HALF, -HALF], {}, "sigma -0.5"),
)


def test_an_empty_box_is_kept_once():
    boxes = np.float32([[0, 0, 0, 0], [0, 0, 1, 1]])
    kept, count = silently("NON_MAX_SUPPRESSION_V4", boxes, np.float32([0.9, 0.8]), 3, HALF, HALF)
    assert (kept.tolist(), count) == ([0, 1, 0], 2)
