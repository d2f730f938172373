"""From one number format to another: QUANTIZE, DEQUANTIZE, FAKE_QUANT, CAST and BUCKETIZE."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    quantization_of,
    require,
    require_type,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.fixed_point import round_half_away
from motelite.kernels.node import Node
from motelite.kernels.ops.pointwise.base import FLOATS, NUMBERS, Pointwise, in_vectors
from motelite.kernels.ops.pointwise.quantized_unary import Operands, coarsely_rescaled, tabulate
from motelite.kernels.ops.weights import dequantized_as
from motelite.kernels.primitives import Primitive
from motelite.kernels.primitives.functions import NamedFunction
from motelite.kernels.primitives.lookup import Lookup
from motelite.kernels.primitives.quantize import Dequantize, Quantize, QuantizeFinely
from motelite.schema.tensor import Array, Quantization, TensorSpec

_NARROW_RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1)}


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
        lanes = node.arithmetic.rescaling(Family("QUANTIZE", kind, result)).lanes
        # With no right shift there are no ties for vector code to round in its own way.
        shifts = scale_and_zero_point(node.inputs[0])[0] < scale_and_zero_point(node.output)[0] / 2
        return in_vectors(node, lanes if shifts else 1, _from_integers)


class DequantizeOp(Pointwise):
    types = ("float16", *QUANTIZED_TYPES, *_NARROW_RANGES)

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_type(output, "float32")

    def lower(self, node: Node) -> Primitive:
        x = node.inputs[0]
        if x.type == "float16":
            return NamedFunction("cast")
        quantization = dequantized_as(x, node)
        if not quantization.per_channel:
            return Dequantize(quantization.scales.item(), quantization.zero_points.item())
        return NamedFunction("dequantize", _channel_parameters(x, quantization))


@dataclass
class FakeQuant(Pointwise):
    """Round floats to the 2**num_bits levels that span min to max, moved so that one is 0."""

    min: float = 0.0
    max: float = 0.0
    num_bits: int = 0
    narrow_range: bool = False

    types = ("float32",)

    def lower(self, node: Node) -> Primitive:
        require(1 + self.narrow_range <= self.num_bits <= 16, f"cannot have {self.num_bits} bits")
        first, last = np.float32(self.narrow_range), np.float32(2**self.num_bits - 1)
        scale = (np.float32(self.max) - np.float32(self.min)) / (last - first)
        require(0 < scale < np.inf, f"min {self.min} to max {self.max} is not a finite range")
        zero_point = round_half_away(np.clip(first - np.float32(self.min) / scale, first, last))
        low, high = (first - zero_point) * scale, (last - zero_point) * scale
        return NamedFunction("fake_quantize", (low, high, np.asarray(scale)))


class Cast(Pointwise):
    """Converts the stored values, whatever their quantization."""

    types = (*NUMBERS, "float64", "complex64", "bool", "uint16", "uint32", *_NARROW_RANGES)

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_type(output, *self.types)

    def lower(self, node: Node) -> Primitive:
        (x,), output = node.inputs, node.output
        if output.dtype.kind in "iu" and (x.dtype.kind in "fc" or output.type in _NARROW_RANGES):
            return NamedFunction("saturating_cast", _stored_range(output))
        return NamedFunction("cast")


@dataclass
class Bucketize(Pointwise):
    """How many of the boundaries are at or below each value."""

    boundaries: tuple[float, ...] = ()

    types = ("float32", "float64", "int32", "int64")

    def check_types(self, inputs: Sequence[TensorSpec], output: TensorSpec) -> None:
        require_type(output, "int32")

    def lower(self, node: Node) -> Primitive:
        # LiteRT compares integers with the boundaries in float32.
        compared_as = np.float64 if node.inputs[0].type == "float64" else np.float32
        boundaries: Array = np.array(self.boundaries, compared_as)
        require((boundaries[:-1] <= boundaries[1:]).all(), "its boundaries must be sorted")
        return NamedFunction("bucketize", (boundaries,))


def _stored_range(spec: TensorSpec) -> tuple[int, int]:
    return _NARROW_RANGES.get(spec.type) or type_range(spec)


def _from_integers(node: Node) -> Primitive:
    x, rescale = node.inputs[0], Operands.of(node).rescale("QUANTIZE", form=node.output.type)
    return rescale if x.type == "int32" else Lookup.of(rescale, x, node.output)


def _from_float(node: Node) -> Primitive:
    output = node.output
    low, high = _stored_range(output)
    if node.inputs[0].type == "float32" and not quantization_of(output).per_channel:
        numbers = (*scale_and_zero_point(output), low, high)
        if lanes := dict(node.arithmetic.reciprocal_lanes).get(output.type):
            finely = partial(QuantizeFinely, *numbers)
            return in_vectors(node, lanes, lambda _: finely(True), lambda _: finely(False))
        return Quantize(*numbers)
    parameters = *_channel_parameters(output, quantization_of(output)), low, high
    return NamedFunction("quantize", parameters)


def _channel_parameters(spec: TensorSpec, quantization: Quantization) -> tuple[Array, Array]:
    fits = quantization.block_size or quantization.axis >= 0 or not quantization.per_channel
    require(fits, f"{spec} does not fit its {quantization}")
    return quantization.broadcast(spec.shape)
