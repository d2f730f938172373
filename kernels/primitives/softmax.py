"""Softmax and other normalizations of rows. Taking away a row's maximum keeps exp below 1."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from motelite.kernels.fixed_point import rescale, rounding_shift_right
from motelite.kernels.function_tables import interpolate
from motelite.kernels.logarithm import LOG_INTEGER_BITS, logarithm
from motelite.kernels.primitives import Arrays, Primitive
from motelite.kernels.requantization import Requantization
from motelite.kernels.transcendental import bit_length, inverse_sqrt_multiplier, one_over_one_plus
from motelite.schema.tensor import Array, TensorSpec

SUM_INTEGER_BITS = 12  # of the sum of 8-bit exponentials, which leaves 19 fraction bits
# Exponents are held as logarithms are, so that LOG_SOFTMAX can subtract one from the other.
EXPONENT_FRACTION_BITS = 31 - LOG_INTEGER_BITS
LOG_OUTPUT_SHIFT = EXPONENT_FRACTION_BITS - 4  # its output is in sixteenths
SMALLEST_NORM = 1e-6


@dataclass(frozen=True, eq=False)
class Rowwise(Primitive):
    """Input 0 and output 0 are read as [rows, depth], and the rows are independent."""

    rows: int
    depth: int

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        if self.rows and self.depth:
            self.on_rows(*(array.reshape(self.rows, -1) for array in (*inputs, *outputs)))

    @abstractmethod
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None: ...


@dataclass(frozen=True, eq=False)
class FloatSoftmax(Rowwise):
    """output = e / sum(e), where e = exp((x - max) * beta), all in float32."""

    beta: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        np.subtract(x, x.max(axis=1, keepdims=True), out=out)
        out *= self.beta
        np.exp(out, out=out)
        out /= out.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Softmax8(Rowwise):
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
        return rounding_shift_right(self.exponentials, SUM_INTEGER_BITS)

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
class Softmax16(Rowwise):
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
        leading = rounding_shift_right(total << 17, width)
        inverse = _saturating_lookup(self.inverse_table, leading - 3 * 2**15)
        out[...] = np.minimum(rounding_shift_right(exponentials * inverse, width - 1), 2**15 - 1)


def _saturating_lookup(table: Array, values: Array) -> Array:
    return interpolate(table, np.clip(values, -(2**15), 2**15 - 1))


@dataclass(frozen=True, eq=False)
class HalfSoftmax(Rowwise):
    beta: float

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        wide = x.astype(np.float32)
        exponentials = np.exp((wide - wide.max(axis=1, keepdims=True)) * self.beta)
        # LiteRT keeps the exponentials in the output while it sums them in float32.
        out[...] = exponentials.astype(np.float16) / exponentials.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class FloatLogSoftmax(Rowwise):
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        largest = x.max(axis=1, keepdims=True)
        total = np.exp(np.subtract(x, largest, out=out), out=out).sum(axis=1, keepdims=True)
        np.subtract(x, largest, out=out)
        out -= np.log(total)


@dataclass(frozen=True, eq=False)
class LogSoftmax8(Rowwise):
    """Both tables are indexed by max - x. The output's highest value stands for 0."""

    exponents: Array
    terms: Array

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        distances = np.subtract(x.max(axis=1, keepdims=True), x, dtype=np.intp)
        total = self.terms[distances].sum(axis=1, keepdims=True)
        logs = self.exponents[distances] - logarithm(total, SUM_INTEGER_BITS)
        steps = rounding_shift_right(logs, LOG_OUTPUT_SHIFT)
        limits = np.iinfo(out.dtype)
        out[...] = np.clip(steps + limits.max, limits.min, limits.max)


@dataclass(frozen=True, eq=False)
class FloatUnitRows(Rowwise):
    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        norms = np.sqrt(np.square(x, out=out).sum(axis=1, keepdims=True))
        np.divide(x, np.maximum(norms, SMALLEST_NORM), out=out)


@dataclass(frozen=True, eq=False)
class UnitRows8(Rowwise):
    """The input's scale cancels out, and the output is in units of 1/128."""

    input_zero_point: int
    output_zero_point: int
    early_bits: int  # how much of the factor 2**7 goes into x, not into the multiplier's shift

    def on_rows(self, x: Array, out: Array, /, *scratch: Array) -> None:
        centred = np.subtract(x, self.input_zero_point, dtype=np.int64)
        multiplier, shift = inverse_sqrt_multiplier(np.square(centred).sum(axis=1, keepdims=True))
        steps = rescale(centred << self.early_bits, multiplier, shift + 7 - self.early_bits)
        out[...] = np.clip(steps, -128, 127) + self.output_zero_point
