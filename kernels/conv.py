"""CONV_2D, DEPTHWISE_CONV_2D and CONV_3D."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from motelite.kernels.common.checks import require, require_rank, require_same_type, require_type
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.hybrid import RowLayout, WeightedSums
from motelite.kernels.common.linear import INPUT_TYPES, LinearOperands
from motelite.kernels.common.window import Window
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass
class ConvKernel(Kernel):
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
        self.params = layer.finish(product, rows, in_turn)
        return [layer.node.output.with_shape(product.output_shape)]


class Conv2D(ConvKernel):
    """Weights are [output channels, height, width, channels of one group]."""

    op = "CONV_2D"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        image, weights, bias = node.operands(2, 1)
        layer = self.layer(node, image, weights, bias, axis=0)
        # LiteRT quantizes the input symmetrically unless the weights' scales really differ.
        varied = layer.is_hybrid and not layer.is_blockwise and np.ptp(layer.weight_scales()) > 0
        layer = replace(layer, asymmetric=bool(varied))
        product = convolution_of(self, layer, layer.weight_values())
        return self.lower(layer, product, in_turn=layer.asymmetric)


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
        **layer.numbers(),
    )


KERNELS = {"CONV_2D": Conv2D()}
