"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from tests.kernels.direct import IMAGE, call, silently


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("RESIZE_NEAREST_NEIGHBOR", (IMAGE, [0, 2]), {}, "neither may be empty"),
        (
            "RESIZE_BILINEAR",
            (IMAGE, [2, 2]),
            {"align_corners": True, "half_pixel_centers": True},
            "exclude each other",
        ),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_bilinear_never_reads_past_the_end_of_a_row():
    # With a 10-bit scale, the last of 224 positions lies beyond the last of 10 pixels.
    image, rows = np.int8([[10] * 10, [100] * 10]).reshape(1, 2, 10, 1), [[10] * 224, [100] * 224]
    assert silently("RESIZE_BILINEAR", image, [2, 224])[0, :, :, 0].tolist() == rows
    with pytest.warns(UserWarning, match="past the edge"):
        assert call("RESIZE_BILINEAR", image, [2, 224])[0, :, :, 0].tolist() == rows
