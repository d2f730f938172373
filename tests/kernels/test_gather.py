"""The ops that gather or scatter by index."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import (
    MATRIX,
    call,
    quantized,
    silently,
)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("GATHER", (MATRIX, [0, 2]), {}, "index 2 is outside an axis of length 2"),
        ("GATHER", (MATRIX, [-1]), {}, "index -1 is outside"),
        ("GATHER", (MATRIX, [0, 0, 0]), {"axis": 1, "batch_dims": 1}, "batch_dims 1 does not fit"),
        ("GATHER_ND", (MATRIX, [[0, 3]]), {}, "index 3 is outside"),
        (
            "EMBEDDING_LOOKUP",
            ([2], MATRIX),
            {"outputs": [TensorSpec("float32")]},
            "index 2 is outside",
        ),
        (
            "EMBEDDING_LOOKUP",
            ([0], quantized([[1]], 0.5, 1)),
            {"outputs": [TensorSpec("float32")]},
            "zero point",
        ),
        ("SCATTER_ND", ([[2]], [1], [2]), {}, "index 2 is outside"),
        ("SPARSE_TO_DENSE", ([2], [2], 1, 0), {}, "index 2 is outside"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


def test_scatter_nd_sums_real_values_by_default():
    updates = quantized([13, 14], 0.5, 10)  # 1.5 and 2, whose sum is 7 LSB
    outputs = [TensorSpec("int8", (), updates.quantization)]
    assert silently("SCATTER_ND", [[1], [1]], updates, [2], outputs=outputs).tolist() == [10, 17]
    with pytest.warns(UserWarning, match="not its zero point 10"):
        assert call("SCATTER_ND", [[1], [1]], updates, [2], outputs=outputs).tolist() == [0, 27]


def test_a_missing_key_gives_real_zeros_by_default():
    rows = quantized([[5], [6]], 0.5, -3)
    outputs = [TensorSpec("int8", (), rows.quantization), TensorSpec("uint8")]
    found, hits = silently(
        "HASHTABLE_LOOKUP", np.int32([2, 7]), np.int32([1, 2]), rows, outputs=outputs
    )
    assert (found.tolist(), hits.tolist()) == ([[6], [-3]], [1, 0])
