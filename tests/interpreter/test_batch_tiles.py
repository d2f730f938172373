"""A batch that runs as the rows of matrices equals a loop."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from motelite.kernels.runtimes import ARITHMETICS
from tests.passes.layer_graphs import Layers
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op
from tests.support.data import random_array

pytest.importorskip("llvmlite")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_equals_a_loop(network, count):
    generator, (spec,) = np.random.RandomState(0), network.inputs
    x = np.stack([random_array(generator, spec.type, spec.shape) for _ in range(count)])
    assert_array_equal(network.run_batch(x, threads=2), list(map(network.run, x)))


@pytest.mark.parametrize(
    ("type", "arithmetic", "count"),
    [
        *(("int8", name, 300) for name in ARITHMETICS),
        ("int16", "tflm", 256),
        ("float32", "litert", 1100),
    ],
)
def test_dense_layers(type, arithmetic, count):
    layers = Layers(type)
    x = layers.dense(layers.tensor((1, 70)), 21)
    layers.dense(layers.add(x, layers.dense(x, 21)), 3)
    assert_equals_a_loop(motelite.load(layers.model(), arithmetic), count)


def test_an_output_that_is_a_constant():
    x, y, table = Tensor("float32", (1, 4)), Tensor("float32", (1, 4)), np.eye(64, 4, dtype="f4")
    network = motelite.load(build(Graph([Op("RELU", [x], [y])], [x], [y, constant(table)])))
    assert_array_equal(network.run_batch(np.ones((256, 4), "f4"))[1], [table] * 256)


def test_a_reshape_that_insists_on_one_sample():
    model = one_op(
        "RESHAPE", [Tensor("int8", (1, 6)), constant([1, -1, 2])], [Tensor("int8", (1, 3, 2))]
    )
    assert_equals_a_loop(motelite.load(model), 300)
