"""motelite.load and its Network: inputs, shapes, signatures, batches and traces."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from motelite.interpreter.context import ExecutionContext
from motelite.models import NAMES
from tests.golden.cases import _control as models
from tests.golden.cases._control import floats
from tests.interpreter.samples import ROW, digits, running_sum, shift_and_scale
from tests.support.builder import Tensor, constant, one_op
from tests.support.data import random_array

SHIFT = np.float32([1, 2, 3])


def test_positions_follow_the_graph_and_names_the_signature(backend):
    net = motelite.load(shift_and_scale(), backend=backend)
    assert_array_equal(net.run(ROW, -ROW), [(ROW + SHIFT) * -ROW, ROW + SHIFT])
    named = net.run(factor=-ROW, value=ROW)
    assert_array_equal([named["product"], named["sum"]], net.run(ROW, -ROW))
    with pytest.raises(motelite.InputError, match=r"takes 2 inputs.*'value', 'factor'"):
        net.run(ROW, factor=ROW)


def test_signatures_share_their_variables(backend):
    net = motelite.load(models.accumulator(), backend=backend)
    assert net.signatures == ("add", "peek")
    net.run([1, 2, 3])
    assert net.signature("peek").run(factor=[1, 1, -1])["scaled"].tolist() == [11, 22, -33]
    with pytest.raises(motelite.InputError, match="no signature 'poke'"):
        net.signature("poke")


@pytest.mark.parametrize(
    ("type", "given", "cause"),
    [
        ("uint8", [0, 255], None),
        ("float32", [1, 2.5], None),
        ("uint8", [0, -1], "cannot hold the value -1"),
        ("int8", [0, 128], "cannot hold the value 128"),
        ("int8", [0.5, 1.0], "got float64"),
        ("float32", np.zeros(2), r"astype\(np.float32\)"),
        ("float32", [[1, 2]], r"reshape\(\[2\]\)"),
        ("float32", [1, [2]], "rectangular"),
        ("float32", ["a", "b"], "needs numbers"),
    ],
)
def test_only_python_numbers_that_fit_are_cast(type, given, cause):
    tensors = [Tensor(type, (2,)), constant([2])], [Tensor(type, (2,))]
    net = motelite.load(one_op("RESHAPE", *tensors), backend="numpy")
    if cause is None:
        assert net.run(given).tolist() == given
    else:
        with pytest.raises(motelite.InputError, match=cause):
            net.run(given)


def test_predict_rounds_half_away_and_clips():
    x, y = (Tensor("int8", (4,), 0.5, 1) for _ in range(2))
    net = motelite.load(one_op("RESHAPE", [x, constant([4])], [y]), backend="numpy")
    assert net.predict([0.25, -0.25, 1e9, -np.inf]).tolist() == [0.5, -0.5, 63, -64.5]
    with pytest.raises(motelite.InputError, match="NaN"):
        net.predict([0, 0, 0, np.nan])


def test_open_dimensions_follow_the_input_and_others_need_resized(backend):
    net = motelite.load(shift_and_scale(), backend=backend)
    for count in (*range(11), 1):
        rows = np.ones((count, 3), np.float32)
        assert_array_equal(net.run(rows, ROW)[0], (rows + SHIFT) * ROW)
    rows = np.vstack([ROW, -ROW])
    with pytest.raises(motelite.InputError, match=r"resized\(\)"):
        net.run(ROW, rows)
    for resized in (net.resized([1, 3], [2, 3]), net.resized(factor=(2, 3), value=(1, 3))):
        assert_array_equal(resized.run(ROW, rows)[0], (ROW + SHIFT) * rows)


def test_a_failed_resize_names_the_op_and_both_shapes(backend):
    net = motelite.load(shift_and_scale(), backend=backend)
    with pytest.raises(motelite.OpError, match=r"op 0 \(ADD\).*\[1, 3\] was resized to \[1, 4\]"):
        net.resized([1, 4], [1, 3])
    assert_array_equal(net.run(ROW, ROW)[1], ROW + SHIFT)


@pytest.mark.parametrize("signature", [(-1, 1), (1, -1)])
def test_a_placeholder_shape_need_not_run(signature):
    x = floats(1, 1, shape_signature=signature)
    net = motelite.load(one_op("RESHAPE", [x, constant([2, -1])], [floats(2, 1)]), backend="numpy")
    given = np.arange(4, dtype=np.float32).reshape(signature)
    assert net.run(given).tolist() == [[0, 1], [2, 3]]
    with pytest.raises(motelite.OpError, match="RESHAPE"):
        net.run([[1]])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", NAMES)
def test_a_batch_equals_a_loop(name, backend, threads):
    net = motelite.load(name, backend=backend)
    (spec,) = net.inputs
    count = 3000 if backend == "native" else 10  # enough for several slices
    samples = random_array(np.random.RandomState(0), spec.type, (count, *spec.shape))[::-2]
    looped = np.stack([net.run(sample) for sample in samples])
    assert_array_equal(net.run_batch(samples, threads=threads), looped, strict=True)
    assert_array_equal(net.run_batch(samples[:, 0], threads=threads), looped[:, 0], strict=True)
    assert_array_equal(net.run_batch(samples[:0], threads=threads), looped[:0], strict=True)


def test_a_batch_of_several_inputs(backend):
    net = motelite.load(shift_and_scale(), backend=backend)
    x, y = np.arange(30, dtype=np.float32).reshape(2, 3, 5).transpose(0, 2, 1)
    assert_array_equal(net.run_batch(x, y), [(x + SHIFT) * y, x + SHIFT])
    with pytest.raises(motelite.InputError, match=r"one number of samples, not \[4, 5\]"):
        net.run_batch(x, y[:4])
    with pytest.raises(motelite.InputError, match=r"must be \[N, 1, 3\]"):
        net.run_batch(x, y.T)


@pytest.mark.parametrize("threads", [1, 2])
def test_each_sample_starts_from_fresh_state(backend, threads):
    samples = np.arange(12, dtype=np.float32).reshape(4, 3)
    net = motelite.load(running_sum(), backend=backend)
    net.run(ROW)
    assert_array_equal(net.run_batch(samples, threads=threads), samples)
    assert_array_equal(net.run(ROW), 2 * ROW)
    net = motelite.load(models.accumulator(), backend=backend)
    assert_array_equal(net.run_batch(samples, threads=threads), samples + 10 * SHIFT)


def test_a_batch_whose_shapes_depend_on_data(backend):
    net = motelite.load(models.positive_values(), backend=backend)
    samples = np.float32([[1, 0, 2, 0, 0], [0, 0, 0, 3, 4], [1, 1, 1, 1, 1]])
    assert net.run_batch(samples[:2]).tolist() == [[[1], [2]], [[3], [4]]]
    assert len(net.run_batch(samples[:0])) == 0
    with pytest.raises(motelite.InputError, match="sample 2 gives shape"):
        net.run_batch(samples)


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        ("digits_int8", digits(1)),
        (models.growing_loop(), [[3], [1, 2]]),
        (models.tiled_by_input(), [[[1, 2, 3]] * 2, [3, 2]]),
        (models.accumulator(), ROW),
    ],
    ids=["plain", "loop", "pause", "state"],
)
def test_traced_equals_untraced(model, inputs, backend):
    plain, traced = (motelite.load(model, backend=backend) for _ in range(2))
    graph = plain.plans.model.main
    for _ in range(2):
        outputs, layers = plain.run(*inputs), traced.trace(*inputs)
        written = [tensor for op in graph.operators for tensor in op.outputs]
        assert list(layers) == [*graph.inputs, *written]
        outputs = outputs if isinstance(outputs, tuple) else [outputs]
        for tensor, output in zip(graph.outputs, outputs, strict=True):
            assert_array_equal(layers[tensor], output, strict=True)


@pytest.mark.parametrize("name", NAMES)
def test_junk_in_the_arena_changes_nothing(name, backend):
    rng = np.random.RandomState(0)
    net = motelite.load(name, backend=backend)
    x = random_array(rng, net.inputs[0].type, net.inputs[0].shape)
    context, subgraph = ExecutionContext(net.plans), net.entry.subgraph
    arena = context.entry(subgraph, (x.shape,)).executor.arena
    for junk in (0xFF, 0x80, rng.randint(0, 256, arena.size)):
        arena[...] = junk
        assert_array_equal(context.run(subgraph, [x])[0], net.run(x))
