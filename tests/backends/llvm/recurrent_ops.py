"""The forms of float LSTMs. `models.py` has the plain ones."""

from tests.golden.cases import recurrent_lstm_float as floats
from tests.golden.cases import recurrent_lstm_integer as integers
from tests.support.builder import Op

_EVERYTHING = ("norm", "cifg", "projection", "projection_bias")


def float_recurrences(rng):
    for name, *form in (
        ("LSTM", "float32", (), "RELU"),
        (integers.SEQUENCE, "float32", _EVERYTHING, "TANH"),
        (integers.SEQUENCE, "float32", ("cifg",), "RELU_N1_TO_1"),
        (integers.SEQUENCE, "float32", ("projection",), "TANH"),
    ):
        yield Op(name, *floats.unidirectional(rng, name, *form))


FAMILIES = {"float_recurrences": float_recurrences}
