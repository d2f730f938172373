import numpy as np
import pytest

from motelite.interpreter.passes import PASSES
from motelite.interpreter.passes.padding import fold_padding
from tests.passes.on_and_off import Ops, ops_covered, tasks_with
from tests.support.builder import Graph, Op, Tensor, build, constant
from tests.support.data import random_array

NONE = [0, 0]


def image(*shape):
    return Tensor("int8", shape, 0.05, -7)


def layer(name, x, size=3, stride=1, padding="VALID"):
    shape = (1 if name == "DEPTHWISE_CONV_2D" else x.shape[-1], size, size, x.shape[-1])
    weights = constant(random_array(np.random.RandomState(0), "int8", shape), 0.004)
    bias = constant(np.zeros(x.shape[-1], np.int32), 0.0002)
    options = {"padding": padding, "stride_w": stride, "stride_h": stride}
    options |= {"dilation_w_factor": 1, "dilation_h_factor": 1}
    return Op(name, [x, weights, bias], [Tensor("int8", (), 0.08, 3)], options)


def left(name, margins, value=None, **geometry):
    x = image(2, 9, 7, 5)
    padded = image(*np.add(x.shape, np.sum(margins, 1)).tolist())
    filling = [] if value is None else [constant(np.int8([value]), 0.05, -7)]
    pad = Op("PADV2" if filling else "PAD", [x, constant(margins), *filling], [padded])
    model = build(Graph([pad, layer(name, padded, **geometry)]))
    return ops_covered(tasks_with([fold_padding], model))


@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize(
    ("margins", "geometry"),
    [
        ([[1, 1], [1, 1]], {}),
        ([[0, 1], [2, 0]], {"stride": 2}),
        ([[1, 0], [0, 1]], {"padding": "SAME"}),
        ([[2, 2], [4, 1]], {"size": 5, "stride": 3}),
    ],
    ids=str,
)
def test_padding_goes_into_the_window(name, margins, geometry):
    assert left(name, [NONE, *margins, NONE], **geometry) == [f"PAD+{name}"]


def test_so_does_a_value_that_is_a_real_zero():
    assert left("CONV_2D", [NONE, [1, 1], [1, 1], NONE], value=-7) == ["PADV2+CONV_2D"]


@pytest.mark.parametrize(
    ("margins", "value"),
    [
        ([NONE, [1, 1], [1, 1], NONE], 5),
        ([NONE, [1, 1], NONE, [0, 1]], None),
        ([[1, 0], [1, 1], NONE, NONE], None),
        ([NONE, [3, 0], NONE, NONE], None),
    ],
    ids=["another value", "channels", "batches", "beyond the filter"],
)
def test_other_padding_stays(margins, value):
    assert len(left("CONV_2D", margins, value)) == 2


def test_padding_between_transposes_goes_too():
    ops = Ops(PASSES)
    turned = ops.pad(ops.transpose(image(1, 6, 5, 3), 0, 3, 1, 2), NONE, NONE, [1, 1], [1, 1])
    back = ops.transpose(turned, 0, 2, 3, 1)
    for op in ops.ops:
        op.outputs[0].scale, op.outputs[0].zero_point = 0.05, -7
    ops.ops.append(layer("CONV_2D", back))
    assert ops.left()[-1] == "TRANSPOSE+PAD+TRANSPOSE+CONV_2D"
