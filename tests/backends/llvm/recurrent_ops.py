"""The forms of float recurrent layers. `models.py` has the plain LSTMs and SVDFs."""

from tests.golden.cases import recurrent_lstm_float as floats
from tests.golden.cases import recurrent_lstm_integer as integers
from tests.golden.cases import recurrent_rnn_svdf as others
from tests.support.builder import Op

_EVERYTHING = ("norm", "cifg", "projection", "projection_bias")


def float_recurrences(rng):
    for name, *form in (
        ("LSTM", "float32", (), "RELU"),
        (integers.SEQUENCE, "float32", _EVERYTHING, "TANH"),
        (integers.SEQUENCE, "float32", ("cifg",), "RELU_N1_TO_1"),
        (integers.SEQUENCE, "int8", ("projection",), "TANH"),
    ):
        yield Op(name, *floats.unidirectional(rng, name, *form))
    yield others.float_svdf(rng, "int8", "TANH")


FAMILIES = {"float_recurrences": float_recurrences}
