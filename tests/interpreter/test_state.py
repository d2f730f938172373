"""State that carries over between runs: reset, saved, restored and pickled."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from tests.golden.cases import _control as models
from tests.golden.cases._control import binary, floats
from tests.interpreter.samples import ROW, running_sum, shift_and_scale
from tests.support import oracles
from tests.support.builder import Graph, Op, Tensor, build

# Written by the first release and never again: later ones must go on reading them.
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(params=[running_sum, models.accumulator, lambda: models.strided_stream(2)])
def load(request, backend):
    return lambda: motelite.load(request.param(), backend=backend)


def steps(net, count=3):
    (spec,) = net.inputs
    return [net.run(np.full(spec.shape, step + 1, spec.dtype)).tolist() for step in range(count)]


def test_reset_is_like_loading_again(load):
    net = load()
    first = steps(net)
    assert steps(net) != first
    net.reset()
    assert steps(net) == first


@pytest.mark.parametrize("arithmetic", ["litert", "tflm"])
def test_reset_gives_variables_their_first_values_again(arithmetic):
    """TFLM's own Reset() would leave zeros."""
    net, ones = motelite.load(models.accumulator(), arithmetic), np.ones(3, np.float32)
    sums = [net.run(ones)[0], net.run(ones)[0]]
    net.reset()
    assert [*sums, net.run(ones)[0]] == [11, 12, 11]


def test_saved_state_goes_through_a_file(load, tmp_path):
    net = load()
    fresh, first = net.save_state(), steps(net)
    np.savez(tmp_path / "state.npz", **net.save_state())
    second = steps(net)
    for restored in (net, load()):
        with np.load(tmp_path / "state.npz") as saved:
            restored.restore_state(saved)
        assert steps(restored) == second
        restored.restore_state(fresh)
        assert steps(restored) == first


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_takes_the_state_and_then_goes_its_own_way(load, clone):
    net = load()
    steps(net)
    twin = clone(net)
    assert steps(twin) == steps(net)


def test_a_pickle_keeps_the_signature_and_the_shapes():
    peek = motelite.load(models.accumulator(), backend="numpy").signature("peek")
    assert pickle.loads(pickle.dumps(peek)).run([1, 2, 3]).tolist() == [10, 40, 90]
    resized = motelite.load(shift_and_scale(), backend="numpy").resized([3], [2, 1])
    assert pickle.loads(pickle.dumps(resized)).run([0, 0, 0], [[1], [2]])[0].shape == (2, 3)


def test_state_of_version_1_opens(backend):
    """The model has each kind of state. It was saved after three runs on ones."""
    net = motelite.load(FIXTURES / "stateful.tflite", backend=backend)
    with np.load(FIXTURES / "stateful_v1.npz") as saved:
        net.restore_state(saved)
    rnn, variable, stream = net.run([[1, 1, 1]], [1, 1, 1], [[[[5]]]])
    assert rnn.tolist() == [[4, 4, 4]]
    assert variable.tolist() == [14, 24, 34]
    assert stream.ravel().tolist() == [2, 2, 10]


def test_a_state_that_does_not_fit_is_refused_and_changes_nothing():
    net = motelite.load(running_sum(), backend="numpy")
    net.run(ROW)
    saved = net.save_state()
    header, key = saved
    for state, cause in (
        ({}, "does not come from save_state"),
        (motelite.load(models.accumulator(), backend="numpy").save_state(), "another model"),
        (saved | {header: saved[header] + 1}, "format version is 2"),
        (saved | {key: np.zeros(2)}, r"holds float64\[2\] instead"),
    ):
        with pytest.raises(motelite.InputError, match=cause):
            net.restore_state(state)
    assert_array_equal(net.run(ROW), 2 * ROW)


def test_a_variable_keeps_its_shape():
    net = motelite.load(models.accumulator(), backend="numpy")
    with pytest.raises(motelite.OpError, match="cannot change its shape"):
        net.resized([2, 3])


STREAM = [np.int8([[[[run, -run]]]]) for run in range(1, 8)]


@pytest.mark.parametrize("is_variable", [True, False])
def test_a_skipped_run_gives_the_last_outputs(backend, is_variable):
    net = motelite.load(models.strided_stream(3, is_variable), backend=backend)
    firsts = [net.run(x)[0, :, 0, 0].tolist() for x in STREAM]
    assert firsts == [[0, 0, 0]] * 2 + [[2, 4, 6]] * 3 + [[8, 10, 12]] * 2
    assert [len(net.trace(x)) for x in STREAM[:2]] == [3, 4]


@pytest.mark.skipif(not oracles.installed(), reason="needs the runtimes")
def test_whole_runs_of_a_strided_stream_equal_tflm():
    model = models.strided_stream(3)
    expected = oracles.run("tflm", model, [[x] for x in STREAM]).outputs
    net = motelite.load(model, "tflm")
    assert_array_equal([[net.run(x)] for x in STREAM][2::3], expected[2::3])


def test_skipping_inside_control_flow_is_refused():
    def remember(value):
        return [Op("CIRCULAR_BUFFER", [value], [models.like(value)], {"cycles_max": 2})]

    model = models.branch(Tensor("int8", (1, 1, 1, 1), 1.0), remember, remember)
    with pytest.raises(motelite.OpError, match=r"CIRCULAR_BUFFER.*only outside control flow"):
        motelite.load(model, backend="numpy").run([True], [[[[1]]]])


def test_an_op_cannot_write_a_variable_that_it_reads():
    memory = floats(1, is_variable=True)
    with pytest.raises(motelite.ModelError, match="is a variable"):
        motelite.load(build(Graph([binary("Custom", memory, floats(1), memory)])))
