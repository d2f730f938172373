"""FULLY_CONNECTED's newest forms: a `quant_spec`, and a `block_shape` under an int8 input."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from motelite.kernels.common.accumulators import slabs
from motelite.kernels.common.checks import (
    require,
    require_type,
    scale_and_zero_point,
    value_of,
    weight_quantization,
)
from motelite.kernels.common.linear import LinearOperands
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.kernels.quantization.requantization import Clamp, activation_bounds
from motelite.schema.errors import OpError
from motelite.schema.tensor import Array

INPUT_BLOCK = 32


class ScaledProduct(Primitive):
    """sums = x @ (scale * (weight - zero point)) + bias, in float64, for `rows` rows of x."""

    rows: int
    weights: Array  # They are [output channels, blocks, terms of a block].
    scales: Array  # These and the zero points are [output channels, blocks, 1].
    zero_points: Array
    bias: Array  # It holds real numbers.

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


class QuantizedScaledProduct(ScaledProduct):
    """From int8 to int8. Ties round away from zero."""

    input_scale: float
    input_zero_point: int
    output_scale: float
    output_zero_point: int
    bounds: tuple[int, int]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        real = (inputs[0] - np.float64(self.input_zero_point)) * self.input_scale
        quantized = round_half_away(self.sums(real) / self.output_scale) + self.output_zero_point
        outputs[0][...] = np.clip(quantized, *self.bounds).reshape(outputs[0].shape)


class FourBitInputProduct(ScaledProduct):
    """Each block of float inputs is first rounded, ties to even, to 4 bits.

    Its scale is the least power of two that brings its largest magnitude within `limit` LSB.
    """

    limit: float
    clamp: Clamp

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        blocks = inputs[0].reshape(-1, INPUT_BLOCK)
        wanted = np.abs(blocks).max(axis=1, keepdims=True) / np.float32(self.limit)
        scales = np.exp2(np.ceil(np.log2(np.where(wanted == 0, 1, wanted), dtype=np.float64)))
        sums = self.sums(np.clip(np.rint(blocks / scales), -8, 7) * scales)
        outputs[0][...] = np.clip(sums, self.clamp.low, self.clamp.high).reshape(outputs[0].shape)


# Each quant_spec's weight zero point. That of -0.5 makes -2, -1, 0 and 1 symmetric about zero.
_SPECS = {"int2_fp32_int4_e8m0_drq": 0.0, "cint2_fp32_int4_e8m0_drq": -0.5}


def by_quant_spec(layer: LinearOperands, rows: int, spec: Mapping[str, Any]) -> ScaledProduct:
    name, dilation = str(spec.get("spec")), spec.get("act_dilation")
    require(name in _SPECS, f"its quant_spec {name!r:.60} is not supported")
    unknown = sorted(spec.keys() - {"spec", "act_dilation"})
    require(not unknown, f"its quant_spec has the unknown entries {unknown!r:.60}")
    if not (isinstance(dilation, int | float) and 0 <= dilation < math.inf):
        raise OpError("its quant_spec needs a finite act_dilation of 0 or more")
    require_type(layer.input, "float32")
    require_type(layer.weights, "int2")
    require(
        layer.weights.size and layer.weights.shape[1] % INPUT_BLOCK == 0,
        f"its quant_spec needs the rows of {layer.weights} to be blocks of {INPUT_BLOCK}",
    )
    scales = np.resize(layer.weight_scales(), (layer.channels, 1, 1))
    weights, offsets = value_of(layer.weights)[:, np.newaxis], np.full(scales.shape, _SPECS[name])
    bias, clamp = layer.bias_values("float64"), Clamp.of(layer.activation)
    return FourBitInputProduct(rows, weights, scales, offsets, bias, 7 + dilation, clamp)


def by_block_shape(layer: LinearOperands, rows: int) -> ScaledProduct:
    output, quantization = layer.node.output, weight_quantization(layer.weights)
    require_type(layer.input, "int8")
    require_type(output, "int8")
    weights = value_of(layer.weights).reshape(layer.channels, -1, quantization.block_size)
    by_block = (*weights.shape[:2], 1)
    bias = layer.bias_values("float64")
    if not layer.bias.is_absent:
        # Blockwise weights have no single scale for a channel, so the bias uses its own scale.
        own = weight_quantization(layer.bias)
        require(not own.zero_points.any(), f"{layer.bias} must have a zero point of 0")
        require(not own.block_size, f"{layer.bias} cannot have {own}")
        bias = bias * own.scales
    return QuantizedScaledProduct(
        rows,
        weights,
        quantization.scales.reshape(by_block),
        quantization.zero_points.reshape(by_block),
        bias,
        *scale_and_zero_point(layer.input),
        *scale_and_zero_point(output),
        activation_bounds(output, layer.activation),
    )
