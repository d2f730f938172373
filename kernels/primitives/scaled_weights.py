"""Fully connected layers that multiply real numbers, though their operands are quantized."""

from dataclasses import dataclass

import numpy as np

from motelite.kernels.fixed_point import round_half_away
from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.primitives.slabs import slabs
from motelite.kernels.requantization import Clamp
from motelite.schema.tensor import Array

INPUT_BLOCK = 32


@dataclass(frozen=True, eq=False)
class ScaledProduct(Primitive):
    """sums = x @ (scale * (weight - zero point)) + bias, in float64, for `rows` rows of x."""

    rows: int
    weights: Array  # [output channels, blocks, terms of a block]
    scales: Array  # [output channels, blocks, 1]
    zero_points: Array  # likewise
    bias: Array  # real numbers

    @property
    def macs(self) -> int:
        return self.rows * self.weights.size

    def sums(self, real: Array) -> Array:
        real = real.reshape(self.rows, self.weights[0].size)
        sums = np.empty((self.rows, len(self.weights)))
        for part in slabs(self.weights):
            weights = self.weights[part] - self.zero_points[part].astype(np.float64)
            sums[:, part] = real @ (weights * self.scales[part]).reshape(len(weights), -1).T
        return np.asarray(sums + self.bias)


@dataclass(frozen=True, eq=False)
class QuantizedScaledProduct(ScaledProduct):
    """From int8 to int8. Halves round away from zero."""

    input_scale: float
    input_zero_point: int
    output_scale: float
    output_zero_point: int
    bounds: tuple[int, int]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        real = (inputs[0] - np.float64(self.input_zero_point)) * self.input_scale
        steps = round_half_away(self.sums(real) / self.output_scale) + self.output_zero_point
        outputs[0][...] = np.clip(steps, *self.bounds).reshape(outputs[0].shape)


@dataclass(frozen=True, eq=False)
class FourBitInputProduct(ScaledProduct):
    """Each block of float inputs is first rounded, halves to even, to 4 bits.

    Its scale is the least power of two that brings its largest magnitude within `reach` steps.
    """

    reach: float
    clamp: Clamp

    stage_fields = ("clamp",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        blocks = inputs[0].reshape(-1, INPUT_BLOCK)
        wanted = np.abs(blocks).max(axis=1, keepdims=True) / np.float32(self.reach)
        scales = np.exp2(np.ceil(np.log2(np.where(wanted == 0, 1, wanted), dtype=np.float64)))
        sums = self.sums(np.clip(np.rint(blocks / scales), -8, 7) * scales)
        outputs[0][...] = np.clip(sums, self.clamp.low, self.clamp.high).reshape(outputs[0].shape)
