"""TRANSPOSE_CONV: each input pixel adds the filter, times its value, to a patch of the output.

The inputs are the output's shape, the filter as [output channels, height, width, channels], the
image and a bias. Quantization is as in conv.py. The NumPy code is in
common/transposed_convolution.py.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import integers_of, require, type_range
from motelite.kernels.common.linear import LinearOperands
from motelite.kernels.common.transposed_convolution import TransposeConvolution
from motelite.kernels.conv import ConvKernel
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Requantization, activation_bounds
from motelite.schema.tensor import TensorSpec


class TransposeConv(ConvKernel):
    op = "TRANSPOSE_CONV"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        shape, weights, image, bias = node.operands(3, 1)
        layer, arithmetic = self.layer(node, image, weights, bias, axis=0), node.arithmetic
        if image.type in ("int8", "int16") and not arithmetic.activates_transpose_conv:
            if activation_bounds(node.output, layer.activation) != type_range(node.output):
                node.warn(f"{arithmetic.name} ignores its fused {layer.activation}")
            layer = replace(layer, activation="NONE")
        if arithmetic.trusts_output_shape and self._fits_output(layer):
            shape = TensorSpec.of(np.array(node.output.shape, np.int64))
        conv = transposed_convolution_of(self, layer, shape)
        is_symmetric = image.type == "int16" and arithmetic.symmetric_int16_transpose_conv
        output = conv.output
        if (
            is_symmetric
            and isinstance(output, Requantization)
            and (conv.input_zero_point or output.zero_point)
        ):
            node.warn(f"{arithmetic.name} ignores the zero points of {image} and {node.output}")
            conv = replace(conv, input_zero_point=0, output=replace(output, zero_point=0))
        self.params = layer.hybrid(conv) if layer.is_hybrid else conv
        return [node.output.with_shape(conv.output_shape)]

    def _fits_output(self, layer: LinearOperands) -> bool:
        """The declared shape no longer fits once an input has been resized."""
        image, declared = layer.input.shape, layer.node.output.shape
        return (
            len(declared) == self.rank
            and (declared[0], declared[-1]) == (image[0], layer.channels)
            and self.window(declared[1:-1], layer.weights.shape[1:-1]).output == image[1:-1]
        )


def transposed_convolution_of(
    op: ConvKernel, layer: LinearOperands, output_shape: TensorSpec
) -> TransposeConvolution:
    image = layer.input
    batches, channels = image.shape[0], image.shape[-1]
    require(
        layer.weights.shape[-1] == channels,
        f"filter {layer.weights} must end with the channels of {image}",
    )
    require(output_shape.size == image.rank, f"{output_shape} must hold {image.rank} sizes")
    shape = integers_of(output_shape)
    require(
        (shape[0], shape[-1]) == (batches, layer.channels),
        f"output shape {list(shape)} must have {batches} batches and {layer.channels} channels",
    )
    layer.node.check_size(layer.node.output.with_shape(shape))
    filters = np.ascontiguousarray(np.moveaxis(layer.weight_values(), layer.channel_axis, 0))
    forward = op.window(shape[1:-1], filters.shape[1:-1])
    return TransposeConvolution(
        # As in TFLM, the input need not have the size that the forward convolution gives.
        window=replace(forward, output=image.shape[1:-1]),
        batches=batches,
        channels=channels,
        weights=filters,
        **layer.quantization(),
    )


KERNELS = {"TRANSPOSE_CONV": TransposeConv()}
