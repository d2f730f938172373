"""`motelite.tflm` gives what TFLM's wheel gave, and refuses what it refuses."""

from pathlib import Path

import numpy as np
import pytest

from motelite.models import model_path
from motelite.tflm import Interpreter, InterpreterConfig
from tests.golden.cases._control import accumulator
from tests.support.builder import Tensor, constant, one_op

DIGITS = model_path("digits_int8")
GOLDEN = np.load(Path(__file__).parents[1] / "cli" / "golden_v1.npz")
WHEELS_SMALLEST_ARENA = 5696  # This was found by bisection, for digits_int8.


def test_outputs_and_details_are_the_wheels():
    micro = Interpreter.from_file(str(DIGITS))
    for x, y in zip(GOLDEN["input0"], GOLDEN["tflm_output0"], strict=True):
        micro.set_input(x, 0)
        assert micro.invoke() == micro.reset() == 0
        assert np.array_equal(micro.get_output(0), y)
    details = micro.get_input_details(0)
    assert list(details) == ["dtype", "shape", "quantization_parameters"]
    assert (details["dtype"], details["shape"].tolist()) == (np.int8, [1, 8, 8, 1])
    quantization = details["quantization_parameters"]
    assert list(quantization) == ["scales", "zero_points", "quantized_dimension"]


def test_layers_need_the_config_that_keeps_them(capsys):
    config = InterpreterConfig.kPreserveAllTensors
    plain, keeping = (
        Interpreter.from_file(DIGITS),
        Interpreter.from_file(DIGITS, None, None, config),
    )
    keeping.set_input(GOLDEN["input0"][0], 0)
    keeping.invoke()
    assert np.array_equal(keeping.GetTensor(16, 0)["tensor_data"], GOLDEN["tflm_output0"][0])
    assert keeping.GetTensor(15, 0)["shape"].tolist() == [1, 10]
    plain.print_allocations()
    assert "head 3072 bytes" in capsys.readouterr().err
    with pytest.raises(RuntimeError):
        plain.GetTensor(15, 0)
    with pytest.raises(ValueError):
        keeping.print_allocations()


def test_reset_zeroes_resource_variables_and_does_not_initialize_them_again():
    micro, totals = Interpreter.from_bytes(accumulator()), []
    for run in range(3):
        if run == 1:
            micro.reset()
        micro.set_input(np.ones(3, np.float32), 0)
        micro.invoke()
        totals.append(micro.get_output(0)[0])
    assert totals == [11, 1, 2]


def test_an_arena_that_is_too_small():
    Interpreter.from_file(DIGITS, arena_size=WHEELS_SMALLEST_ARENA * 11 // 10)
    with pytest.raises(RuntimeError, match="too small"):
        Interpreter.from_file(DIGITS, arena_size=WHEELS_SMALLEST_ARENA - 16)


def test_an_op_that_tflm_lacks():
    model = one_op("TILE", [Tensor("float32", (2,)), constant([2])], [Tensor("float32", (4,))])
    with pytest.raises(RuntimeError, match="TILE"):
        Interpreter.from_bytes(model)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda micro: micro.get_output(3), IndexError),
        (lambda micro: micro.get_output(-1), ValueError),
        (lambda micro: micro.set_input(np.zeros((8, 8, 1), np.int8), 0), ValueError),
        (lambda micro: micro.set_input(np.zeros((1, 8, 8, 1)), 0), ValueError),
        (lambda micro: micro.from_file("none.tflite"), ValueError),
        (lambda micro: micro.from_bytes(None), ValueError),
    ],
)
def test_errors_have_the_wheels_types(call, error):
    with pytest.raises(error):
        call(Interpreter.from_file(DIGITS))
