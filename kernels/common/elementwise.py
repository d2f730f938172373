"""The params that elementwise ops share. Inputs 0 and 1 broadcast to the output's shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.params import Accumulation, Arrays, Primitive
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class QuantizedBinary(Accumulation):
    """An op of two quantized inputs, which are widened to int64 in its scratch arrays."""

    shape: Shape  # of the output
    zero_points: tuple[int, int]

    @property
    def scratch(self) -> Sequence[TensorSpec]:
        return [TensorSpec("int64", self.shape or (1,))] * 2

    def subtract_zero_points(self, inputs: Arrays, scratch: Arrays) -> Arrays:
        for x, zero_point, widened in zip(inputs, self.zero_points, scratch, strict=False):
            widened[...] = x
            widened -= zero_point
        return scratch


def check_divisor(divisor: Array) -> None:
    require(divisor.dtype.kind == "f" or divisor.all(), "divides by zero")


@dataclass(frozen=True, eq=False)
class FloatBinary(Primitive):
    """output = clamp(operation(input 0, input 1)), in float32. See BINARY_OPERATIONS."""

    operation: str
    clamp: Clamp = Clamp()  # noqa: RUF009 (it is frozen)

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
