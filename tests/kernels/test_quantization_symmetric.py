"""QuantizationSymmetric."""

import numpy as np
import pytest

from motelite.kernels import QuantizationSymmetric
from tests.kernels.direct import floats, refusals

test_refusal_names_the_cause = refusals(
    ("QuantizationSymmetric", [floats(1, 2, 3)], {}, "rank"),
    ("QuantizationSymmetric", [np.ones(3)], {}, "float32 or float16"),
)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_quantization_symmetric_with_no_model(dtype):
    values, scales = QuantizationSymmetric()(dtype([[254, -3, 1, 5], [0, 0, 0, 0]]))
    assert (values.dtype, values.tolist()) == (np.int8, [[127, -2, 1, 3], [0, 0, 0, 0]])
    assert (scales.dtype, scales.tolist()) == (dtype, [2, 1])


def test_quantization_symmetric_passes_a_nan_on_in_its_row_alone():
    values, scales = QuantizationSymmetric()(np.float32([[np.nan, 1], [127, 1]]))
    assert values.tolist() == [[0, 0], [127, 1]]
    np.testing.assert_array_equal(scales, [np.nan, 1])
