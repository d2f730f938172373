"""MUL."""

import numpy as np
import pytest

import motelite
from motelite.kernels.quantization.requantization import Rounding
from tests.kernels.direct import INT8_PAIR, declared, quantized, refusals
from tests.support import oracles
from tests.support.builder import Tensor, one_op

test_refusal_names_the_cause = refusals(
    ("MUL", [INT8_PAIR, quantized([1, 2], scale=0)], {}, "positive, finite"),
    (
        "MUL",
        [quantized([1], type="int16")] * 2,
        {"outputs": declared("int8", 1)},
        "from int16 to 8 bits",
    ),
    arithmetic="litert",
)


def int8_mul(multiplier):
    """Its scales give exactly this multiplier, and it has room for every pair of inputs."""
    inputs = [Tensor("int8", (256, 256), scale, 127) for scale in (1.0, float(multiplier))]
    return one_op("MUL", inputs, [Tensor("int8", (256, 256), 1.0, 5)], {})


def below(limit):
    return np.nextafter(np.float32(limit), np.float32(0))


# XNNPACK takes multipliers from 2**-16 up to, but not including, 256.
@pytest.mark.parametrize(
    ("multiplier", "is_taken"),
    [(below(2**-16), False), (2**-16, True), (below(256), True), (256, False)],
)
@pytest.mark.filterwarnings("ignore:.*can wrap")
def test_xnnpack_takes_a_range_of_multipliers(multiplier, is_taken):
    model = int8_mul(multiplier)
    network = motelite.load(model, "xnnpack", backend="numpy")
    (step,) = network.plan.graph.steps
    assert (step.kernel.params.output.rounding is Rounding.FLOAT32) == is_taken
    if not oracles.has_avx2():
        return
    feed = np.indices((256, 256)).astype(np.int8)
    default, undelegated = (
        oracles.run(runtime, model, [feed]).outputs[0][0] for runtime in ("xnnpack", "optimized")
    )
    assert np.array_equal(default, undelegated) != is_taken
    if multiplier != 256:  # There LiteRT's own kernel wraps, and motelite warns.
        np.testing.assert_array_equal(network.run(*feed), default)
