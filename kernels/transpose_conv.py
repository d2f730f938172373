"""TRANSPOSE_CONV: each input pixel adds the filter, times its value, to a patch of the output.

The inputs are the output's shape, the filter as [output channels, height, width, channels], the
image and a bias. Quantization is as in conv.py.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from motelite.kernels.common.checks import integers_of, require, type_range
from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.cost import STEP_COST
from motelite.kernels.common.linear import LinearOperands
from motelite.kernels.common.params import Arrays
from motelite.kernels.conv import ConvKernel
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.requantization import Requantization, activation_bounds
from motelite.kernels.runtimes.declared import has_zero_point
from motelite.schema.tensor import Array, Shape, TensorSpec


class TransposeConvolution(LinearParams):
    """Input pixel p and filter tap t add to output pixel p * stride + t * dilation - before.

    `window` is that of the forward convolution, so x is [batches, *window.output, channels] and
    the result has the extent `window.input`. What falls outside the result is dropped.
    `weights` is [output channels, *window.filter, channels].
    """

    source = 2  # The image comes after the output shape and the weights.

    @property
    def output_shape(self) -> Shape:
        return (self.batches, *self.window.input, len(self.bias))

    @cached_property
    def _matrices(self) -> Array:
        """[taps, channels, output channels]."""
        by_tap = self.weights.reshape(len(self.bias), self.window.taps, self.channels)
        return self.centred(by_tap).astype(self._sum_type, copy=False).transpose(1, 2, 0)

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        pixels = self.batches * math.prod(self.window.output)
        return [
            TensorSpec(self._sum_type, (pixels, self.channels)),
            TensorSpec(self._sum_type, (self.window.taps, pixels, len(self.bias))),
            TensorSpec(self._sum_type, (self.batches, *self.window.padded, len(self.bias))),
            TensorSpec(self.bias.dtype.name, self.output_shape),
        ]

    @property
    def work(self) -> int:
        return self.macs + STEP_COST * self.window.taps

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        pixels, products, padded, accumulators = scratch
        pixels[...] = inputs[self.source].reshape(pixels.shape)
        pixels -= self.input_zero_point
        np.matmul(pixels, self._matrices, out=products)
        padded.fill(0)
        patches = self.window.patches(padded)
        # Patches overlap, but no two pixels reach the same place through one tap.
        for tap, product in zip(np.ndindex(self.window.filter), products, strict=True):
            reached = patches[..., *tap, :]
            reached += product.reshape(reached.shape)
        accumulators[...] = self.window.interior(padded)
        accumulators += self.bias
        return accumulators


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
        if is_symmetric and any(map(has_zero_point, (image, node.output))):
            assert isinstance(conv.output, Requantization)
            node.warn(f"{arithmetic.name} ignores the zero points of {image} and {node.output}")
            conv = replace(conv, input_zero_point=0, output=replace(conv.output, zero_point=0))
        return self.lower(layer, conv)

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
