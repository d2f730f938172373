"""TOPK_V2 and UNIQUE."""

from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import floats, refusals

BOTH = {"outputs": [TensorSpec("float32"), TensorSpec("int32")]}

test_refusal_names_the_cause = refusals(
    ("TOPK_V2", [floats(3), 4], BOTH, "cannot take the top 4"),
    (
        "TOPK_V2",
        [floats(40_000), 1],
        {"outputs": [TensorSpec("float32"), TensorSpec("int16")]},
        "cannot hold the index",
    ),
    ("UNIQUE", [floats(1, 3, 3, 2)], BOTH, "must have rank 1"),
)
