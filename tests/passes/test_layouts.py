"""Layout propagation. The backend's test_layouts.py runs its results on every target."""

from functools import partial

import pytest

import motelite
from motelite.backends import llvm
from motelite.interpreter.passes.layouts import propagate_layouts
from tests.passes.layer_graphs import Layers
from tests.passes.on_and_off import tasks_with

pytestmark = pytest.mark.skipif(bool(llvm.why_unavailable()), reason="needs llvmlite")
IMAGE = (2, 5, 6, 9)


def borders(net, outputs=None):
    """The padding of each task's output, or None where that is still the file's tensor."""
    tasks = tasks_with([partial(propagate_layouts, target=llvm.host_target())], net.model(outputs))
    results = (getattr(task.params, "result", None) for task in tasks)
    return [each.before + each.after if each and not each.is_plain else None for each in results]


@pytest.fixture
def net():
    return Layers()


@pytest.fixture
def x(net):
    return net.tensor(IMAGE)


def test_each_layer_writes_the_border_of_the_next(net, x):
    net.conv(net.depthwise(net.conv(net.conv(x, 4), 7, size=3), stride=2), 3)
    assert borders(net) == [(1, 1, 1, 1), (1, 0, 1, 1), (0, 0, 0, 0), None]


def test_several_readers_share_the_widest_border(net, x):
    shared = net.conv(x, 4)
    readers = [net.conv(shared, 3, size=size) for size in (1, 5, 2)]
    assert borders(net, readers) == [(2, 2, 2, 2), None, None, None]


def test_a_fully_connected_reader_takes_the_type_but_no_border(net, x):
    net.dense(net.conv(x, 4), 5)
    assert borders(net) == [(0, 0, 0, 0), None]
    shared = net.conv(x, 4)
    outputs = [net.ops[1].outputs[0], net.dense(shared, 5), net.conv(shared, 2, size=3)]
    assert borders(net, outputs)[2:] == [None] * 3


def test_an_image_stays_plain_for_any_other_reader(net, x):
    first = net.conv(x, 4)
    second = net.conv(first, 4, size=3)
    third = net.conv(net.add(first, second), 4)
    last = net.conv(net.depthwise(third, multiplier=2), 4)
    assert borders(net, [last, net.conv(last, 2)]) == [*[None] * 4, (0, 0, 0, 0), None, None]


def test_only_the_input_of_a_network_of_layers_is_packed(net, x):
    block = net.conv(x, 6, size=3)
    block = net.conv(net.depthwise(net.conv(block, 12)), 6)
    net.conv(block, 4, size=3)
    tasks = motelite.load(net.model(), backend="native").plan.tasks
    copies = [[getattr(call.code, "has_input", False) for call in task.calls] for task in tasks]
    assert list(map(sum, copies)) == [1, 0, 0, 0, 0]
