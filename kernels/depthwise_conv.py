"""DEPTHWISE_CONV_2D: a CONV_2D in which output channel c reads input channel c // multiplier.

The filter is [1, height, width, output channels], and the shapes give the depth multiplier.
Quantization is as in conv.py. The NumPy code is `Depthwise`, in common/convolution.py.
"""

from collections.abc import Sequence

from motelite.kernels.common.checks import require
from motelite.kernels.common.convolution import Depthwise
from motelite.kernels.conv import ConvKernel
from motelite.kernels.kernel import Node
from motelite.schema.tensor import TensorSpec


class DepthwiseConv2D(ConvKernel):
    op = "DEPTHWISE_CONV_2D"

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        image, weights, bias = node.operands(2, 1)
        layer = self.layer(node, image, weights, bias, axis=3)
        batches, height, width, channels = image.shape
        require(
            weights.shape[0] == 1 and layer.channels % channels == 0,
            f"filter {weights} must be [1, height, width, a multiple of {channels}]",
        )
        conv = Depthwise(
            window=self.window((height, width), weights.shape[1:3]),
            batches=batches,
            channels=channels,
            weights=layer.weight_values()[0],
            **layer.quantization(),
        )
        return self.lower(layer, conv)


KERNELS = {"DEPTHWISE_CONV_2D": DepthwiseConv2D()}
