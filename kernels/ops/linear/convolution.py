"""CONV_2D, DEPTHWISE_CONV_2D and CONV_3D."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.checks import require, require_rank, require_same_type, require_type
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.ops.linear.layer import INPUT_TYPES, LinearOperands
from motelite.kernels.primitives.convolution import Convolution, Depthwise
from motelite.kernels.primitives.hybrid import RowLayout, WeightedSums
from motelite.kernels.window import Window
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass
class ImageFilter(Kernel):
    """The options and checks of every op that filters a [batch, height, width, channels] image."""

    padding: str = "SAME"
    stride_h: int = 0  # so an op with no options is refused, as the runtimes do
    stride_w: int = 0
    dilation_h_factor: int = 1
    dilation_w_factor: int = 1
    fused_activation_function: str = "NONE"
    quantized_bias_type: str = "float32"  # the schema's way to say "not set"

    types = INPUT_TYPES
    rank = 4
    op = ""

    def window(self, image: Shape, filter: Shape) -> Window:
        dilation = (self.dilation_h_factor, self.dilation_w_factor)
        return Window.of(self.padding, image, filter, (self.stride_h, self.stride_w), dilation)

    def layer(
        self, node: Node, image: TensorSpec, weights: TensorSpec, bias: TensorSpec, axis: int
    ) -> LinearOperands:
        require_type(image, *self.types)
        require_same_type(image, node.output)
        require_rank(image, self.rank)
        require_rank(weights, self.rank)
        require(weights.size > 0, f"filter {weights} is empty")
        require(image.shape[-1] > 0, f"{image} has no channels")
        activation, bias_type = self.fused_activation_function, self.quantized_bias_type
        return LinearOperands(
            self.op, node, image, weights, bias, axis, activation, bias_type, asymmetric=True
        )

    def lower(
        self, layer: LinearOperands, product: WeightedSums, in_turn: bool = False
    ) -> Sequence[TensorSpec]:
        """Set the primitive and return the outputs. A hybrid layer gives each image one scale."""
        batches, *image = layer.input.shape
        rows = RowLayout((batches, math.prod(image)), 1, (batches, *(1 for _ in image)))
        self.primitive = layer.finish(product, rows, in_turn)
        return [layer.node.output.with_shape(product.output_shape)]


@dataclass
class VolumeFilter(ImageFilter):
    """The same for a [batch, depth, height, width, channels] volume."""

    stride_d: int = 0
    dilation_d_factor: int = 1

    types = ("float32",)
    rank = 5

    def window(self, image: Shape, filter: Shape) -> Window:
        stride = (self.stride_d, self.stride_h, self.stride_w)
        dilation = (self.dilation_d_factor, self.dilation_h_factor, self.dilation_w_factor)
        return Window.of(self.padding, image, filter, stride, dilation)


class Conv2D(ImageFilter):
    """Weights are [output channels, height, width, channels of one group]."""

    op = "CONV_2D"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        image, weights, bias = node.operands(2, 1)
        layer = self.layer(node, image, weights, bias, axis=0)
        # LiteRT quantizes the input symmetrically unless the weights' scales really differ.
        varied = layer.is_hybrid and not layer.is_blockwise and np.ptp(layer.weight_scales()) > 0
        layer = replace(layer, asymmetric=bool(varied))
        product = _convolution(self, layer, layer.weight_values())
        return self.lower(layer, product, in_turn=layer.asymmetric)


class Conv3D(VolumeFilter):
    """Weights are [depth, height, width, channels, output channels]."""

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        volume, weights, bias = node.operands(2, 1)
        layer = self.layer(node, volume, weights, bias, axis=4)
        filters = np.ascontiguousarray(np.moveaxis(layer.weight_values(), 4, 0))
        return self.lower(layer, _convolution(self, layer, filters))


class DepthwiseConv2D(ImageFilter):
    """Weights are [1, height, width, output channels]. The shapes give the depth multiplier."""

    op = "DEPTHWISE_CONV_2D"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        image, weights, bias = node.operands(2, 1)
        layer = self.layer(node, image, weights, bias, axis=3)
        batches, height, width, channels = image.shape
        require(
            weights.shape[0] == 1 and layer.channels % channels == 0,
            f"filter {weights} must be [1, height, width, a multiple of {channels}]",
        )
        product = Depthwise(
            window=self.window((height, width), weights.shape[1:3]),
            batches=batches,
            channels=channels,
            weights=layer.weight_values()[0],
            **layer.numbers(),
        )
        return self.lower(layer, product)


def _convolution(op: ImageFilter, layer: LinearOperands, filters: Array) -> Convolution:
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
        **layer.numbers(),
    )


KERNELS = {
    "CONV_2D": Conv2D(),
    "CONV_3D": Conv3D(),
    "DEPTHWISE_CONV_2D": DepthwiseConv2D(),
}
