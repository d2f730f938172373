"""What `inspect` reports, against counts worked by hand."""

import numpy as np

from motelite.interpreter.tools.device.summary import summarize
from motelite.schema.files import open_model
from tests.support.builder import Graph, Op, Signature, Tensor, build, constant, one_op
from tests.tools import fit_models as models
from tests.tools.fit_models import floats

STRIDES = {"padding": "VALID", "stride_w": 1, "stride_h": 1}


def summary_of(content):
    return summarize(open_model(content))


def test_macs_and_weights_of_a_model_that_cannot_run():
    x, y, z = floats(1, 5, 5, 2), floats(1, 3, 3, 4), floats(1, 3, 3, 4)
    weights, bias = constant(np.ones((4, 3, 3, 2), np.float32)), constant([0.0] * 4)
    ops = [Op("CONV_2D", [x, weights, bias], [y], STRIDES), Op("Mystery", [y], [z], {"k": 3})]
    summary = summary_of(build(Graph(ops)))
    convolution, mystery = summary.subgraphs[0].ops
    assert (convolution.macs, convolution.weight_bytes) == (3 * 3 * 4 * 18, 4 * (72 + 4))
    assert (mystery.macs, mystery.options) == (None, {"k": 3})
    assert summary.cannot_run.startswith("Mystery (op 1) is a custom op")


def test_macs_with_weights_that_another_op_expands():
    weights = floats(4, 1, 1, 2)
    expand = Op("DEQUANTIZE", [constant(np.ones((4, 1, 1, 2), np.float16))], [weights])
    layer = Op("CONV_2D", [floats(1, 5, 5, 2), weights, None], [floats(1, 5, 5, 4)], STRIDES)
    summary = summary_of(build(Graph([expand, layer])))
    assert (summary.macs, summary.weight_bytes, summary.cannot_run) == (25 * 4 * 2, 2 * 8, None)


def test_weights_count_once_and_as_stored():
    weights = constant(np.ones((6, 6)), 0.5, type="int4")
    x, y, z = (Tensor("int8", (1, 6), 0.5) for _ in range(3))
    ops = [Op("FULLY_CONNECTED", [a, weights, None], [b], {}) for a, b in ((x, y), (y, z))]
    summary = summary_of(build(Graph(ops)))
    assert [op.weight_bytes for op in summary.subgraphs[0].ops] == [18, 18]
    assert (summary.weight_bytes, summary.macs) == (18, 72)


def test_names_and_metadata():
    x, y = floats(2, name="graph_x"), floats(2)
    signature = Signature("serve", {"audio": x}, {"score": y})
    content = build(Graph([Op("SIN", [x], [y])]), signatures=[signature], metadata={"a": b"123"})
    summary = summary_of(content)
    (port,) = summary.subgraphs[0].inputs
    assert (port.name, port.signature_names) == ("graph_x", {"serve": "audio"})
    assert summary.metadata == {"a": 3}


def test_state():
    state = summary_of(models.stateful()).state
    assert [(each.kind, each.name, each.shape) for each in state] == [
        ("resource variable", "last", (3,)),
        ("resource variable", "spare", (3,)),
    ]
    delay = one_op(
        "SignalDelay", [Tensor("int16", (4,))], [Tensor("int16", (4,))], {"delay_length": 2}
    )
    assert [each.name for each in summary_of(delay).state] == ["op 0 (SignalDelay)"]


def test_a_malformed_op_is_named():
    summary = summary_of(one_op("ADD", [floats(2), floats(3)], [floats(3)], {}))
    assert summary.cannot_run.startswith("op 0 (ADD): ")
