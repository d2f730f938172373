"""QUANTIZE, from floats (AffineQuantize) or from other quantized values (Requantize):

    y = round(x / scale) + zero_point
    y = MultiplyByQuantizedMultiplier(x - input_zero_point, input_scale / scale) + zero_point

Either result is clamped to the output's type.
"""

from motelite.kernels.common.checks import QUANTIZED_TYPES, quantization_of, scale_and_zero_point
from motelite.kernels.common.elementwise import FLOATS, check_elementwise
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.lookup import TableBuilder
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.vectorized import vectorized_with_tail
from motelite.kernels.kernel import Kernel, Node
from motelite.kernels.quantization.affine import Quantize, QuantizeFloat64, quantized_range
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.schema.tensor import TensorSpec


class QuantizeOp(Kernel):
    types = (*FLOATS, *QUANTIZED_TYPES, "int32")

    def configure(self, node: Node) -> list[TensorSpec]:
        from_float = node.operands(1)[0].type in FLOATS
        more_types = ("int4", "uint4") if from_float else ("int32",)
        node = check_elementwise(node, self.types, output_types=(*QUANTIZED_TYPES, *more_types))
        self.params = _from_float(node) if from_float else _from_integers(node)
        return [node.output]


def _from_float(node: Node) -> Primitive:
    output, quantization = node.output, quantization_of(node.output)
    if node.inputs[0].type != "float32" or quantization.per_channel:
        parameters = (*quantization.broadcast(output.shape), *quantized_range(output))
        return NamedFunction("quantize", parameters)
    fields = (*scale_and_zero_point(output), *quantized_range(output))
    if lanes := dict(node.arithmetic.reciprocal_lanes).get(output.type):
        return vectorized_with_tail(node, lanes, lambda _, tail: QuantizeFloat64(*fields, not tail))
    return Quantize(*fields)


def _from_integers(node: Node) -> Primitive:
    table, result = TableBuilder(node), node.output.type
    if table.type == result and result in node.arithmetic.q8_multiplier_types:
        return table.of_q8_multiplier()

    def configure(part: Node, _: bool) -> Primitive:
        requantize = TableBuilder(part).requantize("QUANTIZE", form=result)
        return requantize if table.type == "int32" else table.of_source(requantize)

    lanes = node.arithmetic.rule_for(KernelVariant("QUANTIZE", table.type, result)).lanes
    # With no right shift, there are no ties for vector code to round in its own way.
    shifts_right = table.input_scale < table.output_scale / 2
    return vectorized_with_tail(node, lanes if shifts_right else 1, configure)


KERNELS = {"QUANTIZE": QuantizeOp()}
