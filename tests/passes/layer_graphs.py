"""Small networks of layers and the ops between them."""

import numpy as np

from tests.support.builder import Graph, Op, Tensor, build
from tests.support.data import random_constant, random_zero_point


class Layers:
    """Each method adds an op and returns its output. Scales keep values spread over their range."""

    def __init__(self, type="int8", seed=0):
        self.type, self.rng, self.ops = type, np.random.RandomState(seed), []

    def tensor(self, shape, type=None):
        type = type or self.type
        if type == "float32":
            return Tensor(type, shape)
        scale = self.rng.uniform(0.02, 0.04) / 256 ** (type == "int16")
        middle = {"int8": 0, "uint8": 128}.get(type)
        zero_point = 0 if middle is None else (random_zero_point(self.rng, type) + 3 * middle) // 4
        return Tensor(type, shape, scale, zero_point)

    def op(self, name, inputs, options=None, shape=None, type=None):
        output = self.tensor(shape or inputs[0].shape, type or inputs[0].type)
        self.ops.append(Op(name, inputs, [output], options))
        return output

    def _weights(self, x, shape, terms):
        type = {"int16": "int8"}.get(x.type, x.type)
        if type == "float32":
            return random_constant(self.rng, type, shape)
        weights = random_constant(self.rng, type, shape, 0.01 / terms**0.5)
        weights.zero_point = 120 if type == "uint8" else 0
        return weights

    def _window(self, name, x, weights, channels, stride, **options):
        batches, height, width, _ = x.shape
        shape = (batches, -(-height // stride), -(-width // stride), channels)
        options |= {"padding": "SAME", "stride_h": stride, "stride_w": stride}
        return self.op(name, [x, weights, None], options, shape)

    def conv(self, x, channels, size=1, stride=1, activation="NONE"):
        weights = self._weights(x, (channels, size, size, x.shape[-1]), size * size * x.shape[-1])
        options = {"fused_activation_function": activation}
        return self._window("CONV_2D", x, weights, channels, stride, **options)

    def depthwise(self, x, size=3, stride=1, multiplier=1):
        channels = x.shape[-1] * multiplier
        weights = self._weights(x, (1, size, size, channels), size * size)
        options = {"depth_multiplier": multiplier}
        return self._window("DEPTHWISE_CONV_2D", x, weights, channels, stride, **options)

    def dense(self, x, channels):
        terms = int(np.prod(x.shape[1:]))
        weights = self._weights(x, (channels, terms), terms)
        return self.op("FULLY_CONNECTED", [x, weights, None], {}, (x.shape[0], channels))

    def add(self, first, second, name="ADD"):
        shape = np.broadcast_shapes(first.shape, second.shape)
        return self.op(
            name, [first, second], {} if name == "MUL" else {"pot_scale_int16": False}, shape
        )

    def model(self, outputs=None):
        return build(Graph(self.ops, outputs=outputs))
