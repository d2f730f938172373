"""The two passes that fuse layers. tests/native/test_fused.py runs them on every target."""

from functools import partial

import pytest

import motelite
from motelite.backends import llvm
from motelite.interpreter.network import plan_of
from motelite.interpreter.passes.followers import fuse_followers
from motelite.interpreter.passes.storing import store_for_readers
from tests.passes.layer_graphs import Layers
from tests.passes.on_and_off import ops_covered, tasks_with

pytestmark = pytest.mark.skipif(bool(llvm.why_unavailable()), reason="needs llvmlite")
IMAGE = (2, 5, 6, 9)


def after(rewrite, net, outputs=None):
    backend = llvm.NativeLayers(llvm.host_target())
    return tasks_with([partial(rewrite, backend=backend)], net.model(outputs))


def fused(net, outputs=None):
    return ops_covered(after(fuse_followers, net, outputs))


def borders(net, outputs=None):
    """Round each task's output, or None where that is still the file's tensor."""
    results = (
        getattr(task.params, "result", None) for task in after(store_for_readers, net, outputs)
    )
    return [each.before + each.after if each and not each.is_plain else None for each in results]


@pytest.fixture
def net():
    return Layers()


@pytest.fixture
def x(net):
    return net.tensor(IMAGE)


def test_an_add_a_table_and_a_requantization_follow_their_layer(net, x):
    total = net.add(x, net.conv(x, 9), "SUB")
    net.op("QUANTIZE", [net.op("HARD_SWISH", [total])], type="uint8")
    assert fused(net) == ["CONV_2D+SUB+HARD_SWISH+QUANTIZE"]


def test_a_layer_waits_for_an_operand_that_is_made_after_it(net, x):
    early = net.conv(x, 9)
    late = net.op("HARD_SWISH", [x])
    net.add(early, late)
    assert fused(net) == ["HARD_SWISH", "CONV_2D+ADD"]


def test_of_two_layers_the_later_takes_the_add(net, x):
    net.add(net.depthwise(x), net.conv(x, 9))
    assert fused(net) == ["DEPTHWISE_CONV_2D", "CONV_2D+ADD"]


def test_a_layer_takes_one_other_operand(net, x):
    net.add(net.add(net.conv(x, 9), x), x)
    assert fused(net) == ["CONV_2D+ADD", "ADD"]


def test_a_value_that_is_read_twice_or_from_outside_stays(net, x):
    twice = net.conv(x, 9)
    shown = net.conv(net.add(twice, twice), 9)
    assert fused(net, [shown, net.add(shown, x)]) == ["CONV_2D", "ADD", "CONV_2D", "ADD"]


def test_broadcasts_and_ops_that_mix_values_do_not_follow(net, x):
    total = net.add(net.conv(x, 9), net.tensor((9,)))
    pooled = {
        "padding": "SAME",
        "stride_h": 1,
        "stride_w": 1,
        "filter_height": 2,
        "filter_width": 2,
    }
    last = net.conv(total, 9)
    output = net.op("MAX_POOL_2D", [last], pooled)
    output.scale, output.zero_point = last.scale, last.zero_point
    assert fused(net) == ["CONV_2D", "ADD", "CONV_2D", "MAX_POOL_2D"]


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


def test_only_the_input_of_a_network_of_layers_is_staged(net, x):
    block = net.conv(x, 6, size=3)
    block = net.add(net.conv(net.depthwise(net.conv(block, 12)), 6), block)
    net.conv(block, 4, size=3)
    tasks = plan_of(motelite.load(net.model(), backend="native")).tasks
    copies = [[bool(getattr(call.code, "input_type", "")) for call in task.calls] for task in tasks]
    assert list(map(sum, copies)) == [1, 0, 0, 0, 0]
