"""Layers with propagated layouts equal their NumPy code, on every target."""

import numpy as np
import pytest

import motelite
from motelite.backends.llvm import compiler
from motelite.backends.llvm.targets import TARGETS
from motelite.interpreter.passes.layouts import native_passes
from motelite.interpreter.task import buffers_of, lower
from motelite.kernels.common.layout import LayerWithLayouts
from tests.backends.llvm import emulated
from tests.backends.llvm.guarded import Host, Trial, problems
from tests.passes.layer_graphs import Layers
from tests.passes.on_and_off import tasks_with


def bytes_network(type):
    net = Layers(type, seed=len(type))
    x = net.conv(net.tensor((2, 8, 10, 3)), 17, size=3, activation="RELU6")
    x = net.depthwise(net.conv(net.conv(x, 17, size=3), 17, size=3))
    x = net.depthwise(net.conv(x, 40, stride=2), size=5)
    net.dense(net.conv(x, 3), 7)
    return net.model()


def wide_network(type):
    net = Layers(type)
    x = net.conv(net.tensor((1, 5, 7, 2)), 19)
    net.conv(net.depthwise(net.conv(x, 19, size=3)), 5, size=2)
    return net.model()


NETWORKS = {"int8": bytes_network, "uint8": bytes_network}
NETWORKS |= {"int16": wide_network, "float32": wide_network}


def layer_trials(target):
    rng = np.random.RandomState(0)
    for type, network in NETWORKS.items():
        graph = motelite.load(network(type), backend="numpy").plan.graph
        tasks = lower(graph, buffers_of(graph))
        for rewrite in native_passes(target):
            tasks = rewrite(tasks)
        assert all(isinstance(task.params, LayerWithLayouts) for task in tasks)
        yield from (Trial.of_task(task, rng) for task in tasks)


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.name)
def test_in_guarded_memory(target):
    machine = Host if target in compiler.host_targets() else emulated.machine_for(target)
    assert problems(list(layer_trials(target)), target, machine) == []


@pytest.mark.parametrize("type", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("name", ["avx512_vnni", "neon_dot", "portable"])
def test_the_numpy_code_of_layers_with_layouts_equals_the_ops(type, name):
    (target,) = (each for each in TARGETS if each.name == name)
    tasks_with(native_passes(target), NETWORKS[type](type), backends=["numpy"])
