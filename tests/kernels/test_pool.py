"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D."""

import numpy as np

from motelite.kernels.kernel import Node
from motelite.kernels.registry import find_kernel
from motelite.schema.tensor import TensorSpec
from tests.kernels.direct import floats, quantized, refusals

POOL = {"filter_height": 2, "filter_width": 2, "stride_h": 1, "stride_w": 1}
PIXELS = floats(1, 3, 3, 2)

test_refusal_names_the_cause = refusals(
    ("MAX_POOL_2D", [PIXELS], {}, r"filter \[0, 0\] must be positive"),
    ("MAX_POOL_2D", [floats(3)], POOL, "must have rank 4"),
    ("L2_POOL_2D", [quantized(PIXELS)], POOL, "must be float32"),
    ("AVERAGE_POOL_2D", [PIXELS], POOL | {"fused_activation_function": "TANH"}, "TANH"),
)


def test_a_vast_filter_costs_no_more_than_its_input():
    image = np.arange(18, dtype=np.float32).reshape(PIXELS.shape)
    vast = {"filter_height": 2**31 - 1, "filter_width": 2**30}
    kernel = find_kernel("AVERAGE_POOL_2D").with_options(POOL | vast)
    kernel.configure(Node((TensorSpec.of(image),), (TensorSpec("float32"),)))
    assert kernel.params.window.filter == (5, 5)
    assert (kernel(image) == [8, 9]).all()


def test_a_pool_shows_its_totals_and_counts():
    image = quantized(np.arange(9).reshape(1, 3, 3, 1))
    kernel = find_kernel("AVERAGE_POOL_2D").with_options(POOL | {"stride_h": 2, "stride_w": 2})
    kernel.configure(Node((image,), (image,)))
    assert kernel.params.totals([image.value]).ravel().tolist() == [8, 7, 13, 8]
    assert kernel.params.counts.ravel().tolist() == [4, 2, 2, 1]
