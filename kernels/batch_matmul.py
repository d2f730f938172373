"""BATCH_MATMUL: left @ right over the last two axes, which `adj_x` and `adj_y` transpose.

The other axes broadcast. `right` takes the place of a layer's weights, so the multipliers are as in
conv.py. The NumPy code is in common/matmul.py, unless `right` is one constant matrix.
"""

import numpy as np

from motelite.kernels.common.checks import broadcast_shape, require, scale_and_zero_point
from motelite.kernels.common.linear import LinearOperands, LinearQuantization
from motelite.kernels.fully_connected import matrix_product
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.requantization import Requantization, Rounding
from motelite.kernels.runtimes.declared import has_zero_point
from motelite.kernels.runtimes.overflow import copies_bug
from motelite.schema.tensor import ABSENT, TensorSpec


class BatchMatMul(Kernel):
    adj_x: bool = False
    adj_y: bool = False
    asymmetric_quantize_inputs: bool = False

    types = ("float32", "int8", "int16")

    def configure(self, node: Node) -> list[TensorSpec]:
        left, right = node.operands(2)
        self.check_types(left)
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
        self.params = matrix_product(layer, self._quantization(layer), left.shape, self.adj_x)
        return [node.output.with_shape((*batches, rows, columns))]

    def _quantization(self, layer: LinearOperands) -> LinearQuantization:
        node, both = layer.node, (layer.input, layer.weights)
        if (layer.input.type, node.output.type) == ("int8", "int32"):
            # The output is the accumulators themselves, so there is no rounding to choose.
            sums = layer.raw_sums(Requantization.of(1.0, Rounding.FLOAT64), "int8")
            warning = "LiteRT ignores the inputs' zero points when the output is int32"
            if any(map(has_zero_point, both)) and not copies_bug(node, warning):
                left, right = (scale_and_zero_point(x)[1] if has_zero_point(x) else 0 for x in both)
                return sums | {"input_zero_point": left, "weight_zero_point": right}
            return sums
        self.check_types(layer.input, node.output)
        quantization = layer.quantization()
        per_channel = layer.input.type != "float32" and layer.weight_scales().size > 1
        if per_channel and not node.arithmetic.matmul_reads_channel_scales:
            node.warn(
                f"LiteRT takes the per-channel scales of {layer.weights} to be 0, so this "
                "BATCH_MATMUL gives only zeros; the default arithmetic computes the true product"
            )
            quantization["output"] = layer.requantization(np.zeros(1))
        return quantization


KERNELS = {"BATCH_MATMUL": BatchMatMul()}
