"""The tools as used at a prompt, in a notebook and in pytest."""

from importlib.metadata import version
from itertools import pairwise

import numpy as np
import pytest

import motelite
from motelite import InputError, Quantization, TensorSpec
from motelite.interpreter import tools
from tests.support.builder import Graph, Op, Tensor, build, constant, one_op

IMAGE = np.arange(-32, 32, dtype=np.int8).reshape(1, 8, 8, 1)


@pytest.fixture(scope="module")
def recording():
    return tools.record_run(motelite.load("digits_int8", backend="numpy"), IMAGE)


def test_version():
    assert motelite.__version__ == version("motelite")
    assert not hasattr(motelite, "no_such_name")


def test_a_spec_quantizes_a_batch():
    spec = TensorSpec("int8", (1, 2), Quantization(0.5, 3))
    stored = spec.quantize([[0.25, -0.25], [100, -100], [0.2, 1]])
    np.testing.assert_array_equal(stored, np.int8([[4, 2], [127, -128], [3, 5]]), strict=True)
    real = np.float32([[0.5, -0.5], [62, -65.5], [0, 1]])
    np.testing.assert_array_equal(spec.dequantize(stored), real, strict=True)
    with pytest.raises(InputError, match="NaN"):
        spec.quantize([np.nan])
    with pytest.raises(InputError, match="cannot hold the value 300"):
        TensorSpec("uint8").quantize(300)


def test_channels_keep_their_axis_in_a_batch():
    spec = TensorSpec("int8", (2, 1), Quantization([1, 0.5], axis=0))
    assert spec.quantize(np.ones((3, 2, 1))).tolist() == [[[1], [2]]] * 3
    with pytest.raises(InputError, match="do not fit"):
        spec.dequantize(np.ones(2, np.int8))


def test_parameters_are_arrays_of_ones_own():
    weights = constant(np.int8([[1, 2], [3, 4]]), [0.25, 0.75])
    operands = [Tensor("int8", (1, 2), 0.5), weights, None]
    model = one_op("FULLY_CONNECTED", operands, [Tensor("int8", (1, 2), 1.0)], {})
    ours = tools.record_run(motelite.load(model, "tflm", backend="numpy"), np.int8([[1, 1]]))
    tools.layer_parameters(ours, 0)["weights"][...] = 0
    found = tools.layer_parameters(ours, 0)
    assert found["weights"].tolist() == [[1, 2], [3, 4]]
    assert (found["multiplier"] * 2.0 ** (found["shift"] - 31)).tolist() == [0.125, 0.375]


def test_the_assertion_prints_the_table(recording):
    theirs = recording.values
    tools.assert_same_layers(recording, theirs)
    last = list(theirs)[-1]
    with pytest.raises(AssertionError) as failure:
        tools.assert_same_layers(recording, theirs | {last: theirs[last] ^ 1})
    lines = str(failure.value).splitlines()
    assert sum(line.endswith("equal") for line in lines) == 8
    assert "First difference: op 7 SOFTMAX" in str(failure.value)


def test_long_names_keep_their_ends():
    x, y = (Tensor("float32", (1,), name=f"{'model/' * 20}{end}") for end in ("in", "out"))
    ours = tools.record_run(motelite.load(one_op("ABS", [x], [y])), np.float32([1]))
    with pytest.raises(AssertionError, match=r"0 \S*\.\.\.\S+/in .*\n.* 1 \S*\.\.\.\S+/out "):
        tools.assert_same_layers(ours, {1: np.float32([2])})


def test_a_batch_of_real_values_equals_a_loop():
    network = motelite.load("digits_int8", backend="numpy")
    images = np.random.default_rng(0).random((3, 1, 8, 8, 1))
    expected = np.stack([network.predict(image) for image in images])
    np.testing.assert_array_equal(network.predict_batch(images), expected, strict=True)
    np.testing.assert_array_equal(network.predict_batch(images[:, 0]), expected[:, 0])


def test_a_name_serves_for_a_network(recording):
    (read,) = tools.read_inputs("digits_int8", ["random"])
    assert read.array.shape == IMAGE.shape
    tools.assert_same_layers(tools.record_run("digits_int8", IMAGE), recording.values)


def test_reprs_are_short_and_tables_are_whole():
    tensors = [Tensor("float32", (1, 500), name=f"<{'x' * 300}{n}>") for n in range(61)]
    weights = constant(np.ones(500, np.float32))
    ops = [Op("ADD", [x, weights], [y], {}) for x, y in pairwise(tensors)]
    network = motelite.load(build(Graph(ops)), backend="numpy")
    ours = tools.record_run(network, np.zeros((1, 500), np.float32))
    findings, summary = tools.compare_layers(ours, ours.values), tools.summarize(network)
    tables = {"ops": summary, "layers": ours, "findings": findings}
    tables["buffers"] = tools.measure_arena(network)
    others = [network, ours.run, ours.layers[0], TensorSpec.of(np.ones(900))]
    others += [tools.explain_value(ours, 3, 0), tools.check_tflm(network), summary.subgraphs]
    assert max(len(repr(each)) for each in (*tables.values(), *others)) < 2000
    for result in tables.values():
        assert result._repr_html_().count("<tr>") > 60
        assert "<x" not in result._repr_html_()
