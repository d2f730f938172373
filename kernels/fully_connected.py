"""FULLY_CONNECTED: y = x @ weights.T + bias, and then a fused activation.

The weights are [units, terms]. The input, of any shape, is read as rows of that length. With
constant weights this is a 1x1 convolution, and its multipliers are as in conv.py. TFLM rounds as
it does for CONV_2D, but LiteRT's reference kernel multiplies each accumulator in float64.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    require,
    require_rank,
    require_type,
    value_of,
    weight_quantization,
)
from motelite.kernels.common.convolution import Convolution
from motelite.kernels.common.elementwise import FLOATS
from motelite.kernels.common.linear import INPUT_TYPES, LinearOperands, LinearQuantization
from motelite.kernels.common.params import Accumulation, Primitive
from motelite.kernels.common.window import Window
from motelite.kernels.kernel import Kernel, Node
from motelite.schema.tensor import Shape, TensorSpec


class FullyConnected(Kernel):
    fused_activation_function: str = "NONE"
    weights_format: str = "DEFAULT"
    keep_num_dims: bool = False
    asymmetric_quantize_inputs: bool = False
    quantized_bias_type: str = "float32"  # The schema's default means "not set".
    quant_spec: Mapping[str, Any] | None = None

    types = INPUT_TYPES

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        require(
            self.weights_format == "DEFAULT",
            f"weights format {self.weights_format} is not supported; convert the model again",
        )
        x, weights, bias = node.operands(2, 1)
        require_rank(weights, 2)
        require_type(node.output, *(("float32",) if x.type == "float32" else QUANTIZED_TYPES))
        # Only LiteRT's hybrid kernel applies a fused TANH.
        is_hybrid = x.type == "float32" and weights.type not in FLOATS
        applies_tanh = is_hybrid and self.fused_activation_function == "TANH"
        if is_hybrid and node.arithmetic.qd8_hybrid:
            weights = _with_bfloat16_block_scales(weights)
        layer = LinearOperands(
            "FULLY_CONNECTED",
            node,
            x,
            weights,
            bias,
            channel_axis=0,
            activation="NONE" if applies_tanh else self.fused_activation_function,
            bias_type=self.quantized_bias_type,
            has_weight_zero_point=x.type in node.arithmetic.weight_zero_point_types,
            asymmetric=self.asymmetric_quantize_inputs,
        )
        units, terms = weights.shape
        leading = self._leading_shape(x, terms)
        self.params = product = self._product(layer, math.prod(leading), terms)
        if applies_tanh:
            from motelite.kernels.common.hybrid import TanhActivated

            self.params = TanhActivated(product)
        return [node.output.with_shape((*leading, units))]

    def _product(self, layer: LinearOperands, rows: int, terms: int) -> Primitive:
        if self.quant_spec is None and (layer.is_hybrid or not layer.has_block_shape):
            return matrix_product(layer, layer.quantization(), (rows, terms))
        from motelite.kernels.rare import scaled_weights

        if self.quant_spec is None:
            return scaled_weights.by_block_shape(layer, rows)
        return scaled_weights.by_quant_spec(layer, rows, self.quant_spec)

    def _leading_shape(self, x: TensorSpec, terms: int) -> Shape:
        """The output's shape, but for its last axis."""
        if self.keep_num_dims or not terms:
            require(x.shape[-1:] == (terms,), f"{x} must end with an axis of {terms}")
            return x.shape[:-1] if self.keep_num_dims else (math.prod(x.shape[:-1]),)
        require(x.size % terms == 0, f"{x} does not divide into rows of {terms}")
        return (x.size // terms,)


def _with_bfloat16_block_scales(weights: TensorSpec) -> TensorSpec:
    """XNNPACK keeps the scales of blocks as bfloat16, rounded to nearest even."""
    blocks = weight_quantization(weights)
    bits = blocks.scales.view(np.uint32)
    scales = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    is_rounded = blocks.block_size and not blocks.block_shape
    return replace(weights, quantization=replace(blocks, scales=scales)) if is_rounded else weights


def matrix_product(
    layer: LinearOperands, quantization: LinearQuantization, left: Shape, transposed: bool = False
) -> Accumulation:
    """The input, read as matrices of shape `left`, times the weights' matrices."""
    at_run_time = layer.weights.value is None and not layer.needs_converted_weights
    if at_run_time or transposed or math.prod(layer.weights.shape[:-2]) != 1:
        return _matmul(layer, quantization, left, transposed)
    rows, terms = math.prod(left[:-1]), left[-1]
    kind: Callable[..., Convolution] = Convolution
    allowance = layer.node.copy_allowance
    in_rows = (layer.weights.rank, layer.channel_axis) == (2, 0)
    if layer.is_blockwise and in_rows and allowance < 4:  # There is no room for floats.
        from motelite.kernels.common.hybrid import BlockConvolution

        by_channel, blocks = value_of(layer.weights), weight_quantization(layer.weights)
        scales, offsets = (
            each.reshape(layer.channels, -1, 1) for each in (blocks.scales, blocks.zero_points)
        )
        kind = partial(BlockConvolution, scales=scales, zero_points=offsets)
    else:
        by_channel = np.moveaxis(layer.weight_values(), layer.channel_axis, 0)
    filters = np.ascontiguousarray(by_channel).reshape(layer.channels, 1, 1, terms)
    product = kind(
        window=Window.pointwise(rows),
        batches=1,
        channels=terms,
        weights=filters,
        copy_allowance=allowance,
        **quantization,
    )
    return layer.hybrid(product, ((rows, terms), 1, (rows, 1))) if layer.is_hybrid else product


def _matmul(
    layer: LinearOperands, quantization: LinearQuantization, left: Shape, transposed: bool
) -> Accumulation:
    """For weights that arrive during the run, or that are several matrices."""
    from motelite.kernels.common.matmul import MatMul

    right = layer.weights
    require(not layer.needs_converted_weights, f"{right} can only be one matrix, with no adj_x")
    rank = max(len(left), right.rank)
    left_batches, right_batches = (
        (1,) * (rank - len(shape)) + shape[:-2] for shape in (left, right.shape)
    )
    rows, terms = (left[-1], left[-2]) if transposed else left[-2:]
    product = MatMul(
        left_batches=left_batches,
        right_batches=right_batches,
        rows=rows,
        terms=terms,
        columns=layer.channels,
        left_transposed=transposed,
        right_transposed=layer.channel_axis == right.rank - 2,
        weight_type=right.dtype.name,
        **quantization,
    )
    layout = (left, -2 if transposed else -1, (*left_batches, rows, 1))
    return layer.hybrid(product, layout) if layer.is_hybrid else product


KERNELS = {"FULLY_CONNECTED": FullyConnected()}
