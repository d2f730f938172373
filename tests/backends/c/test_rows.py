"""Layers that run row by row give the integers of whole layers, in less RAM."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from motelite.interpreter.tools.device.compiled import rows, source_of
from tests.backends.c.machines import MACHINES, Batch
from tests.fuzz.networks import random_network
from tests.passes.layer_graphs import Layers
from tests.support.data import random_feeds
from tests.support.sampling import sampled

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def inverted_residuals(type="int8"):
    layers = Layers(type)
    x = layers.conv(layers.tensor((1, 32, 32, 3)), 8, 3)
    for stride in (1, 2):
        y = layers.conv(layers.depthwise(layers.conv(x, 48, activation="RELU6"), 3, stride), 8)
        x = layers.add(x, y) if stride == 1 else y
    return layers.model()


def test_the_widest_tensor_is_never_whole():
    network = motelite.load(inverted_residuals(), "tflm")
    assert source_of(network).arena_bytes < 32 * 32 * 48 / 2
    assert source_of(network, whole_layers=True).arena_bytes > 32 * 32 * 48


def all_chains(tasks, ops, min_gaps, blocks):
    """The longest chains that there are, whether or not they save anything."""
    chains, start = {}, 0
    aliased = {each.within for task in tasks for each in task.inputs + task.outputs}
    while start < len(ops):
        stop = max(rows._chain_stops(ops, start), default=start)
        written = {op.task.outputs[0] for op in ops[start:stop]} - aliased
        inner = {each for each in written if each in blocks and blocks[each].last <= stop}
        if stop > start:
            chains[start] = rows.chain_of(ops[start:stop], inner)
        start = max(stop, start + 1)
    return chains


CASES = [(seed, "sanitized") for seed in range(8)] + [(8, name) for name in list(MACHINES)[1:]]


@pytest.mark.parametrize(("seed", "machine"), sampled(CASES, 7))
def test_random_networks(seed, machine, tmp_path, monkeypatch):
    program = "motelite.interpreter.tools.device.compiled.program"
    monkeypatch.setattr(rows, "_MIN_ROW_VALUES", 1)
    monkeypatch.setattr(rows, "_MIN_ODD_WIDTH", 3)
    monkeypatch.setattr(f"{program}._WORTHWHILE", 1000)
    if seed % 2 == 0:
        monkeypatch.setattr(f"{program}.choose_chains", all_chains)
    chance, rng, batch, expected = random.Random(seed), np.random.RandomState(seed), Batch(), {}
    models = [random_network(chance) for _ in range(40 if machine == "sanitized" else 12)]
    for number, model in enumerate([*models, inverted_residuals()]):
        feeds = random_feeds(rng, model, 1)
        batch.add(number, model, feeds)
        expected[number] = motelite.load(model, "tflm", backend="numpy").run_arrays(feeds[0])
    # NumPy sums floats in another order, so these are held to the C of whole layers.
    feeds = random_feeds(rng, floats := inverted_residuals("float32"), 1)
    batch.add("rows", floats, feeds)
    batch.add("whole", floats, feeds, whole_layers=True)
    results = batch.run(MACHINES[machine], tmp_path)
    for key, right in (expected | {"rows": results["whole"][0]}).items():
        for output, values in zip(results[key][0], right, strict=True):
            assert_array_equal(output, values, f"model {key}")
    assert sum("Row by row" in path.read_text() for path in tmp_path.glob("m*.c")) > 1
