"""CONV_3D and CONV_3D_TRANSPOSE, on volumes of [batch, depth, height, width, channels]."""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.window import Window
from motelite.kernels.conv import ConvKernel, convolution_of
from motelite.kernels.kernel import Node
from motelite.kernels.transpose_conv import transposed_convolution_of
from motelite.schema.tensor import Shape, TensorSpec


class Conv3D(ConvKernel):
    """Weights are [depth, height, width, channels, output channels]."""

    stride_d: int = 0
    dilation_d_factor: int = 1

    types = ("float32",)
    rank = 5

    def window(self, image: Shape, filter: Shape) -> Window:
        stride = (self.stride_d, self.stride_h, self.stride_w)
        dilation = (self.dilation_d_factor, self.dilation_h_factor, self.dilation_w_factor)
        return Window.of(self.padding, image, filter, stride, dilation)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        volume, weights, bias = node.operands(2, 1)
        layer = self.layer(node, volume, weights, bias, axis=4)
        filters = np.ascontiguousarray(np.moveaxis(layer.weight_values(), 4, 0))
        return self.lower(layer, convolution_of(self, layer, filters))


class Conv3DTranspose(Conv3D):
    """Weights are [depth, height, width, output channels, channels]."""

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        shape, weights, volume, bias = node.operands(3, 1)
        layer = self.layer(node, volume, weights, bias, axis=3)
        return self.lower(layer, transposed_convolution_of(self, layer, shape))


KERNELS = {"CONV_3D": Conv3D(), "CONV_3D_TRANSPOSE": Conv3DTranspose()}
