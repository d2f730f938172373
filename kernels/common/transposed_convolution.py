"""A convolution run backwards: each input pixel adds a scaled filter into the output."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.kernels.common.convolution import LinearParams
from motelite.kernels.common.cost import STEP
from motelite.kernels.common.params import Arrays
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class TransposeConvolution(LinearParams):
    """Input pixel p and filter tap t add to output pixel p * stride + t * dilation - before.

    `window` is that of the forward convolution, so x is [batches, *window.output, channels] and
    the result has the extent `window.input`. What falls outside the result is dropped.
    `weights` is [output channels, *window.filter, channels].
    """

    source = 2  # x comes after the output shape and the weights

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
        return self.macs + STEP * self.window.taps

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
