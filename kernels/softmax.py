"""SOFTMAX and LOG_SOFTMAX, along the last axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.kernels.common import table_softmax
from motelite.kernels.common.checks import (
    QUANTIZED_TYPES,
    require,
    require_type,
    scale_and_zero_point,
    type_range,
)
from motelite.kernels.common.lookup import Lookup
from motelite.kernels.common.rows import RowParams, require_quantization, rows_and_depth
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.quantization.fixed_point import (
    INT32_MAX,
    INT32_MIN,
    multiply_by_quantized_multiplier,
    quantize_multiplier,
    rounding_divide_by_pot,
)
from motelite.kernels.quantization.function_tables import (
    RealFunction,
    correctly_rounded,
    interpolate,
    interpolation_table,
)
from motelite.kernels.quantization.logarithm import LOG_INTEGER_BITS
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.quantization.transcendental import (
    bit_length,
    exp_of_negative,
    one_over_one_plus,
)
from motelite.kernels.runtimes.known_bugs import TRUE_RESULT
from motelite.kernels.runtimes.rescaling import KernelVariant
from motelite.schema.tensor import Array, TensorSpec

SUM_INTEGER_BITS = 12  # of the sum of 8-bit exponentials, which leaves 19 fraction bits
# Exponents are held as logarithms are, so that LOG_SOFTMAX can subtract one from the other.
EXPONENT_FRACTION_BITS = 31 - LOG_INTEGER_BITS
LOG_OUTPUT_SHIFT = EXPONENT_FRACTION_BITS - 4  # its output is in sixteenths
SMALLEST_NORM = 1e-6


@dataclass(frozen=True, eq=False)
class FloatSoftmax(RowParams):
    """output = e / sum(e), where e = exp((x - max) * beta), all in float32."""

    beta: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        np.subtract(x, x.max(axis=1, keepdims=True), out=out)
        out *= self.beta
        np.exp(out, out=out)
        out /= out.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Softmax8(RowParams):
    """Of int8 or uint8, to an output of `bits` = 8 or 16 whose whole range stands for 0 to 1.

    With round() taking ties upward:

        e = exponentials[max - x]
        total = sum(terms[max - x]), which is `width` bits long
        inverse = one_over_one_plus(floor(total * 2**(32 - width)) - 2**31)
        share = round(round(e * inverse / 2**31) / 2**(width + 11 - bits))
        output = min(share + the type's lowest value, its highest)

    `total` does not wrap. It needs more than 31 bits only if depth >= 4096, and the last shift
    passes 31 only if depth >= 512.
    """

    input_type: str
    output_type: str
    exponentials: Array  # 256 fractions of 31 bits, in int64; 0 where the runtimes skip a value

    @cached_property
    def terms(self) -> Array:
        """The exponentials as the sum takes them."""
        return rounding_divide_by_pot(self.exponentials, SUM_INTEGER_BITS)

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("int64", (self.rows, self.depth))] * 2

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        distances, shares = scratch
        np.subtract(x.max(axis=1, keepdims=True), x, out=distances, dtype=np.int64)
        total = self.terms.take(distances, out=shares, mode="clip").sum(axis=1, keepdims=True)
        width = bit_length(total)
        leading = total << np.maximum(32 - width, 0) >> np.maximum(width - 32, 0)
        self.exponentials.take(distances, out=shares, mode="clip")
        shares *= one_over_one_plus(leading - 2**31)
        limits = np.iinfo(out.dtype)
        for shift in (31, width + SUM_INTEGER_BITS - 1 - limits.bits):
            shares += 1 << shift - 1
            shares >>= shift
        shares += limits.min
        out[...] = np.minimum(shares, limits.max, out=shares)


@dataclass(frozen=True, eq=False)
class Softmax16(RowParams):
    """Of int16, to an int16 in units of 2**-15. With round() taking ties upward:

        e = interpolate(exp_table, saturate(rescaling(x - max) + 32767))
        total = sum(e), which is `width` bits long and does not wrap
        inverse = interpolate(inverse_table, saturate(round(total * 2**(17 - width)) - 3 * 2**15))
        output = min(round(e * inverse / 2**(width - 1)), 32767)

    `saturate` clamps to int16. Each table has 513 entries, held in int64.
    """

    rescaling: Requantization  # makes -65535 stand for -10; it has no zero point or clamp
    exp_table: Array  # exp(x) from -10 to 0
    inverse_table: Array  # 1 / (1 + x) from 0 to 1

    stage_fields = ("rescaling",)

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        differences = np.subtract(x, x.max(axis=1, keepdims=True), dtype=np.int64)
        exponentials = _saturating_lookup(self.exp_table, self.rescaling(differences) + 2**15 - 1)
        total = exponentials.sum(axis=1, keepdims=True)
        width = bit_length(total)
        leading = rounding_divide_by_pot(total << 17, width)
        inverse = _saturating_lookup(self.inverse_table, leading - 3 * 2**15)
        out[...] = np.minimum(rounding_divide_by_pot(exponentials * inverse, width - 1), 2**15 - 1)


def _saturating_lookup(table: Array, values: Array) -> Array:
    return interpolate(table, np.clip(values, -(2**15), 2**15 - 1))


@dataclass(frozen=True, eq=False)
class Float16Softmax(RowParams):
    beta: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        wide = x.astype(np.float32)
        exponentials = np.exp((wide - wide.max(axis=1, keepdims=True)) * self.beta)
        # LiteRT keeps the exponentials in the output while it sums them in float32.
        out[...] = exponentials.astype(np.float16) / exponentials.sum(axis=1, keepdims=True)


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
            self.params = FloatSoftmax(rows, depth, self.beta)
        elif x.type == "float16":
            self.params = Float16Softmax(rows, depth, self.beta)
        else:
            require(self.beta >= 0, f"beta {self.beta} must not be negative for {x}")
            step = scale_and_zero_point(x)[0] * self.beta
            self.params = (_softmax16 if x.type == "int16" else _softmax8)(node, step)
        return [node.output.with_shape(x.shape)]


def table_fields(node: Node, step: float) -> tuple[int, int, Array, float, int]:
    exponents = np.float32(-step) * np.arange(256, dtype=np.float32)
    table = correctly_rounded(np.exp)(exponents)
    return (*rows_and_depth(node.inputs[0]), table, *scale_and_zero_point(node.output))


def _softmax8(node: Node, step: float) -> RowParams:
    x, output = node.inputs[0], node.output
    low, high = type_range(output)
    if node.arithmetic.exponentials == "uint16" and output.type == x.type:
        return table_softmax.Table16Softmax(*table_fields(node, step))
    if node.arithmetic.exponentials != "fixed point":
        return table_softmax.TableSoftmax(*table_fields(node, step))
    require_quantization(node, 1 / (high - low + 1), low, only_warn=output.type != "int8")
    exponentials = exponential_table(exponent_table(step))
    expect_sums(node, step, exponentials, most=2**9 if output.type == x.type else 2**12)
    return Softmax8(*rows_and_depth(x), x.type, output.type, exponentials)


def expect_sums(node: Node, step: float, exponentials: Array, most: int = 2**12) -> None:
    """The runtimes fail once a row's exponentials add up to `most`, which its values decide.

    Most classifiers of 1,000 classes could get there, so the measure is an evenly spread row.
    """
    _, depth = rows_and_depth(node.inputs[0])
    if depth >= 2**12 or depth * exponentials.mean() >= most * 2**31:
        node.warn(f"the runtimes' sum over {depth} classes can overflow; {TRUE_RESULT}")
    if step * 2**EXPONENT_FRACTION_BITS <= 1:
        node.warn(f"the runtimes abort if beta times the scale is {step:.3g}; {TRUE_RESULT}")


def _softmax16(node: Node, step: float) -> Softmax16 | Lookup:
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

    return Softmax16(
        *rows_and_depth(node.inputs[0]),
        node.arithmetic.requantization(
            KernelVariant("SOFTMAX", "int16"), [step], None, over=[10 / span]
        ),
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


def exponent_table(step: float) -> Array:
    """-step * distance in fixed point, for 256 distances. INT32_MIN marks one that is left out."""
    (multiplier, shift, furthest), distances = exponent_scaling(step), np.arange(256)
    return np.where(
        distances <= furthest,
        multiply_by_quantized_multiplier(-distances, multiplier, shift),
        INT32_MIN,
    )


def exponential_table(exponents: Array) -> Array:
    return np.where(exponents == INT32_MIN, 0, exp_of_negative(exponents, LOG_INTEGER_BITS))


KERNELS = {"SOFTMAX": Softmax()}
