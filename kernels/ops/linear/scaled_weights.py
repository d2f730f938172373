"""FULLY_CONNECTED's newest forms: a `quant_spec`, and a `block_shape` under an int8 input."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from motelite.kernels.checks import require, require_type, scale_and_zero_point, value_of
from motelite.kernels.ops.linear.layer import LinearOperands
from motelite.kernels.ops.weights import weight_quantization
from motelite.kernels.primitives.scaled_weights import (
    INPUT_BLOCK,
    FourBitInputProduct,
    QuantizedScaledProduct,
    ScaledProduct,
)
from motelite.kernels.requantization import Clamp, activation_bounds
from motelite.schema.tensor import Array

# What each takes from every weight. The second centres -2, -1, 0 and 1 on zero.
_SPECS = {"int2_fp32_int4_e8m0_drq": 0.0, "cint2_fp32_int4_e8m0_drq": -0.5}


def by_quant_spec(layer: LinearOperands, rows: int, spec: Mapping[str, Any]) -> ScaledProduct:
    name, dilation = str(spec.get("spec")), spec.get("act_dilation")
    require(name in _SPECS, f"its quant_spec {name!r:.60} is not supported")
    unknown = sorted(spec.keys() - {"spec", "act_dilation"})
    require(not unknown, f"its quant_spec has the unknown entries {unknown!r:.60}")
    if not (isinstance(dilation, int | float) and 0 <= dilation < math.inf):
        dilation = math.nan
    require(dilation >= 0, "its quant_spec needs a finite act_dilation of 0 or more")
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
    return QuantizedScaledProduct(
        rows,
        weights,
        quantization.scales.reshape(by_block),
        quantization.zero_points.reshape(by_block),
        _real_bias(layer),
        *scale_and_zero_point(layer.input),
        *scale_and_zero_point(output),
        activation_bounds(output, layer.activation),
    )


def _real_bias(layer: LinearOperands) -> Array:
    """No one scale of the weights could stand for the bias's, so its own counts."""
    if layer.bias.is_absent:
        return layer.bias_values("float64")
    quantization = weight_quantization(layer.bias)
    require(not quantization.zero_points.any(), f"{layer.bias} must have a zero point of 0")
    require(not quantization.block_size, f"{layer.bias} cannot have {quantization}")
    return np.asarray(layer.bias_values("float64") * quantization.scales)
