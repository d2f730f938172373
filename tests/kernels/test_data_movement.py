"""What all ops that move values share, and the refusals of the smaller ones."""

import numpy as np
import pytest

from motelite.schema.errors import OpError
from motelite.schema.tensor import Quantization, TensorSpec
from tests.kernels.direct import (
    IMAGE,
    MATRIX,
    call,
    quantized,
    silently,
)


@pytest.mark.parametrize(
    ("op", "inputs", "options", "cause"),
    [
        ("TRANSPOSE", (MATRIX, [1, -1]), {}, "names an axis twice"),
        ("TILE", (MATRIX, [1, -1]), {}, "none may be negative"),
        ("BROADCAST_TO", (MATRIX, [1, 3]), {}, "does not broadcast"),
        ("BROADCAST_ARGS", ([2, 3], [4]), {}, "do not broadcast"),
        ("SPACE_TO_DEPTH", (IMAGE,), {"block_size": 2}, "width, 3, is not a multiple of 2"),
        ("DEPTH_TO_SPACE", (IMAGE,), {}, "must be positive"),
        ("SPACE_TO_BATCH_ND", (IMAGE, [2, 2], [[0, 0]] * 2), {}, "not a multiple of 2"),
        ("BATCH_TO_SPACE_ND", (IMAGE, [1, 1], [[2, 1]] * 2), {}, "crops are larger"),
        ("RANGE", (0, 5, 0), {}, "never lead"),
        ("RANGE", (0, 5, -1), {}, "never lead"),
        ("REVERSE_SEQUENCE", (MATRIX, [1, 4]), {"seq_dim": 1}, "outside 0 to 3"),
        ("MATRIX_SET_DIAG", (MATRIX, MATRIX[0]), {}, r"must have shape \[2\]"),
    ],
)
def test_refusal_names_the_cause(op, inputs, options, cause):
    with pytest.raises(OpError, match=cause):
        call(op, *inputs, **options)


@pytest.mark.parametrize(
    ("op", "operands"),
    [("RESHAPE", [np.int32([2])]), ("GATHER", [[0, 1]]), ("TILE", [[1]]), ("PAD", [[[0, 0]]])],
)
def test_a_copy_to_another_scale_is_refused_unless_a_runtime_is_named(op, operands):
    x, halved = quantized([4, 8], 0.5), [TensorSpec("int8", (2,), Quantization(0.25))]
    with pytest.raises(OpError, match="--arithmetic litert"):
        silently(op, x, *operands, outputs=halved)
    with pytest.warns(UserWarning, match="not requantized"):
        assert call(op, x, *operands, outputs=halved).tolist() == [4, 8]


def test_scales_of_1_over_255_and_1_over_256_count_as_one():
    outputs = [TensorSpec("int8", (1,), Quantization(1 / 256, -128))]
    x = quantized([127], 1 / 255, -128)
    assert silently("RESHAPE", x, np.int32([1]), outputs=outputs).tolist() == [127]


@pytest.mark.parametrize(
    ("op", "true", "copied"),
    [("ZEROS_LIKE", [-5, -5], [0, 0]), ("MATRIX_DIAG", [[1, -5], [-5, 2]], [[1, 0], [0, 2]])],
)
def test_a_zero_is_the_zero_point_unless_a_runtime_is_named(op, true, copied):
    x = quantized([1, 2], 0.5, -5)
    assert silently(op, x).tolist() == true
    with pytest.warns(UserWarning, match="not its zero point -5"):
        assert call(op, x).tolist() == copied
