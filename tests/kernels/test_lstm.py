"""What the golden LSTM cases cannot show: refusals, and forms that the runtimes get wrong."""

import numpy as np
import pytest

import motelite
from motelite.schema.errors import OpError
from tests.golden.cases import recurrent_lstm_float, recurrent_lstm_integer
from tests.golden.cases._recurrent import LstmLayer, floats
from tests.kernels.recurrent_ops import rng, run, with_fields, with_input
from tests.support.builder import Op, Tensor

SEQUENCE = "UNIDIRECTIONAL_SEQUENCE_LSTM"


def float_lstm(features=(), batches=2, steps=4, **options):
    layer = LstmLayer(features, inputs=3, cells=5, width=5)
    inputs = [Tensor("float32", (batches, steps, 3)), *layer.float_parameters(rng(), "float32")]
    options = {"fused_activation_function": "TANH"} | options
    output = Tensor("float32", (batches, steps, 5))
    return Op(SEQUENCE, [*inputs, *layer.float_states(batches), *[None] * 4], [output], options)


def integer_lstm(**fields):
    return recurrent_lstm_integer.lstm(rng(), **fields)


def basic_lstm():
    return recurrent_lstm_integer.basic(rng(), variables=True)


def bidirectional_lstm():
    return recurrent_lstm_float.bidirectional(rng(), "float32", (), "weighted", merge=False)


def with_intermediates(op, count):
    op.intermediates = [Tensor("int8", (0,), 0.01) for _ in range(count)]
    return op


REFUSED = [
    (with_fields(float_lstm(), 18, is_variable=False), "must be a variable tensor"),
    (with_fields(float_lstm(), 19, shape=(1, 5)), "must hold 2 x 5 values"),
    (with_fields(float_lstm(), 0, shape=(2, 4, 7)), r"must have shape \[5, 7\]"),
    (with_fields(float_lstm(), 0, shape=(3,)), "must have rank 2 or 3"),
    (with_fields(float_lstm(), 0, type="int32"), "must be float32 or int8 or int16"),
    (with_input(float_lstm(), 1, None), "the input gate needs input weights"),
    (with_input(float_lstm(), 13, None), "the forget gate needs"),
    (with_input(float_lstm(), 6, floats(rng(), 5)), r"must have shape \[5, 5\]"),
    (with_input(float_lstm(), 17, floats(rng(), 5)), "no projection weights"),
    (with_input(float_lstm(), 21, floats(rng(), 5)), "only some gates have layer normalization"),
    (with_input(float_lstm(("peephole",)), 10, None), "only some gates have peepholes"),
    (with_fields(integer_lstm(), 2, zero_point=3), "must have zero point 0"),
    (with_fields(integer_lstm(), 18, scale=None), "must be quantized"),
    (integer_lstm(cell_scale=8.0), "must be from 2..-30 to 1"),
    (integer_lstm(type="int16", features=("cifg",)), "it needs int8 input"),
    (with_intermediates(integer_lstm(features=("norm",)), 0), "5 intermediates"),
    (with_intermediates(integer_lstm(op="LSTM"), 12), "8-bit gates"),
    (with_fields(basic_lstm(), 4, type="int8"), "must be int16"),
    (with_fields(basic_lstm(), 1, shape=(9, 9)), "must have shape"),
    (with_input(bidirectional_lstm(), 39, None), "must be float32"),
    (with_fields(bidirectional_lstm(), 39, shape=(9, 9, 2)), "must be as long as"),
]


@pytest.mark.parametrize(("op", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_refusal_names_the_cause(op, cause):
    with pytest.raises(motelite.MoteliteError, match=cause):
        run(op)


@pytest.mark.parametrize(("batches", "steps"), [(0, 4), (2, 0)])
def test_an_empty_sequence_gives_an_empty_output(batches, steps):
    assert run(float_lstm(batches=batches, steps=steps)).shape == (batches, steps, 5)


def test_lstm_with_no_activation_follows_the_definition():
    op = float_lstm(fused_activation_function="NONE")
    x = np.float32(rng().uniform(-1, 1, (2, 4, 3)))
    result = run(op, [x])
    hidden = cell = np.zeros((2, 5))
    for step in range(4):
        admit, forget, candidate, output = (
            x[:, step] @ op.inputs[1 + gate].value.T
            + hidden @ op.inputs[5 + gate].value.T
            + op.inputs[12 + gate].value
            for gate in range(4)
        )
        cell = cell / (1 + np.exp(-forget)) + candidate / (1 + np.exp(-admit))
        hidden = cell / (1 + np.exp(-output))
        np.testing.assert_allclose(result[:, step], hidden, atol=1e-5)


def test_merged_outputs_are_the_two_outputs_side_by_side_for_every_batch():
    layer = LstmLayer((), inputs=3, cells=4, width=4)
    parameters = [layer.float_parameters(np.random.RandomState(seed), "int8") for seed in (1, 2)]
    inputs = [Tensor("float32", (3, 5, 3)), *parameters[0], *parameters[1]]
    inputs += [*layer.float_states(3), *layer.float_states(3)]

    def outputs(merge, widths):
        options = {"fused_activation_function": "TANH", "time_major": False, "merge_outputs": merge}
        results = [Tensor("float32", (3, 5, width)) for width in widths]
        return run(Op("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, results, options))

    np.testing.assert_array_equal(outputs(True, [8]), np.concatenate(outputs(False, [4, 4]), -1))


def test_an_integer_lstm_with_another_activation_is_refused_unless_a_runtime_is_named():
    op = integer_lstm()
    with_tanh = run(op, arithmetic="litert")
    op.options["fused_activation_function"] = "RELU"
    with pytest.raises(OpError, match="only TANH"):
        run(op)
    with pytest.warns(UserWarning, match="only TANH"):
        np.testing.assert_array_equal(run(op, arithmetic="litert"), with_tanh)
