"""Every op that reads a scale, as a function of its input's and its output's.

A form takes `Operands` and gives an Op. Ops that only move values are not among them.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from tests.golden.cases import recurrent_lstm_integer
from tests.golden.cases._linear import ACTIVATIONS, pick
from tests.support.builder import Op, Tensor, constant
from tests.support.data import random_constant, random_scale, random_tensor, type_range

EVERY_TYPE, SIGNED, BYTES = ("int8", "uint8", "int16"), ("int8", "int16"), ("int8", "uint8")
ROW, IMAGE = (1, 256), (1, 4, 4, 16)


@dataclass
class Operands:
    rng: np.random.RandomState
    type: str
    input_scale: float
    output_scale: float

    def input(self, shape=ROW, **fields):
        return random_tensor(self.rng, self.type, shape, self.input_scale, **fields)

    def other(self, shape=ROW):
        """A second input, whose scale is near the first's or the output's."""
        near = pick(self.rng, (self.input_scale, self.output_scale))
        factor = pick(self.rng, (1, 0.25, random_scale(self.rng, 1 / 8, 8)))
        return random_tensor(self.rng, self.type, shape, float(np.float32(near * factor)))

    def output(self, shape=ROW, type=None):
        return random_tensor(self.rng, type or self.type, shape, self.output_scale)

    def fused(self, **options):
        return {"fused_activation_function": pick(self.rng, ACTIVATIONS), **options}

    def weights(self, shape, channels=None, axis=0):
        is_unsigned = self.type == "uint8"
        scale = random_scale(self.rng, 2**-10, 2**-4, None if is_unsigned else channels)
        type, zero_point = ("uint8", 120) if is_unsigned else ("int8", 0)
        low = type_range(type)[0] + 1
        return random_constant(self.rng, type, shape, scale, zero_point, low=low, axis=axis)

    def bias(self, weights, channels):
        type = "int64" if self.type == "int16" else "int32"
        scale = np.float32(self.input_scale) * np.float32(weights.scale)
        return random_constant(self.rng, type, (channels,), scale, low=-9000, high=9000)


def unary(name, at, options=None):
    return Op(name, [at.input()], [at.output()], options)


def squashing(name, at):
    """To the output that converters write."""
    bits = 15 if at.type == "int16" else 7 if name == "TANH" else 8
    zero_point = 0 if at.type == "int16" else type_range(at.type)[0] + 128 * (name == "TANH")
    return Op(name, [at.input()], [Tensor(at.type, ROW, 2.0**-bits, zero_point)])


def softmax(at, type=None):
    low, high = type_range(type or at.type)
    scale, zero_point = (2**-15, 0) if at.type == "int16" else (1 / (high - low + 1), low)
    output = Tensor(type or at.type, (16, 16), scale, zero_point)
    return Op("SOFTMAX", [at.input((16, 16))], [output], {"beta": 1.0})


def log_softmax(at):
    output = Tensor(at.type, (16, 16), 1 / 16, type_range(at.type)[1])
    return Op("LOG_SOFTMAX", [at.input((16, 16))], [output], {})


def l2_normalization(at):
    output = Tensor(at.type, (16, 16), 1 / 128, type_range(at.type)[0] + 128)
    return Op("L2_NORMALIZATION", [at.input((16, 16))], [output], {})


def binary(name, at, **options):
    options = at.fused(**options) if name in ("ADD", "SUB", "MUL", "DIV") else {}
    return Op(name, [at.input(), at.other()], [at.output()], options)


def comparison(name, at):
    return Op(name, [at.input(), at.output()], [Tensor("bool", ROW)], {})


def add_n(at):
    return Op("ADD_N", [at.input(zero_point=3) for _ in range(3)], [at.output()], {})


def prelu(at):
    return Op("PRELU", [at.input(), at.weights(ROW[1:])], [at.output()])


def requantize(type, at):
    return Op("QUANTIZE", [at.input()], [at.output(type=type)])


def quantize(at):
    return Op("QUANTIZE", [Tensor("float32", ROW)], [at.output()])


def dequantize(at):
    return Op("DEQUANTIZE", [at.input()], [Tensor("float32", ROW)])


def reduction(name, at):
    shape = (1, 1, 3, 64) if name == "REDUCE_PROD" else (1, 3, 3, 64)
    inputs = [at.input(shape), constant([1, 2])]
    return Op(name, inputs, [at.output((1, 1, 1, 64))], {"keep_dims": True})


def cumsum(at):
    return Op("CUMSUM", [at.input((4, 64)), constant(0)], [at.output((4, 64))], {})


def pool(name, at):
    x, sizes = at.input(IMAGE), dict.fromkeys(("filter_height", "filter_width"), 2)
    options = at.fused(padding="SAME", stride_h=1, stride_w=1, **sizes)
    return Op(name, [x], [Tensor(at.type, IMAGE, x.scale, x.zero_point)], options)


def concatenation(at):
    return Op("CONCATENATION", [at.input(), at.other()], [at.output((2, 256))], {"axis": 0})


def convolution(name, at):
    is_depthwise = name == "DEPTHWISE_CONV_2D"
    weights = at.weights((1 if is_depthwise else 16, 3, 3, 16), 16, 3 * is_depthwise)
    inputs = [at.input(IMAGE), weights, at.bias(weights, 16)]
    options = at.fused(padding="SAME", stride_h=1, stride_w=1)
    if name == "TRANSPOSE_CONV":
        inputs = [constant(IMAGE), weights, inputs[0], inputs[2]]
    return Op(
        name,
        inputs,
        [at.output(IMAGE)],
        options | {"depth_multiplier": 1} if is_depthwise else options,
    )


def fully_connected(at, channels=None):
    weights = at.weights((16, 4), channels)
    inputs = [at.input((16, 4)), weights, at.bias(weights, 16)]
    return Op("FULLY_CONNECTED", inputs, [at.output((16, 16))], at.fused())


def batch_matmul(at):
    right = random_tensor(at.rng, at.type, (1, 4, 16), zero_point=0)
    return Op("BATCH_MATMUL", [at.input((1, 16, 4)), right], [at.output((1, 16, 16))], {})


def svdf(at):
    state = Tensor("int16", (4, 32), at.other().scale / 64, is_variable=True)
    times = random_constant(at.rng, "int16", (16, 2), random_scale(at.rng, 2**-16, 2**-12))
    bias = random_constant(at.rng, "int32", (16,), state.scale * times.scale, low=-99, high=99)
    inputs = [at.input((4, 8)), at.weights((16, 8)), times, bias, state]
    options = {"rank": 1, "fused_activation_function": "RELU"}
    return Op("SVDF", inputs, [at.output((4, 16))], options)


def lstm(at):
    """The output's scale is the hidden state's too."""
    op = recurrent_lstm_integer.lstm(at.rng, type=at.type)
    op.inputs[0].scale = at.input_scale
    for tensor in (op.inputs[18], *op.outputs, *op.intermediates[-1:]):
        tensor.scale = at.output_scale
    return op


def _named(form, names, types, **options):
    return [(name, partial(form, name, **options), types) for name in names.split()]


_ROWS = [
    *_named(unary, "RELU RELU6 LOGISTIC TANH", EVERY_TYPE),
    *_named(unary, "RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", BYTES),
    *_named(unary, "ABS EXP LOG SQRT RSQRT", SIGNED),
    *_named(unary, "ELU", ("int8",)),
    *_named(unary, "GELU", EVERY_TYPE, options={}),
    *_named(unary, "LEAKY_RELU", EVERY_TYPE, options={"alpha": 0.2}),
    *_named(binary, "ADD SUB MUL DIV MAXIMUM", EVERY_TYPE),
    *_named(binary, "SQUARED_DIFFERENCE", SIGNED),
    *_named(comparison, "EQUAL NOT_EQUAL LESS GREATER_EQUAL", EVERY_TYPE),
    *_named(reduction, "MEAN SUM", EVERY_TYPE),
    *_named(reduction, "REDUCE_PROD", SIGNED),
    *_named(pool, "AVERAGE_POOL_2D MAX_POOL_2D", EVERY_TYPE),
    *_named(convolution, "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV", EVERY_TYPE),
    *((f"{op}-usual", partial(squashing, op), EVERY_TYPE) for op in ("LOGISTIC", "TANH")),
    *(
        (f"{op}-shifted", partial(binary, op, pot_scale_int16=True), ("int16",))
        for op in ("ADD", "SUB")
    ),
    *((f"QUANTIZE-to-{to}", partial(requantize, to), EVERY_TYPE) for to in (*EVERY_TYPE, "int32")),
    ("QUANTIZE-floats", quantize, EVERY_TYPE),
    ("DEQUANTIZE", dequantize, EVERY_TYPE),
    ("SOFTMAX", softmax, EVERY_TYPE),
    ("SOFTMAX-to-int16", partial(softmax, type="int16"), ("int8",)),
    ("LOG_SOFTMAX", log_softmax, BYTES),
    ("L2_NORMALIZATION", l2_normalization, BYTES),
    ("ADD_N", add_n, ("int8",)),
    ("CUMSUM", cumsum, ("int8",)),
    ("PRELU", prelu, EVERY_TYPE),
    ("CONCATENATION", concatenation, ("uint8",)),
    ("FULLY_CONNECTED", fully_connected, EVERY_TYPE),
    ("FULLY_CONNECTED-channels", partial(fully_connected, channels=16), SIGNED),
    ("BATCH_MATMUL", batch_matmul, SIGNED),
    ("SVDF", svdf, ("int8",)),
    ("LSTM", lstm, SIGNED),
]
FORMS = {f"{name}-{type}": (form, type) for name, form, types in _ROWS for type in types}
