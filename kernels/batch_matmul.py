"""BATCH_MATMUL."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import broadcast_shape, require, require_same_type, require_type
from motelite.kernels.common.linear import LinearOperands, LinearQuantization
from motelite.kernels.fully_connected import matrix_product
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.quantization.weights import weight_quantization
from motelite.schema.tensor import ABSENT, TensorSpec


@dataclass
class BatchMatMul(Kernel):
    """left @ right over the last two axes, which `adj_x` and `adj_y` swap. Batches broadcast."""

    adj_x: bool = False
    adj_y: bool = False
    asymmetric_quantize_inputs: bool = False

    types = ("float32", "int8", "int16")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        left, right = node.operands(2)
        require_type(left, *self.types)
        require(min(left.rank, right.rank) >= 2, f"{left} and {right} must have rank 2 or more")
        rows, terms = left.shape[-2:][:: -1 if self.adj_x else 1]
        right_terms, columns = right.shape[-2:][:: -1 if self.adj_y else 1]
        require(terms == right_terms, f"{left} and {right} have no axis to sum over in common")
        batches = broadcast_shape(*(spec.with_shape(spec.shape[:-2]) for spec in (left, right)))
        layer = LinearOperands(
            "BATCH_MATMUL",
            node,
            left,
            right,
            ABSENT,
            channel_axis=right.rank - (2 if self.adj_y else 1),
            has_weight_zero_point=True,
            asymmetric=self.asymmetric_quantize_inputs,
        )
        self.params = matrix_product(layer, self._numbers(layer), left.shape, self.adj_x)
        return [node.output.with_shape((*batches, rows, columns))]

    @staticmethod
    def _numbers(layer: LinearOperands) -> LinearQuantization:
        if (layer.input.type, layer.node.output.type) == ("int8", "int32"):
            # The sums are stored as they are, so there is no rule to choose.
            return layer.unscaled(Requantization.of(1.0, Rounding.FLOAT64), "int8")
        require_same_type(layer.input, layer.node.output)
        numbers = layer.numbers()
        is_integer = layer.input.type != "float32"
        per_channel = is_integer and weight_quantization(layer.weights).per_channel
        if per_channel and not layer.node.arithmetic.matmul_reads_channel_scales:
            layer.node.warn(
                f"LiteRT takes the per-channel scales of {layer.weights} to be 0, so this "
                "BATCH_MATMUL gives only zeros; the tflm arithmetic computes the real product"
            )
            numbers["output"] = layer.requantization(np.zeros(1))
        return numbers


KERNELS = {"BATCH_MATMUL": BatchMatMul()}
