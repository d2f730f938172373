"""The segment ops."""

import numpy as np
import pytest

from motelite.schema.errors import LimitError
from tests.kernels.direct import floats, refusals, silently

test_refusal_names_the_cause = refusals(
    ("SEGMENT_SUM", [floats(3), np.int32([0, 1, 0])], {}, "must be sorted"),
    ("UNSORTED_SEGMENT_SUM", [floats(3), np.int32([0, 1]), 2], {}, "must start with"),
    ("UNSORTED_SEGMENT_MAX", [floats(3), np.int32([0, 2, 1]), 2], {}, "id 2 is outside"),
    ("UNSORTED_SEGMENT_MIN", [floats(3), np.int32([0, 2, 1]), -1], {}, "negative dimension"),
)


def test_a_vast_result_is_refused_before_it_is_made():
    with pytest.raises(LimitError, match="tensor_bytes"):
        silently("UNSORTED_SEGMENT_SUM", floats(3), np.int32([0, 0, 0]), 2**40)
