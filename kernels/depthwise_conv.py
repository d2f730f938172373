"""DEPTHWISE_CONV_2D."""

from collections.abc import Sequence

from motelite.kernels.common.checks import require
from motelite.kernels.common.convolution import Depthwise
from motelite.kernels.conv import ConvKernel
from motelite.kernels.node import Node
from motelite.schema.tensor import TensorSpec


class DepthwiseConv2D(ConvKernel):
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


KERNELS = {"DEPTHWISE_CONV_2D": DepthwiseConv2D()}
