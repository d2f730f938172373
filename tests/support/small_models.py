"""Models whose answers can be worked out by hand, for testing what goes into and out of them."""

import numpy as np

import motelite
from tests.support.builder import Graph, Op, Tensor, build, constant


def _copy(type, shape, scale, zero_point, name, **fields):
    source = Tensor(type, shape, scale, zero_point, name=name, **fields)
    copied = Tensor(type, (int(np.prod(shape)),), scale, zero_point, name=f"{name} out")
    return Op("RESHAPE", [source], [copied], {"new_shape": [-1]})


def echo_model(type, shape, scale=None, zero_point=0, metadata=None, **fields):
    """Its output is its input "x", flattened."""
    return build(Graph([_copy(type, shape, scale, zero_point, "x", **fields)]), metadata=metadata)


def echo(*arguments, limits=None, **fields):
    content = echo_model(*arguments, **fields)
    return motelite.load(content, backend="numpy", limits=limits or motelite.Limits())


def quantizing_model(shape, scale, zero_point, type="int8"):
    """Float in and out, with a quantized tensor between, as the converter writes by default."""
    x, y = Tensor("float32", shape, name="x"), Tensor("float32", shape, name="y")
    quantized = Tensor(type, shape, scale, zero_point)
    return build(Graph([Op("QUANTIZE", [x], [quantized]), Op("DEQUANTIZE", [quantized], [y])]))


def pair_model(metadata=None):
    """Echoes two float inputs, "a" of 2 values and "b" of 3."""
    sizes = {"a": 2, "b": 3}
    copies = [_copy("float32", (1, n), None, 0, name) for name, n in sizes.items()]
    return build(Graph(copies), metadata=metadata)


def running_sum_model(width):
    """Its output is the sum of all its inputs since its state was reset."""
    identity = np.eye(width, dtype=np.float32)
    operands = [
        Tensor("float32", (1, width), name="x"),
        *(constant(identity), constant(identity), constant(np.zeros(width, np.float32))),
        Tensor("float32", (1, width), is_variable=True),
    ]
    return build(Graph([Op("RNN", operands, [Tensor("float32", (1, width), name="sum")], {})]))


def linear_model(weights, **fields):
    """Its output "y" is `weights` times its input "x", in float32."""
    rows, columns = np.shape(weights)
    operands = [Tensor("float32", (1, columns), name="x", **fields), constant(np.float32(weights))]
    return build(
        Graph([Op("FULLY_CONNECTED", operands, [Tensor("float32", (1, rows), name="y")], {})])
    )
