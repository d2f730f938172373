"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.arithmetic.corrections import TRUE_RESULT
from motelite.kernels.arithmetic.rescaling import Family
from motelite.kernels.checks import (
    QUANTIZED_TYPES,
    require,
    require_same_type,
    require_type,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    quantize_multiplier,
    rescale,
    rounding_shift_right,
)
from motelite.kernels.function_tables import RealFunction, correctly_rounded, interpolation_table
from motelite.kernels.kernel import Kernel
from motelite.kernels.logarithm import LOG_INTEGER_BITS
from motelite.kernels.node import Node
from motelite.kernels.ops.reduction.rows import require_quantization, rows_and_depth
from motelite.kernels.primitives import softmax as records
from motelite.kernels.primitives import table_softmax
from motelite.kernels.primitives.lookup import Lookup
from motelite.kernels.primitives.softmax import EXPONENT_FRACTION_BITS, SUM_INTEGER_BITS
from motelite.kernels.transcendental import exp_of_negative
from motelite.schema.tensor import Array, TensorSpec


@dataclass
class Softmax(Kernel):
    beta: float = 0.0

    types = ("float32", "float16", *QUANTIZED_TYPES)

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (x,) = node.operands(1)
        require_type(x, *self.types)
        require_type(node.output, x.type, *(["int16"] if x.type in ("int8", "uint8") else []))
        require(math.isfinite(self.beta), f"beta {self.beta} must be finite")
        rows, depth = rows_and_depth(x)
        if x.type == "float32":
            self.primitive = records.FloatSoftmax(rows, depth, self.beta)
        elif x.type == "float16":
            self.primitive = records.HalfSoftmax(rows, depth, self.beta)
        else:
            require(self.beta >= 0, f"beta {self.beta} must not be negative for {x}")
            step = scale_and_zero_point(x)[0] * self.beta
            self.primitive = (_softmax16 if x.type == "int16" else _softmax8)(node, step)
        return [node.output.with_shape(x.shape)]


class LogSoftmax(Kernel):
    types = ("float32", "int8", "uint8")

    def configure(self, node: Node) -> Sequence[TensorSpec]:
        (x,) = node.operands(1)
        require_type(x, *self.types)
        require_same_type(x, node.output)
        if x.type == "float32":
            self.primitive = records.FloatLogSoftmax(*rows_and_depth(x))
        elif node.arithmetic.exponentials != "fixed point":
            require_quantization(node, 1 / 16, type_range(x)[1])
            scale = scale_and_zero_point(x)[0]
            self.primitive = table_softmax.TableLogSoftmax(*_table_fields(node, scale), scale)
        else:
            require_quantization(node, 1 / 16, type_range(x)[1])
            exponents = _exponents(scale := scale_and_zero_point(x)[0])
            _expect_sums(node, scale, _exponentials(exponents))
            terms = rounding_shift_right(_exponentials(exponents), SUM_INTEGER_BITS)
            self.primitive = records.LogSoftmax8(*rows_and_depth(x), exponents, terms)
        return [node.output.with_shape(x.shape)]


def _table_fields(node: Node, step: float) -> tuple[int, int, Array, float, int]:
    exponents = np.float32(-step) * np.arange(256, dtype=np.float32)
    table = correctly_rounded(np.exp)(exponents)
    return (*rows_and_depth(node.inputs[0]), table, *scale_and_zero_point(node.output))


def _softmax8(node: Node, step: float) -> records.Rowwise:
    x, output = node.inputs[0], node.output
    low, high = type_range(output)
    if node.arithmetic.exponentials == "uint16" and output.type == x.type:
        return table_softmax.ShortTableSoftmax(*_table_fields(node, step))
    if node.arithmetic.exponentials != "fixed point":
        return table_softmax.TableSoftmax(*_table_fields(node, step))
    require_quantization(node, 1 / (high - low + 1), low, only_warn=output.type != "int8")
    exponentials = _exponentials(_exponents(step))
    _expect_sums(node, step, exponentials, most=2**9 if output.type == x.type else 2**12)
    return records.Softmax8(*rows_and_depth(x), x.type, output.type, exponentials)


def _expect_sums(node: Node, step: float, exponentials: Array, most: int = 2**12) -> None:
    """The runtimes fail once a row's exponentials add up to `most`, which its values decide.

    Most classifiers of 1,000 classes could get there, so the measure is an evenly spread row.
    """
    _, depth = rows_and_depth(node.inputs[0])
    if depth >= 2**12 or depth * exponentials.mean() >= most * 2**31:
        node.warn(f"the runtimes' sum over {depth} classes can overflow; {TRUE_RESULT}")
    if step * 2**EXPONENT_FRACTION_BITS <= 1:
        node.warn(f"the runtimes abort if beta times the scale is {step:.3g}; {TRUE_RESULT}")


def _softmax16(node: Node, step: float) -> records.Softmax16 | Lookup:
    require_quantization(node, 2**-15, 0)
    if node.inputs[0].shape[-1] == 1 and not node.arithmetic.softmax_saturates:
        node.warn(f"{node.arithmetic.name} gives -32768 for a single int16 class")
        return Lookup(np.full(2**16, -(2**15), np.int16))
    if node.inputs[0].shape[-1] > 2**16:
        node.warn(f"the runtimes' sum over more than 65,536 classes can overflow; {TRUE_RESULT}")
    precision, span = np.dtype(node.arithmetic.softmax_table_type).type, 2**16 - 1
    exp = correctly_rounded(np.exp)

    def table(function: RealFunction, width: float, zero_point: int) -> Array:
        # The runtimes pass these scales as float32, whatever they then compute in.
        input_scale, output_scale = np.array([width / span, 2 / span], np.float32).tolist()
        return interpolation_table(function, input_scale, zero_point, output_scale, 0, precision)

    return records.Softmax16(
        *rows_and_depth(node.inputs[0]),
        node.arithmetic.requantization(Family("SOFTMAX", "int16"), [step], None, over=[10 / span]),
        exp_table=table(exp, 10, 2**15 - 1),
        inverse_table=table(lambda x: 1 / (1 + x), 1, -(2**15)),
    )


def exponent_scaling(step: float) -> tuple[int, int, int]:
    """The multiplier and shift that turn a distance below a row's maximum into an exponent.

    Then the furthest distance that the runtimes take, since a product beyond it might overflow.
    """
    real = min(step * 2**EXPONENT_FRACTION_BITS, INT32_MAX)
    multiplier, shift = map(int, quantize_multiplier(real))
    return (
        multiplier,
        shift,
        int((2**LOG_INTEGER_BITS - 1) * 2.0 ** (EXPONENT_FRACTION_BITS - shift)),
    )


def _exponents(step: float) -> Array:
    """-step * distance in fixed point, for 256 distances. INT32_MIN marks one that is left out."""
    (multiplier, shift, furthest), distances = exponent_scaling(step), np.arange(256)
    return np.where(distances <= furthest, rescale(-distances, multiplier, shift), INT32_MIN)


def _exponentials(exponents: Array) -> Array:
    return np.where(exponents == INT32_MIN, 0, exp_of_negative(exponents, LOG_INTEGER_BITS))


KERNELS = {"SOFTMAX": Softmax(), "LOG_SOFTMAX": LogSoftmax()}
