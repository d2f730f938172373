"""A quantized op of one input is a lookup table, with an entry for every 8- or 16-bit value."""

from dataclasses import field
from functools import cache, cached_property
from typing import Any

import numpy as np

from motelite.kernels.common.accumulators import largest_magnitude
from motelite.kernels.common.checks import require, scale_and_zero_point, type_range
from motelite.kernels.common.params import Arrays, Primitive, Record
from motelite.kernels.kernel import Node
from motelite.kernels.quantization.fixed_point import round_half_away
from motelite.kernels.quantization.function_tables import (
    INTERVALS,
    RealFunction,
    correctly_rounded,
    interpolate,
)
from motelite.kernels.quantization.requantization import Requantization
from motelite.kernels.runtimes.arithmetic import KernelVariant
from motelite.kernels.runtimes.overflow import copies_bug, guard_overflow
from motelite.schema.tensor import Array


class Requantize(Primitive):
    """y = output(x), where x is input 0 less its zero point, or the `absolute` of that.

    With a `leak`, a negative x gives leak_sign * leak(x), offset and clamped as `output` is.
    """

    input_zero_point: int
    output: Requantization
    absolute: bool = False
    leak: Requantization | None = None
    leak_sign: int = 1

    def __call__(self, values: Array) -> Array:
        x, output = values - self.input_zero_point, self.output
        result = output(np.abs(x) if self.absolute else x)
        if self.leak is None:
            return result
        leaked = np.clip(self.leak_sign * self.leak(x) + output.zero_point, output.low, output.high)
        return np.where(x >= 0, result, leaked)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = self(inputs[0])


class Interpolation(Record):
    """LUTLookup: an int16 function as 513 samples, with linear interpolation between them."""

    samples: Array

    def __call__(self, values: Array) -> Array:
        return interpolate(self.samples, values)


class Sigmoid16(Record):
    """The Q0.15 tanh or logistic of round(x * multiplier / 2**shift) / (3 * 4096), by a table."""

    is_tanh: bool
    input_zero_point: int
    multiplier: int
    shift: int

    def __call__(self, values: Array) -> Array:
        scaled = (values - self.input_zero_point) * self.multiplier + (1 << self.shift >> 1)
        x = scaled >> self.shift
        if self.is_tanh:  # tanh(x) = 2 * logistic(2 * x) - 1
            upper = _upper_logistic(np.abs(x), 8, saturated=2**16 - 1) - 2**23
            return np.asarray((np.where(x < 0, -1 - upper, upper) + 2**7) >> 8)
        upper = _upper_logistic(np.abs(x), 9, saturated=2**16 - 2)
        return np.asarray((np.where(x < 0, 2**25 - 1 - upper, upper) + 2**9) >> 10)


def _upper_logistic(position: Array, fraction_bits: int, saturated: int) -> Array:
    """The logistic samples at a fixed-point position, keeping the position's fraction bits."""
    samples = logistic_samples()
    index, offset = np.divmod(position, 1 << fraction_bits)
    below, above = samples.take(index, mode="clip"), samples.take(index + 1, mode="clip")
    between = (below << fraction_bits) + offset * (above - below)
    return np.where(index < len(samples) - 1, between, saturated << fraction_bits)


@cache
def logistic_samples() -> Array:
    """sigmoid_table_uint16: 2**16 * logistic(i / 24), plus half the error of interpolating."""
    curve = 2**16 / (1 + np.exp(-np.arange(513) / 48))
    left, middle, right = curve[:-1:2], curve[1::2], curve[2::2]
    samples = np.rint(left + (middle - (left + right) / 2) / 2).astype(np.int64)
    samples[-1] = 2**16 - 1  # The runtimes' table ends on the saturated value.
    return np.asarray(samples)


LookupSource = Requantize | Interpolation | Sigmoid16


class Lookup(Primitive):
    """output = table[the bits of input 0, read as unsigned]."""

    table: Array
    # This computes the same values, for generated C that has no room for a table.
    source: LookupSource | None = field(default=None, compare=False)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        bits = inputs[0].reshape(-1).view(f"u{inputs[0].itemsize}")
        self.table.take(bits, out=outputs[0].reshape(-1), mode="wrap")


class NonNegativeLookup(Primitive):
    """`lookup`, but a value below the input's zero point is an error."""

    lookup: Primitive
    input_zero_point: int
    input_name: str

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        is_valid = (inputs[0] >= self.input_zero_point).all()
        require(is_valid, f"{self.input_name} holds a negative value, which has no root")
        self.lookup.execute(inputs, outputs)


def every_value(integer_type: str) -> Array:
    """Every value of the type, as int64, in the order of a table."""
    return np.arange(2 ** np.iinfo(integer_type).bits).astype(integer_type).astype(np.int64)


def interpolation_table(
    function: RealFunction,
    input_scale: float,
    input_zero_point: int,
    output_scale: float,
    precision: type[np.floating[Any]] = np.float32,
) -> Array:
    """LUTPopulate for int16: 513 samples of `function`, computed in `precision`."""
    ends = np.array([-(2**15), 2**15 - 1])
    first, last = precision(input_scale) * (ends - input_zero_point).astype(precision)
    lowest, highest = precision(output_scale) * ends.astype(precision)
    step, gain = (last - first) / INTERVALS, 2**16 / (highest - lowest)
    knots = first + np.arange(INTERVALS + 1, dtype=precision) * step
    exact = function(knots) * gain
    samples = round_half_away(exact[:-1])
    # Each sample moves by half the error that a straight line makes in the middle of its interval.
    on_line = round_half_away((samples + exact[1:]) / 2)
    on_curve = round_half_away(function(knots[:-1] + step / 2) * gain)
    samples -= round_half_away((on_line - on_curve) / 2)
    table = np.append(samples, round_half_away(function(np.array([last])) * gain))
    # Next to an overflow the correction is not a number, which the runtimes store as 0.
    return np.asarray(np.clip(np.nan_to_num(table), *ends), np.int64)


class TableBuilder:
    """The ways in which the runtimes fill such a table."""

    def __init__(self, node: Node) -> None:
        self.node, self.type, self.output = node, node.inputs[0].type, node.output
        self.input_scale, self.input_zero_point = scale_and_zero_point(node.inputs[0])
        self.output_scale, self.output_zero_point = scale_and_zero_point(node.output)
        self.largest = largest_magnitude(self.type, self.input_zero_point)

    @cached_property
    def x(self) -> Array:
        """Every input value less the zero point, as int64, in the table's order."""
        return every_value(self.type) - self.input_zero_point

    def dequantize(self, x: Array) -> Array:
        return x.astype(np.float32) * np.float32(self.input_scale)

    def of_values(self, y: Array) -> Lookup:
        """From the result for each of `x`, before the output's zero point and range."""
        y = np.clip(y + self.output_zero_point, *type_range(self.output))
        return Lookup(y.astype(self.output.dtype))

    def of_source(self, source: LookupSource) -> Lookup:
        return Lookup(source(every_value(self.type)).astype(self.output.dtype), source)

    def requantize(self, op: str, activation: str = "NONE", form: str = "") -> Requantize:
        """y = MultiplyByQuantizedMultiplier(x, input_scale / output_scale)."""
        variant, scales = KernelVariant(op, self.type, form), [self.input_scale]
        output = self.node.arithmetic.requantization(variant, scales, self.output, activation)
        return Requantize(self.input_zero_point, guard_overflow(self.node, output, self.largest))

    def of_q8_multiplier(self, alpha: float = 1.0) -> Lookup:
        """XNNPACK's multiplier has 8 fraction bits. For negative x it includes `alpha`."""
        ratio = np.float32(self.input_scale) / np.float32(self.output_scale)
        multipliers = np.rint(256 * np.where(self.x < 0, ratio * np.float32(alpha), ratio))
        return self.of_values((self.x * multipliers.astype(np.int64) + 128) >> 8)

    def of_function(self, function: RealFunction) -> Lookup:
        """LUTPopulate: a float32 function of each 8-bit value, or of 513 int16 samples."""
        if self.type == "int16":
            require(self.output_zero_point == 0, f"{self.output} must have zero point 0")
            table = interpolation_table(
                function, self.input_scale, self.input_zero_point, self.output_scale
            )
            samples = np.linspace(-(2**15), 2**15 - 1, len(table)) - self.input_zero_point
            saturates = function(self.dequantize(samples)) > 2**15 * self.output_scale
            warning = "far beyond the output's range it gives 0 or less, as LiteRT's table does"
            if not (saturates & (table <= 0)).any() or copies_bug(self.node, warning):
                return self.of_source(Interpolation(table))
        return self.of_values(round_half_away(np.nan_to_num(self._in_lsbs(function))))

    def of_activation(self, function: RealFunction) -> Lookup:
        """As `of_function`, but XNNPACK adds the zero point in float32 and rounds ties to even."""
        if self.type not in self.node.arithmetic.even_table_types:
            return self.of_function(function)
        y = np.rint(self._in_lsbs(correctly_rounded(function)) + self.output_zero_point)
        return self.of_values(y - self.output_zero_point)

    def of_libm_function(self, function: RealFunction, inexact: Array) -> Lookup:
        """For an 8-bit table whose `inexact` entries depend on the last bit of the C library."""

        def with_error(error: float) -> Lookup:
            factors = (1 + error * inexact).astype(np.float32)
            return self.of_activation(lambda real: correctly_rounded(function)(real) * factors)

        if (near_ties := self.x[with_error(-(2**-22)).table != with_error(2**-22).table]).size:
            copies_bug(
                self.node,
                f"its result for the quantized value {near_ties[0] + self.input_zero_point} is so "
                "near a tie that the runtime's maths library may put it 1 LSB away",
            )
        return with_error(0)

    def _in_lsbs(self, function: RealFunction) -> Array:
        return np.asarray(function(self.dequantize(self.x)) * (1 / np.float32(self.output_scale)))
