"""The tiled kernels and the overlapping arena, on every core, against the NumPy backend."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from motelite.interpreter.tools.device.compiled import source_of
from tests.backends.c.machines import MACHINES, Batch
from tests.backends.llvm import models
from tests.golden.cases._linear import INT8, pick
from tests.passes.layer_graphs import Layers
from tests.support.builder import Graph, build
from tests.support.data import random_feeds

ARITHMETICS = ("tflm", "litert", "xnnpack", "cmsis-nn", "esp-nn")


def single_layers(rng):
    for form in INT8:
        ops = [models.convolution(rng, form, channels) for channels in (1, 3, None, None)]
        ops += [models.depthwise(rng, form, pick(rng, models.FEW)) for _ in range(3)]
        ops += [models.dense(rng, form, rows=rows) for rows in (1, None)]
        yield from (build(Graph([op])) for op in ops)


def chain(rng):
    """Layers that grow and shrink, so that outputs overwrite their inputs from either end."""
    layers = Layers(seed=rng.randint(2**31))
    x = layers.tensor((1, *rng.randint(5, 14, 2).tolist(), pick(rng, models.FEW[:7])))
    for _ in range(5):
        size, stride, skipped = pick(rng, (1, 3, 3, 2)), pick(rng, (1, 1, 1, 2)), x
        if rng.randint(2):
            x = layers.depthwise(x, size, stride)
        else:
            x = layers.conv(x, pick(rng, (x.shape[-1], 4, 9, 16)), size, stride, "RELU")
        if x.shape == skipped.shape and rng.randint(2):
            x = layers.add(x, skipped)
    return layers.model()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed, machine", list(enumerate(MACHINES)), ids=MACHINES)
def test_awkward_layers_and_chains_of_them(seed, machine, tmp_path):
    rng, batch, expected = np.random.RandomState(seed), Batch(), []
    for number, model in enumerate([*single_layers(rng), *(chain(rng) for _ in range(5))]):
        arithmetic, feeds = ARITHMETICS[number % len(ARITHMETICS)], random_feeds(rng, model, 1)
        batch.add(number, model, feeds, arithmetic)
        expected.append(motelite.load(model, arithmetic, backend="numpy").run(*feeds[0]))
    for number, [[output]] in batch.run(MACHINES[machine], tmp_path).items():
        assert_array_equal(output, expected[number], f"model {number}", strict=True)


def test_a_chain_needs_little_more_than_its_largest_tensor():
    layers = Layers()
    x = layers.tensor((1, 32, 32, 16))
    for _ in range(3):
        x = layers.conv(layers.depthwise(x), 16)
    assert source_of(motelite.load(layers.model(), "tflm")).arena_bytes < 1.2 * 32 * 32 * 16
