"""The NumPy code of convolutions with constant filters. FULLY_CONNECTED is the 1x1 case.

Sums of integers are made in a float type that holds them exactly, so that BLAS can make them.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import field
from functools import cached_property

import numpy as np

from motelite.kernels.common.accumulators import (
    exact_sum_type,
    largest_magnitude,
    magnitude_sums,
    slabs,
)
from motelite.kernels.common.cost import LOOP_COST, STEP_COST
from motelite.kernels.common.params import Accumulation, Arrays, HasInputType
from motelite.kernels.common.window import Window
from motelite.kernels.quantization.folded_rounding import FoldedRounding
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.tensor import Array, Shape, TensorSpec

_CACHED_VALUES = 2**16  # About this many floats stay in a core's cache.
_IM2COL_VALUES = 2**20  # Without a limit, the im2col buffer is many times the image's size.


class LinearParams(Accumulation, HasInputType):
    """accumulator = bias + sum((x - input_zero_point) * (weight - weight_zero_point)).

    x is input `source`, an image of `channels` channels. Subclasses say which terms a sum has.
    """

    window: Window
    batches: int
    channels: int
    weights: Array
    bias: Array  # Each output channel has one, in int64 or float32.
    input_type: str
    input_zero_point: int = 0
    weight_zero_point: int = 0
    copy_allowance: float = field(default=math.inf, kw_only=True, compare=False)  # See Node.

    source = 0

    @property
    def output_shape(self) -> Shape:
        return (self.batches, *self.window.output, len(self.bias))

    @property
    def by_output_channel(self) -> Array:
        """The weights as [output channels, terms of one sum]."""
        return self.weights.reshape(len(self.bias), math.prod(self.weights.shape[1:]))

    @property
    def macs(self) -> int:
        return self.batches * math.prod(self.window.output) * self.weights.size

    def centred(self, weights: Array) -> Array:
        """Weights with their zero point removed, in a type that holds them."""
        if self.is_float:
            return weights
        return np.subtract(weights, self.weight_zero_point, dtype=np.int32)

    @cached_property
    def largest_sum(self) -> int:
        """A bound on every partial sum of integers, bias aside."""
        weight_sums = magnitude_sums(self.by_output_channel, self.weight_zero_point)
        largest_input = largest_magnitude(self.input_type, self.input_zero_point)
        return largest_input * int(weight_sums.max(initial=0))

    @cached_property
    def _sum_type(self) -> str:
        return "float32" if self.is_float else exact_sum_type(self.largest_sum)


class WindowedParams(LinearParams):
    """Each sum is over a window of input 0, read as [batches, *window.input, channels].

    Padding adds nothing to the sum.
    """

    @abstractmethod
    def _sum(self, padded: Array, sums: Array, scratch: Arrays) -> None: ...

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [
            TensorSpec(self._sum_type, (self.batches, *self.window.padded, self.channels)),
            TensorSpec(self._sum_type, self.output_shape),
            TensorSpec(self.bias.dtype.name, self.output_shape),
        ]

    @cached_property
    def _folded_rounding(self) -> FoldedRounding | None:
        if type(self.output) is not Requantization:
            return None
        pixels = math.prod(self.output_shape[:-1])
        return FoldedRounding.of(self.output, self.bias, self.largest_sum, pixels)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if self._folded_rounding is None:
            super().execute(inputs, outputs)
        else:
            result, padded, sums, spare, *more = outputs
            self._filter(inputs[0], padded, sums, more)
            self._folded_rounding.apply(sums, spare, result)

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        padded, sums, accumulators, *more = scratch
        self._filter(inputs[0], padded, sums, more)
        accumulators[...] = sums
        accumulators += self.bias
        return accumulators

    def _filter(self, image: Array, padded: Array, sums: Array, scratch: Arrays) -> None:
        interior = self.window.interior(padded)
        if interior.size < padded.size:
            padded.fill(self.input_zero_point)
        interior[...] = image.reshape(interior.shape)
        if self.input_zero_point:
            padded -= self.input_zero_point
        self._sum(padded, sums, scratch)


class Convolution(WindowedParams):
    """im2col, then a matrix product. `weights` is [output channels, *filter, channels / groups]."""

    groups: int = 1

    def _widened(self, outputs: slice) -> Array:
        """[groups, terms, those output channels of a group]."""
        rows = self.by_output_channel
        chosen = rows.reshape(self.groups, len(rows) // self.groups, rows.shape[1])[:, outputs]
        if self.weight_zero_point:
            chosen = np.subtract(chosen, self.weight_zero_point, dtype=self._sum_type)
        return chosen.astype(self._sum_type, copy=False).swapaxes(1, 2)

    @cached_property
    def _matrices(self) -> Array | None:
        """All the weights widened, unless a large model cannot afford that."""
        needs_copy = self.weights.dtype != self._sum_type
        if needs_copy and np.dtype(self._sum_type).itemsize > self.copy_allowance:
            return None
        return self._widened(slice(None))

    @cached_property
    def _pixels_are_patches(self) -> bool:
        return self.groups == self.window.taps == 1 and self.window.output == self.window.padded

    @cached_property
    def _looped_axes(self) -> int:
        """How many leading axes of the output NumPy loops over, so that its patches stay small."""
        pixels, patch = self.output_shape[:-1], self.window.taps * self.channels
        last = len(pixels) - 1
        return next(
            (n for n in range(last) if math.prod(pixels[n:]) * patch <= _IM2COL_VALUES), last
        )

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        if self._pixels_are_patches:
            return super().scratch
        shape = (self.groups, *self.output_shape[self._looped_axes : -1], *self.weights.shape[1:])
        return [*super().scratch, TensorSpec(self._sum_type, shape)]

    @property
    def work(self) -> int:
        copied = math.prod(self.output_shape[:-1]) * self.window.taps * self.channels
        parts = math.prod(self.output_shape[: self._looped_axes])
        return self.macs + LOOP_COST * copied + STEP_COST * parts

    def _sum(self, padded: Array, sums: Array, scratch: Arrays) -> None:
        if self._pixels_are_patches:
            self._multiply(padded, sums)
            return
        (columns,) = scratch
        patches = self.window.patches(padded)
        grouped = patches.reshape(*patches.shape[:-1], self.groups, self.channels // self.groups)
        for part in np.ndindex(sums.shape[: self._looped_axes]):
            columns[...] = np.moveaxis(grouped[part], -2, 0)
            self._multiply(columns, sums[part])

    def _multiply(self, columns: Array, sums: Array) -> None:
        groups, outputs = self.groups, len(self.bias) // self.groups
        terms = math.prod(self.weights.shape[1:])
        pixels = math.prod(sums.shape[:-1])
        by_group = sums.reshape(pixels, groups, outputs).swapaxes(0, 1)
        columns = columns.reshape(groups, pixels, terms)
        if self._matrices is not None:
            np.matmul(columns, self._matrices, out=by_group)
            return
        for part in slabs(self.bias[:outputs], values_in_row=groups * terms):
            np.matmul(columns, self._widened(part), out=by_group[..., part])


class Depthwise(WindowedParams):
    """`weights` is [height, width, output channels]. Output channel o reads o // multiplier."""

    @property
    def multiplier(self) -> int:
        return len(self.bias) // max(self.channels, 1)

    @property
    def by_output_channel(self) -> Array:
        return self.weights.reshape(self.window.taps, len(self.bias)).T

    @property
    def work(self) -> int:
        return LOOP_COST * self.macs

    @cached_property
    def _filters(self) -> Array:
        """[height, width, output pixels of a row, channels, multiplier]."""
        shape = (*self.window.filter, 1, self.channels, self.multiplier)
        filters = self.centred(self.weights).astype(self._sum_type).reshape(shape)
        # With a copy for each pixel, einsum runs along a whole row, not a few channels at a time.
        width = self.window.output[1]
        return filters.repeat(width, axis=2) if filters.size * width <= _CACHED_VALUES else filters

    def _sum(self, padded: Array, sums: Array, scratch: Arrays) -> None:
        by_input = sums.reshape(*sums.shape[:-1], self.channels, self.multiplier)
        np.einsum("nhwijc,ijwcm->nhwcm", self.window.patches(padded), self._filters, out=by_input)
