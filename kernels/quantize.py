"""From one number format to another: QUANTIZE, DEQUANTIZE, FAKE_QUANT, CAST and BUCKETIZE."""

from collections.abc import Sequence
from functools import partial

from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    quantization_of,
    require,
    require_type,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.common.functions import NamedFunction
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.common.params import Primitive
from motelite.kernels.common.pointwise import (
    FLOATS,
    Pointwise,
    vectorized_with_tail,
)
from motelite.kernels.common.unary import (
    UnaryOperands,
    coarsely_rescaled,
    tabulate,
)
from motelite.kernels.node import Node
from motelite.kernels.quantization.affine import Quantize, QuantizeFloat64
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import Array, Quantization, TensorSpec

NARROW_RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1)}


class QuantizeOp(Pointwise):
    """From floats to integers, or from one scale and integer type to another."""

    types = (*FLOATS, *QUANTIZED_TYPES, "int32")

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        more = ("int4", "uint4") if inputs[0].type in FLOATS else ("int32",)
        require_type(output, *QUANTIZED_TYPES, *more)

    def lower(self, node: Node) -> Primitive:
        kind, result = node.inputs[0].type, node.output.type
        if kind in FLOATS:
            return _from_float(node)
        if kind == result and kind in node.arithmetic.coarse_multiplier_types:
            return tabulate(coarsely_rescaled, node)
        lanes = node.arithmetic.rescaling(KernelVariant("QUANTIZE", kind, result)).lanes
        # With no right shift there are no ties for vector code to round in its own way.
        shifts = scale_and_zero_point(node.inputs[0])[0] < scale_and_zero_point(node.output)[0] / 2
        return vectorized_with_tail(node, lanes if shifts else 1, _from_integers)


def stored_range(spec: TensorSpec) -> tuple[int, int]:
    return NARROW_RANGES.get(spec.type) or type_range(spec)


def _from_integers(node: Node) -> Primitive:
    x, rescale = node.inputs[0], UnaryOperands.of(node).rescale("QUANTIZE", form=node.output.type)
    return rescale if x.type == "int32" else Lookup.of(rescale, x, node.output)


def _from_float(node: Node) -> Primitive:
    output = node.output
    low, high = stored_range(output)
    if node.inputs[0].type == "float32" and not quantization_of(output).per_channel:
        numbers = (*scale_and_zero_point(output), low, high)
        if lanes := dict(node.arithmetic.reciprocal_lanes).get(output.type):
            finely = partial(QuantizeFloat64, *numbers)
            return vectorized_with_tail(
                node, lanes, lambda _: finely(True), lambda _: finely(False)
            )
        return Quantize(*numbers)
    parameters = *channel_parameters(output, quantization_of(output)), low, high
    return NamedFunction("quantize", parameters)


def channel_parameters(spec: TensorSpec, quantization: Quantization) -> tuple[Array, Array]:
    fits = quantization.block_size or quantization.axis >= 0 or not quantization.per_channel
    require(fits, f"{spec} does not fit its {quantization}")
    return quantization.broadcast(spec.shape)


KERNELS = {"QUANTIZE": QuantizeOp()}
