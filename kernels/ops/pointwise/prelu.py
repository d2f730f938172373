"""PRELU: a leaky ReLU whose slopes are a tensor."""

from collections.abc import Sequence
from functools import partial

from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    quantization_of,
    require,
    require_same_type,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.node import Node
from motelite.kernels.ops.pointwise.base import Pointwise
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.elementwise import FloatBinary, QuantizedPRelu
from motelite.schema.tensor import TensorSpec


class PRelu(Pointwise):
    """x where x >= 0, and x * alpha elsewhere. alpha broadcasts against x.

    A quantized alpha has one scale, or one for each channel of its last axis, and then each
    channel gets its own multiplier and shift. An int16 x takes an int16 or an int8 alpha.

    >>> import numpy as np
    >>> PRelu()(np.float32([[-2, 3], [4, -8]]), np.float32([0.5, 0.25])).tolist()
    [[-1.0, 3.0], [4.0, -2.0]]
    """

    arity = 2
    types = ("float32", *QUANTIZED_TYPES)

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        x, alpha = inputs
        require_same_type(x, output)
        require_type(alpha, x.type, *(["int8"] if x.type == "int16" else []))

    def lower(self, node: Node) -> Primitive:
        (x, alpha), output = node.inputs, node.output
        if x.type == "float32":
            return FloatBinary("prelu")
        input_scale, input_zero_point = scale_and_zero_point(x)
        slopes = quantization_of(alpha)
        on_last_axis = slopes.axis == alpha.rank - 1 and not slopes.block_size
        require(on_last_axis or not slopes.per_channel, f"{alpha} must be scaled by its last axis")
        alpha_zero_point = int(slopes.zero_points[0])
        require((slopes.zero_points == alpha_zero_point).all(), f"{alpha} must have one zero point")
        requantization = partial(node.arithmetic.requantization, Family("PRELU", x.type))
        return QuantizedPRelu(
            output.shape,
            input_zero_point,
            alpha_zero_point,
            positive=requantization([input_scale], output),
            negative=requantization([input_scale, slopes.scales.ravel()], output),
        )
