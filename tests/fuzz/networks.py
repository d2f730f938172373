"""Sound networks of layers and the ops between them, which the passes will want to fuse."""

import numpy as np

from tests.passes.layer_graphs import Layers
from tests.support.builder import constant

_CHANNELS = (1, 3, 4, 8, 16, 17, 24, 32, 48, 70)


def random_network(chance):
    net = Layers(chance.choice(("int8", "int8", "uint8", "int16")), chance.getrandbits(32))
    shape = (chance.choice((1, 1, 2)), chance.randint(1, 12), chance.randint(1, 12))
    made = [net.tensor((*shape, chance.choice(_CHANNELS)))]
    for _ in range(chance.randint(2, 6)):
        x = made[-1] if chance.random() < 0.8 else chance.choice(made)
        made.append(chance.choice(_STEPS)(chance, net, x, made))
    return net.model()


def _conv(chance, net, x, made):
    channels, activation = chance.choice((x.shape[-1], *_CHANNELS[:6])), ("NONE", "RELU", "RELU6")
    size, stride = chance.choice((1, 1, 2, 3)), chance.choice((1, 1, 2))
    return net.conv(x, channels, size, stride, chance.choice(activation))


def _depthwise(chance, net, x, made):
    size, stride, multiplier = map(chance.choice, ((2, 3, 3, 5), (1, 1, 2), (1, 1, 1, 2)))
    return net.depthwise(x, size, stride, multiplier)


def _residual(chance, net, x, made):
    other = chance.choice([each for each in made if each.shape == x.shape])
    return net.add(x, other, chance.choice(("ADD", "ADD", "SUB", "MUL")))


def _table(chance, net, x, made):
    return net.op(chance.choice(("RELU", "QUANTIZE")), [x])


def _moved(net, name, x, argument, shape):
    y = net.op(name, [x, constant(np.int32(argument))], shape=tuple(map(int, shape)))
    y.scale, y.zero_point = x.scale, x.zero_point
    return y


def _pad(chance, net, x, made):
    margins = [(0, 0), *((chance.randint(0, 2), chance.randint(0, 2)) for _ in "hw"), (0, 0)]
    return _moved(net, "PAD", x, margins, np.add(x.shape, np.sum(margins, axis=1)))


def _transpose(chance, net, x, made):
    order = chance.choice(((0, 2, 1, 3), (0, 3, 1, 2), (0, 2, 3, 1)))
    return _moved(net, "TRANSPOSE", x, order, np.take(x.shape, order))


_STEPS = (*[_conv] * 3, *[_depthwise] * 2, *[_residual] * 2, _table, _pad, _transpose)
