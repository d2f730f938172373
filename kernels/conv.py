"""CONV_2D. The filter is [output channels, height, width, input channels of one group].

With quantized tensors, each output channel c has a multiplier and a shift of its own:

    multiplier[c], shift[c] = QuantizeMultiplier(input_scale * filter_scale[c] / output_scale)

The ratio is formed in float64. int8 rounds twice, in MultiplyByQuantizedMultiplier, and 16x8 rounds
its 64-bit sums once, with a 16-bit multiplier. XNNPACK multiplies in float32 instead.
A runtime's table names the rule: see FIXED_POINT in runtimes/litert.py, which TFLM shares.

`reference_conv` is the whole int8 computation, to read or to port. A model runs the faster
`WindowedParams.execute` in common/convolution.py, which a test holds to the same integers. It sums
by im2col and a matrix product, and rounds in quantization/requantization.py, or in
folded_rounding.py where the two roundings fold into one shift.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from motelite.kernels.common.checks import require, require_rank
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.linear import INPUT_TYPES, LinearOperands
from motelite.kernels.common.window import Window
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.fixed_point import multiply_by_quantized_multiplier
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.tensor import Array, Shape, TensorSpec


def reference_conv(params: Convolution, image: Array) -> Array:
    """TFLM's ConvPerChannel, one value at a time: int8 in and out, with an int32 accumulator."""
    window, filters, output = params.window, params.weights, params.output
    assert isinstance(output, Requantization)
    multipliers, shifts = (np.resize(x, len(filters)) for x in (output.multipliers, output.shifts))
    result = np.empty(params.output_shape, np.int8)
    for batch, out_y, out_x, channel in np.ndindex(result.shape):
        group = channel // (len(filters) // params.groups)
        accumulator = int(params.bias[channel])
        for filter_y, filter_x, depth in np.ndindex(filters.shape[1:]):
            y = out_y * window.stride[0] + filter_y * window.dilation[0] - window.before[0]
            x = out_x * window.stride[1] + filter_x * window.dilation[1] - window.before[1]
            if 0 <= y < window.input[0] and 0 <= x < window.input[1]:  # Padding adds nothing.
                value = int(image[batch, y, x, group * filters.shape[3] + depth])
                weight = int(filters[channel, filter_y, filter_x, depth])
                accumulator += (value - params.input_zero_point) * weight
        scaled = multiply_by_quantized_multiplier(
            accumulator, multipliers[channel], shifts[channel]
        )
        clamped = min(max(int(scaled) + output.zero_point, output.low), output.high)
        result[batch, out_y, out_x, channel] = clamped
    return result


class ConvKernel(Kernel):
    """The options and checks of every op that filters a [batch, height, width, channels] image."""

    padding: str = "SAME"
    stride_h: int = 0  # An op with no options is refused, as it is by the runtimes.
    stride_w: int = 0
    dilation_h_factor: int = 1
    dilation_w_factor: int = 1
    fused_activation_function: str = "NONE"
    quantized_bias_type: str = "float32"  # The schema's default means "not set".

    types = INPUT_TYPES
    rank = 4
    op = ""

    def window(self, image: Shape, filter: Shape) -> Window:
        dilation = (self.dilation_h_factor, self.dilation_w_factor)
        return Window.of(self.padding, image, filter, (self.stride_h, self.stride_w), dilation)

    def layer(
        self, node: Node, image: TensorSpec, weights: TensorSpec, bias: TensorSpec, axis: int
    ) -> LinearOperands:
        """The checked operands. `axis` is the filter's axis of output channels."""
        self.check_types(image, node.output)
        require_rank(image, self.rank)
        require_rank(weights, self.rank)
        require(weights.size > 0, f"filter {weights} is empty")
        require(image.shape[-1] > 0, f"{image} has no channels")
        activation, bias_type = self.fused_activation_function, self.quantized_bias_type
        return LinearOperands(
            self.op, node, image, weights, bias, axis, activation, bias_type, asymmetric=True
        )

    def lower(self, layer: LinearOperands, product: Any) -> Sequence[TensorSpec]:
        self.params = layer.hybrid(product) if layer.is_hybrid else product
        return [layer.node.output.with_shape(product.output_shape)]


class Conv2D(ConvKernel):
    op = "CONV_2D"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        image, weights, bias = node.operands(2, 1)
        layer = self.layer(node, image, weights, bias, axis=0)
        # LiteRT quantizes a hybrid layer's input symmetrically, unless the filter's scales differ.
        has_scales = layer.is_hybrid and not layer.is_blockwise
        per_channel = has_scales and bool(np.ptp(layer.weight_scales()))
        layer = replace(layer, asymmetric=per_channel)
        self.params = conv = convolution_of(self, layer, layer.weight_values())
        if layer.is_hybrid:
            rows = None
            if (
                layer.is_qd8
                and conv.groups == conv.window.taps == self.stride_h * self.stride_w == 1
            ):
                # XNNPACK runs it as a FULLY_CONNECTED, whose rows are the pixels.
                rows = (image.size // conv.channels, conv.channels), 1, (*image.shape[:-1], 1)
            self.params = replace(layer.hybrid(conv, rows), weight_scale_first=per_channel)
        return [node.output.with_shape(conv.output_shape)]


def convolution_of(op: ConvKernel, layer: LinearOperands, filters: Array) -> Convolution:
    image = layer.input
    groups, left_over = divmod(image.shape[-1], filters.shape[-1])
    require(
        not left_over and layer.channels % groups == 0,
        f"filter {layer.weights} does not divide the channels of {image} into equal groups",
    )
    return Convolution(
        window=op.window(image.shape[1:-1], filters.shape[1:-1]),
        batches=image.shape[0],
        channels=image.shape[-1],
        weights=filters,
        groups=groups,
        copy_allowance=layer.node.copy_allowance,
        **layer.quantization(),  # It has the bias, zero points, multipliers and shifts.
    )


KERNELS = {"CONV_2D": Conv2D()}
