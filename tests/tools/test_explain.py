import numpy as np
import pytest

import motelite
from motelite.interpreter.tools.debugging.explain import explain_value
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.models import NAMES
from motelite.schema.errors import InputError
from tests.support.builder import Tensor, constant, one_op
from tests.support.data import random_array


def explained(model, inputs, index):
    recording = record(Run(motelite.load(model, "tflm", backend="numpy"), inputs))
    return explain_value(recording, 0, index)


def values(explanation):
    return [stage.value for stage in explanation.stages]


def test_a_layer_worked_by_hand():
    weights = constant(np.int8([[1, 1], [3, -2]]), [1.0, 0.75])
    operands = [Tensor("int8", (1, 2), 0.5, 1), weights, constant([0, 5], [0.5, 0.375])]
    options = {"fused_activation_function": "RELU"}
    model = one_op("FULLY_CONNECTED", operands, [Tensor("int8", (1, 2), 2.0, -7)], options)
    found = explained(model, [np.int8([[-9, 2]])], [0, 1])
    multiplier = 3 * 2**29  # 0.1875 is 0.75 / 4
    assert values(found) == [-32, 5, -27, multiplier, -2, -27, -27 * multiplier, -20, -5, -12, -7]
    assert (found.stored, found.real) == (-7, 0)


def test_stages_have_the_names_of_tflms_functions():
    found = explained("digits_int8", [np.zeros((1, 8, 8, 1), np.int8)], 0)
    notes = " ".join(stage.detail for stage in found.stages)
    names = ("QuantizeMultiplier", "SaturatingRoundingDoublingHighMul", "RoundingDivideByPOT")
    assert all(name in notes for name in (*names, "MultiplyByQuantizedMultiplier"))


def test_an_average_at_the_padded_edge():
    options = {"stride_h": 2, "stride_w": 2, "filter_height": 2, "filter_width": 2}
    image, pooled = Tensor("int8", (1, 2, 3, 1), 1.0), Tensor("int8", (1, 1, 2, 1), 1.0)
    model = one_op("AVERAGE_POOL_2D", [image], [pooled], options)
    x = np.int8([9, 9, -1, 9, 9, -4]).reshape(image.shape)
    assert values(explained(model, [x], [1])) == [2, -5, -3, -3]


def test_a_product_that_broadcasts():
    operands = [Tensor("int8", (2, 1), 0.5, 1), Tensor("int8", (3,), 0.5, -2)]
    model = one_op("MUL", operands, [Tensor("int8", (2, 3), 0.5)], {})
    found = explained(model, [np.int8([[0], [5]]), np.int8([0, 0, 3])], [1, 2])
    assert values(found)[:5] == [5, 4, 3, 5, 20]
    assert values(found)[-1] == found.stored == 10


@pytest.mark.parametrize("arithmetic", ["litert", "tflm"])
@pytest.mark.parametrize("name", NAMES)
def test_the_stages_end_at_the_output_value(name, arithmetic):
    rng, network = np.random.RandomState(0), motelite.load(name, arithmetic, backend="numpy")
    recording = record(Run(network, [random_array(rng, network.inputs[0].type, (1, 8, 8, 1))]))
    for op in (0, 1, 2, 3, 4, 6):
        output = recording.layers[op].outputs[0]
        for flat in rng.randint(output.size, size=10):
            found = explain_value(recording, op, [flat])
            assert found.stages[-1].value == found.stored == output.flat[flat]


@pytest.mark.parametrize(
    ("op", "index", "cause"),
    [
        (8, [0], "has no op 8"),
        (5, [0], r"op 5 \(RESHAPE\) cannot be explained"),
        (0, [1024], r"no element \[1024\]"),
        (0, [0, 0], r"its output is \[1, 8, 8, 16\]"),
        (6, [0, -1], "no element"),
    ],
)
def test_refusals(op, index, cause):
    network = motelite.load("digits_int8", backend="numpy")
    with pytest.raises(InputError, match=cause):
        explain_value(record(Run(network, [np.zeros((1, 8, 8, 1), np.int8)])), op, index)
