"""Arithmetic on each value by itself. Inputs 0 and 1 broadcast to the output's shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.checks import require
from motelite.kernels.fixed_point import rounding_high_multiply, rounding_shift_right
from motelite.kernels.primitives import Accumulation, Arrays, Primitive
from motelite.kernels.requantization import Clamp, Requantization
from motelite.kernels.transcendental import bit_length, reciprocal
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class QuantizedPair(Accumulation):
    """Two quantized inputs, each of which is centred: x = stored - its zero point."""

    shape: Shape  # of the output
    zero_points: tuple[int, int]

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("int64", self.shape or (1,))] * 2

    def _centre(self, inputs: Arrays, scratch: Arrays) -> Arrays:
        for stored, zero_point, centred in zip(inputs, self.zero_points, scratch, strict=False):
            centred[...] = stored
            centred -= zero_point
        return scratch


@dataclass(frozen=True, eq=False)
class QuantizedAdd(QuantizedPair):
    """accumulator = rescales[0](x0 << left_shift) + or - rescales[1](x1 << left_shift).

    The rescales are bare, with one multiplier each, of at most 1.
    """

    left_shift: int
    rescales: tuple[Requantization, Requantization]
    subtract: bool = False

    stage_fields = ("rescales", "output")

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [*super().scratch, TensorSpec("int8", self.shape or (1,))]

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        first, second, spare = self._centre(inputs, scratch)
        for term, rescale in zip((first, second), self.rescales, strict=True):
            term <<= self.left_shift
            rescale.apply(term, spare)
        (np.subtract if self.subtract else np.add)(first, second, out=first)
        return first


@dataclass(frozen=True, eq=False)
class QuantizedMul(QuantizedPair):
    """accumulator = x0 * x1."""

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        first, second = self._centre(inputs, scratch)
        first *= second
        return first


@dataclass(frozen=True, eq=False)
class QuantizedPRelu(Primitive):
    """output = positive(x) where x >= 0, and negative(x * alpha) elsewhere.

    x and alpha are inputs 0 and 1 less their zero points. Both stages end in the output's zero
    point and range. `negative` has one multiplier, or one for each channel of the last axis.
    """

    shape: Shape  # of the output
    input_zero_point: int
    alpha_zero_point: int
    positive: Requantization
    negative: Requantization

    stage_fields = ("positive", "negative")

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec(kind, self.shape or (1,)) for kind in ("int64", "int64", "bool")]

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        result, x, product, is_positive = outputs
        result = result.reshape(x.shape)
        np.subtract(inputs[0], self.input_zero_point, out=x, dtype=np.int64)
        np.subtract(inputs[1], self.alpha_zero_point, out=product, dtype=np.int64)
        product *= x
        np.greater_equal(x, 0, out=is_positive)
        self.positive.apply(x, result)
        self.negative.apply(product, result)
        np.copyto(result, x, casting="unsafe", where=is_positive)


@dataclass(frozen=True, eq=False)
class QuantizedSquaredDifference(Accumulation):
    """accumulator = the square of the accumulator of `difference`."""

    difference: QuantizedAdd

    stage_fields = ("difference", "output")

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return self.difference.scratch

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        values = self.difference.accumulate(inputs, scratch)
        values *= values
        return values


@dataclass(frozen=True, eq=False)
class QuantizedSum(Accumulation):
    """accumulator = (offset + the sum of all inputs) << left_shift."""

    offset: int
    left_shift: int

    def accumulate(self, inputs: Arrays, scratch: Arrays) -> Array:
        total = np.full(inputs[0].shape or (1,), self.offset, np.int64)
        for term in inputs:
            total += term
        return total << self.left_shift


@dataclass(frozen=True, eq=False)
class QuantizedDiv(Primitive):
    """x0 times the fixed-point reciprocal of x1, where x = stored - its zero point.

    Each quotient keeps 31 significant bits, so each adds a shift of its own to that of `stage`.
    """

    zero_points: tuple[int, int]
    stage: Requantization

    stage_fields = ("stage",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        dividend, divisor = (
            np.subtract(stored, zero_point, dtype=np.int64)
            for stored, zero_point in zip(inputs, self.zero_points, strict=True)
        )
        check_divisor(divisor)
        dividend = dividend * np.sign(divisor)
        inverse, inverse_shift = reciprocal(np.abs(divisor), 31)
        headroom = 31 - bit_length(np.where(dividend < 0, ~dividend, dividend))
        quotient = rounding_high_multiply(dividend << headroom, inverse)
        product = rounding_high_multiply(quotient, self.stage.multipliers[0])
        steps = _unchecked_shift_right(product, inverse_shift + headroom - self.stage.shifts[0])
        outputs[0][...] = np.clip(steps + self.stage.zero_point, self.stage.low, self.stage.high)


def _unchecked_shift_right(values: Array, shift: Array) -> Array:
    """A rounding shift, as the runtimes' x86 code makes it when `shift` may be above 31.

    A quotient that should round to 0 then keeps some of its bits: the processor takes the shift
    modulo 32, and whatever is not negative is rounded up. The 64-bit mask wraps round at 64.
    """
    shift = np.where(shift < 64, shift, shift - 64)
    # At a shift of 0 every quotient but 0 already saturates.
    rounded = rounding_shift_right(values, np.clip(shift, 0, 31))
    return np.where(shift > 31, (values >> shift % 32) + (values >= 0), rounded)


def check_divisor(divisor: Array) -> None:
    require(divisor.dtype.kind == "f" or divisor.all(), "divides by zero")


@dataclass(frozen=True, eq=False)
class QuantizedComparison(Primitive):
    """Compares real values rounded to 1/256, as the runtimes do, so close ones count as equal."""

    operation: str  # the name of a NumPy ufunc
    zero_points: tuple[int, ...]
    rescales: tuple[Requantization | float, ...]  # a scale of 1 or more is applied in float64

    stage_fields = ("rescales",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        sides = []
        for stored, zero_point, rescale in zip(
            inputs, self.zero_points, self.rescales, strict=True
        ):
            x = np.subtract(stored, zero_point, dtype=np.int64) << 8
            sides.append(np.rint(x * rescale) if isinstance(rescale, float) else rescale(x))
        getattr(np, self.operation)(*sides, out=outputs[0])


@dataclass(frozen=True, eq=False)
class Extremum(Primitive):
    """output = the larger, or the smaller, of two stored integers of the output's type."""

    largest: bool

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        (np.maximum if self.largest else np.minimum)(inputs[0], inputs[1], out=outputs[0])


@dataclass(frozen=True, eq=False)
class FloatBinary(Primitive):
    """output = clamp(operation(input 0, input 1)), in float32. See BINARY_OPERATIONS."""

    operation: str
    clamp: Clamp = Clamp()  # noqa: RUF009 (it is frozen)

    stage_fields = ("clamp",)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        BINARY_OPERATIONS[self.operation](inputs[0], inputs[1], out=outputs[0])
        if self.clamp != Clamp():
            self.clamp.apply(outputs[0], outputs[0])


@dataclass(frozen=True, eq=False)
class FloatUnary(Primitive):
    """output = operation(input 0, *parameters), in float32. See UNARY_OPERATIONS."""

    operation: str
    parameters: tuple[float, ...] = ()  # low and high of "clamp", alpha of "leaky_relu"

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        UNARY_OPERATIONS[self.operation](inputs[0], *self.parameters, out=outputs[0])


def _squared_difference(first: Array, second: Array, out: Array) -> None:
    np.square(np.subtract(first, second, out=out), out=out)


def _prelu(x: Array, alpha: Array | float, out: Array) -> None:
    np.multiply(x, alpha, out=out)
    np.copyto(out, x, where=x >= 0)


def _clamp(x: Array, low: float, high: float, out: Array) -> None:
    Clamp(low, high).apply(x, out)


def _hard_swish(x: Array, out: Array) -> None:
    _clamp(np.add(x, 3, out=out), 0, 6, out)
    out *= x
    out /= 6


def _logistic(x: Array, out: Array) -> None:
    np.exp(np.negative(x, out=out), out=out)
    out += 1
    np.reciprocal(out, out=out)


def _rsqrt(x: Array, out: Array) -> None:
    np.reciprocal(np.sqrt(x, out=out), out=out)


BINARY_OPERATIONS: Mapping[str, Callable[..., object]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "squared_difference": _squared_difference,
    "prelu": _prelu,
}
UNARY_OPERATIONS: Mapping[str, Callable[..., object]] = {
    "clamp": _clamp,
    "leaky_relu": _prelu,
    "hard_swish": _hard_swish,
    "logistic": _logistic,
    "tanh": np.tanh,
    "abs": np.abs,
    "negative": np.negative,
    "square": np.square,
    "sqrt": np.sqrt,
    "rsqrt": _rsqrt,
}
