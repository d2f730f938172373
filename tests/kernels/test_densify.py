"""DENSIFY."""

from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import refusals

test_refusal_names_the_cause = refusals(
    ("DENSIFY", [TensorSpec("float32", (2,))], {}, "must be a constant"),
)
