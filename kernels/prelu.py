"""PRELU: y = x where x >= 0, and x * alpha elsewhere. alpha is a tensor of slopes.

With quantized tensors, each branch is one MultiplyByQuantizedMultiplier:

    x >= 0:  y = x * (input_scale / output_scale)
    x <  0:  y = x * alpha * (input_scale * alpha_scale[channel] / output_scale)

Here x, alpha and y are the quantized values less their zero points.
"""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.checks import (
    broadcast_shape,
    quantization_of,
    require,
    require_type,
    scale_and_zero_point,
)
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.params import Arrays, Params
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import guard_overflow
from motelite.schema.tensor import Array, Shape, TensorSpec


class PReluParams(Params):
    """Each Requantization holds multipliers and shifts, and the output's zero point and range."""

    shape: Shape  # This is the output's shape.
    input_zero_point: int
    alpha_zero_point: int
    positive: Requantization  # It has one multiplier.
    negative: Requantization  # It has the channel multipliers, one for each of alpha's scales.

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec(kind, self.shape or (1,)) for kind in ("int64", "int64", "bool")]


class PRelu(Kernel):
    """`PRelu()(x, alpha)`, where alpha broadcasts against x.

    >>> PRelu()(np.float32([[-2, 3], [4, -8]]), np.float32([0.5, 0.25])).tolist()
    [[-1.0, 3.0], [4.0, -2.0]]
    """

    types = ("float32", "int8", "uint8", "int16")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        x, alpha = node.operands(2)
        self.check_types(x, node.output)
        if x.type == "int16":
            require_type(alpha, "int16", "int8")  # A 16x8 model may have int8 slopes.
        else:
            require_type(alpha, x.type)
        output = node.output.with_shape(broadcast_shape(x, alpha))
        if x.type == "float32":
            self.params = FloatBinary("prelu")
            return [output]

        # The int8 and int16 paths share these multipliers. The runtime chooses their rounding.
        input_scale, input_zero_point = scale_and_zero_point(x)
        alpha_scales, alpha_zero_point = _channel_scales(alpha)
        requantization, variant = node.arithmetic.requantization, KernelVariant("PRELU", x.type)
        positive = requantization(variant, [input_scale], output)
        negative = requantization(variant, [input_scale, alpha_scales], output)
        largest_x = largest_magnitude(x.type, input_zero_point)
        largest_product = largest_x * largest_magnitude(alpha.type, alpha_zero_point)
        self.params = PReluParams(
            output.shape,
            input_zero_point,
            alpha_zero_point,
            guard_overflow(node, positive, largest_x),
            guard_overflow(node, negative, largest_product),
        )
        return [output]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        params, (x, alpha) = self.params, inputs
        if not isinstance(params, PReluParams):  # This is the float32 path.
            np.multiply(x, alpha, out=outputs[0])
            np.copyto(outputs[0], x, where=x >= 0)
            return

        # int8, uint8 and int16 all widen to int64, which holds any product of x and alpha.
        y, centered, product, is_positive = outputs  # The scratch arrays follow the output.
        y = y.reshape(centered.shape)
        np.subtract(x, params.input_zero_point, out=centered, dtype=np.int64)
        np.subtract(alpha, params.alpha_zero_point, out=product, dtype=np.int64)
        product *= centered
        np.greater_equal(centered, 0, out=is_positive)
        # `apply` requantizes its first array in place, and stores the result in the second.
        params.positive.apply(centered, y)
        params.negative.apply(product, y)
        np.copyto(y, centered, casting="unsafe", where=is_positive)


def _channel_scales(alpha: TensorSpec) -> tuple[Array, int]:
    """alpha's one scale, or one for each channel of its last axis, and its zero point."""
    slopes = quantization_of(alpha)
    on_last_axis = slopes.axis == alpha.rank - 1 and not slopes.block_size
    require(on_last_axis or not slopes.per_channel, f"{alpha} must be scaled by its last axis")
    zero_point = int(slopes.zero_points[0])
    require((slopes.zero_points == zero_point).all(), f"{alpha} must have one zero point")
    return slopes.scales.ravel(), zero_point


KERNELS = {"PRELU": PRelu()}
