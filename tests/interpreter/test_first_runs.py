"""The first run goes without the compiler, and no output shows when the compiler took over."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import motelite
from motelite._frozen import frozen
from motelite.litert import Interpreter
from motelite.models import model_path
from tests.golden.cases._control import accumulator
from tests.support.builder import Tensor, constant
from tests.support.data import random_array

pytest.importorskip("llvmlite")


@pytest.fixture
def compiles(monkeypatch):
    from motelite.interpreter.native import NativeBackend

    calls, original = [], NativeBackend.compile
    monkeypatch.setattr(NativeBackend, "compile", lambda *x: calls.append(1) or original(*x))
    return calls


@pytest.mark.parametrize(
    ("model", "expected"), [("digits_int8", [0, 1, 1]), ("digits_float", [1] * 3)]
)
def test_only_an_integer_model_waits_for_its_second_run(compiles, model, expected):
    network, counts, outputs = motelite.load(model), [], set()
    x = random_array(np.random.RandomState(0), network.inputs[0].type, network.inputs[0].shape)
    for _ in range(3):
        outputs.add(network.run(x).tobytes())
        counts.append(len(compiles))
    assert counts == expected and len(outputs) == 1


def test_state_outlasts_the_compile(compiles):
    network = motelite.load(accumulator(Tensor("int32", (3,)), constant([10, 20, 30])))
    assert [network.run([1, 2, 3])[1] for _ in range(4)] == [22, 24, 26, 28] and compiles


def test_an_interpreter_keeps_its_inputs_and_its_views(compiles):
    golden = np.load(Path(__file__).parents[1] / "cli" / "golden_v1.npz")
    interpreter = Interpreter(str(model_path("digits_int8")), arithmetic="tflm")
    interpreter.allocate_tensors()
    (x,), (y,) = interpreter.get_input_details(), interpreter.get_output_details()
    x, y = interpreter.tensor(x["index"]), interpreter.tensor(y["index"])
    for sample, runs in (0, 3), (1, 1):
        x()[...] = golden["input0"][sample]
        for _ in range(runs):
            interpreter.invoke()
            assert_array_equal(y(), golden["tflm_output0"][sample])
    assert compiles


def test_a_frozen_class_behaves_as_a_frozen_dataclass():
    @frozen()
    class Point:
        x: int
        y: int = 2

    assert Point(1) == Point(y=2, x=1) != dataclasses.replace(Point(1), y=3)
    assert len({Point(1), Point(1, 2)}) == 1 and repr(Point(1)).endswith("Point(x=1, y=2)")
    with pytest.raises(dataclasses.FrozenInstanceError):
        Point(1).x = 2
    for values, named in ((), {}), ((1, 2, 3), {}), ((1,), {"x": 1}), ((1,), {"z": 1}):
        with pytest.raises(TypeError):
            Point(*values, **named)
