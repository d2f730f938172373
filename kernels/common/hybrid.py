"""Hybrid layers, which have integer weights and quantize their float input during the run."""

from collections.abc import Sequence

import numpy as np

from motelite.kernels.common.convolution import Convolution, LinearParams
from motelite.kernels.common.matmul import MatMul
from motelite.kernels.common.params import Accumulation, Arrays, Primitive, Record
from motelite.kernels.quantization.affine import quantize_qd8, quantize_rows
from motelite.schema.tensor import Array, Quantization, Shape, TensorSpec


class RowLayout(Record):
    """How an input is cut into rows, each of which is quantized with a scale of its own."""

    shape: Shape  # The input is read in this shape.
    axis: int  # A row lies along this axis.
    scales_shape: Shape  # This lines the rows' scales up with the sums.


class WeightBlocks(Record):
    """A matrix as a file stores it: weight = value * the scale of its block."""

    values: Array  # They are int8, as [output channels, blocks, terms of a block].
    scales: Array  # They are float32, as [output channels, blocks].

    @classmethod
    def of(cls, values: Array, quantization: Quantization) -> "WeightBlocks | None":
        """None unless the values are a symmetric int8 matrix. Its rows must be whole blocks."""
        is_int8_matrix = values.dtype == np.int8 and values.ndim == 2 and values.size
        if not is_int8_matrix or quantization.zero_points.any():
            return None
        scales = quantization.scales.reshape(len(values), -1)
        return cls(values.reshape(*scales.shape, quantization.block_size), scales)


class BlockConvolution(Convolution, kw_only=True):
    """Floats times integer weights that are too many to keep dequantized.

    Each block of a row of `weights` has a scale and a zero point: [output channels, blocks, 1].
    """

    scales: Array
    zero_points: Array

    def _widened(self, outputs: slice) -> Array:
        scales = self.scales[outputs]
        blocks = self.weights[outputs].reshape(*scales.shape[:2], -1)
        real = np.subtract(blocks, self.zero_points[outputs], dtype=np.float32) * scales
        return np.asarray(real.reshape(1, len(real), -1).swapaxes(1, 2))


class Hybrid(Accumulation):
    """accumulator = bias + sum * (row scale * weight scale), in float32.

    Each row of input `product.source` is quantized to int8. `product` makes the sums from those
    values, less their zero points; its own output stage is not used.
    """

    product: LinearParams | MatMul
    rows: RowLayout
    asymmetric: bool
    weight_scales: Array  # There is one float32, or one for each output channel.
    bias: Array
    # Multiply as (sum * weight scale) * row scale. The order decides the last bit of the result.
    weight_scale_first: bool = False
    qd8: bool = False  # The rows are quantized as XNNPACK does it.
    blocks: WeightBlocks | None = None  # These are the product's weights in far fewer bytes.

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [
            TensorSpec(self.product.input_type, self.rows.shape),
            TensorSpec("float32", self.product.output_shape),
            *self.product.scratch,
        ]

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        values, accumulators, *more = scratch
        operands = list(inputs)
        real, operands[self.product.source] = inputs[self.product.source], values
        rows = real.reshape(self.rows.shape).swapaxes(self.rows.axis, -1)
        quantized = quantize_qd8(rows) if self.qd8 else quantize_rows(rows, self.asymmetric)
        values.swapaxes(self.rows.axis, -1)[...] = quantized.centred
        accumulators[...] = self.product.accumulate(operands, more)
        row_scales = quantized.scales.reshape(self.rows.scales_shape)
        if self.weight_scale_first:
            accumulators *= self.weight_scales
            accumulators *= row_scales
        else:
            accumulators *= row_scales * self.weight_scales
        np.add(accumulators, self.bias, out=accumulators)
        return accumulators


class TanhActivated(Primitive):
    """The tanh of a float layer's output."""

    layer: Primitive

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        self.layer.execute(inputs, outputs)
        np.tanh(outputs[0], out=outputs[0])
