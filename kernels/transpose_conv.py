"""TRANSPOSE_CONV and CONV_3D_TRANSPOSE."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from motelite.kernels.common.checks import integers_of, require, type_range
from motelite.kernels.common.linear import LinearOperands
from motelite.kernels.common.transposed_convolution import TransposeConvolution
from motelite.kernels.conv import ConvKernel
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import activation_bounds
from motelite.schema.tensor import TensorSpec


class TransposeConv(ConvKernel):
    """Weights are [output channels, height, width, channels]."""

    op = "TRANSPOSE_CONV"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        shape, weights, image, bias = node.operands(3, 1)
        layer = self.layer(node, image, weights, bias, axis=0)
        if image.type in ("int8", "int16") and not node.arithmetic.activates_transpose_conv:
            if activation_bounds(node.output, layer.activation) != type_range(node.output):
                node.warn(f"{node.arithmetic.name} ignores its fused {layer.activation}")
            layer = replace(layer, activation="NONE")
        if node.arithmetic.trusts_output_shape and self._fits_output(layer):
            shape = TensorSpec.of(np.array(node.output.shape, np.int64))
        return self.lower(layer, transposed_convolution_of(self, layer, shape))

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
        # An input of another extent than the forward convolution gives is spread all the same.
        window=replace(forward, output=image.shape[1:-1]),
        batches=batches,
        channels=channels,
        weights=filters,
        **layer.numbers(),
    )


KERNELS = {"TRANSPOSE_CONV": TransposeConv()}
