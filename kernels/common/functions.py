"""Elementwise functions by name, with those that NumPy lacks or defines unlike the runtimes."""

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.elementwise import BINARY_OPERATIONS
from motelite.kernels.common.params import Arrays, Primitive
from motelite.kernels.quantization.affine import dequantize, quantize
from motelite.kernels.quantization.function_tables import correctly_rounded
from motelite.kernels.quantization.requantization import Clamp
from motelite.schema.tensor import Array


class NamedFunction(Primitive):
    """output = clamp(operation(*inputs, *parameters)), for forms too rare to have params.

    `operation` is a key of FUNCTIONS, or else the name of a NumPy ufunc.
    """

    operation: str
    parameters: tuple[float | Array, ...] = ()
    clamp: Clamp = Clamp()

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        out, function = outputs[0], FUNCTIONS.get(self.operation) or getattr(np, self.operation)
        function(*inputs, *self.parameters, out=out)
        # Finite bounds are whole numbers, and as ints they suit every type.
        if self.clamp.low > -math.inf:
            np.maximum(out, int(self.clamp.low if out.dtype.kind != "u" else 0), out=out)
        if self.clamp.high < math.inf:
            np.minimum(out, int(self.clamp.high), out=out)


class FloatUnary(Primitive):
    """output = operation(input 0, *parameters), in float32. See UNARY_OPERATIONS."""

    operation: str
    parameters: tuple[float, ...] = ()  # "clamp" takes low and high, and "leaky_relu" alpha.

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        UNARY_OPERATIONS[self.operation](inputs[0], *self.parameters, out=outputs[0])


def check_divisor(divisor: Array) -> None:
    require(divisor.dtype.kind == "f" or divisor.all(), "divides by zero")


def divide(dividend: Array, divisor: Array, out: Array) -> None:
    """The quotient of integers, rounded toward zero."""
    check_divisor(divisor)
    np.floor_divide(dividend - np.fmod(dividend, divisor), divisor, out=out)


def floor_divide(dividend: Array, divisor: Array, out: Array) -> None:
    check_divisor(divisor)
    out[...] = np.floor(np.divide(dividend, divisor, dtype=np.float64))


def floor_modulo(dividend: Array, divisor: Array, out: Array) -> None:
    check_divisor(divisor)
    np.mod(dividend, divisor, out=out)


def power(base: Array, exponent: Array, out: Array) -> None:
    require(out.dtype.kind == "f" or exponent.min(initial=0) >= 0, "has a negative integer power")
    np.power(base, exponent, out=out)


def right_shift(values: Array, shift: Array, out: Array) -> None:
    np.right_shift(values, np.clip(shift, 0, 8 * values.itemsize - 1), out=out)


def left_shift(values: Array, shift: Array, out: Array) -> None:
    """LiteRT's result for any other shift depends on the length of the tensor."""
    bits = 8 * values.itemsize
    require(((shift >= 0) & (shift < bits)).all(), f"has a shift outside 0 to {bits - 1}")
    np.left_shift(values, shift, out=out)


def sign(x: Array, out: Array) -> None:
    """NaN has sign 0."""
    np.subtract(x > 0, x < 0, out=out, dtype=out.dtype)


def elu(x: Array) -> Array:
    return np.where(x < 0, correctly_rounded(np.expm1)(x), x)


def logistic(x: Array) -> Array:
    return np.asarray(1 / (1 + correctly_rounded(np.exp)(-x)))


def gelu(x: Array) -> Array:
    # NumPy has no erfc.
    erfc = correctly_rounded(np.frompyfunc(math.erfc, 1, 1))
    return 0.5 * x * erfc(x * -math.sqrt(0.5))


def approximate_gelu(x: Array) -> Array:
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
    return np.asarray(0.5 * x * (1 + correctly_rounded(np.tanh)(inner)))


def cast(x: Array, out: Array) -> None:
    np.copyto(out, x if out.dtype.kind == "c" else x.real, casting="unsafe")


def saturating_cast(x: Array, low: int, high: int, out: Array) -> None:
    """As in LiteRT, NaN becomes the largest value."""
    cast(x, out)
    np.copyto(out, low, where=x.real <= np.float64(low))
    np.copyto(out, high, where=~(x.real < np.float64(high)))


def _hard_swish(x: Array, out: Array) -> None:
    Clamp(0, 6).apply(np.add(x, 3, out=out), out)
    out *= x
    out /= 6


def _logistic(x: Array, out: Array) -> None:
    np.exp(np.negative(x, out=out), out=out)
    out += 1
    np.reciprocal(out, out=out)


def _in_float32(function: Callable[[Array], Array], x: Array, out: Array) -> None:
    out[...] = function(x.astype(np.float32, copy=False))


UNARY_OPERATIONS: Mapping[str, Callable[..., object]] = {
    "clamp": lambda x, low, high, out: Clamp(low, high).apply(x, out),
    "leaky_relu": BINARY_OPERATIONS["prelu"],
    "hard_swish": _hard_swish,
    "logistic": _logistic,
    "tanh": np.tanh,
    "abs": np.abs,
    "negative": np.negative,
    "square": np.square,
    "sqrt": np.sqrt,
    "rsqrt": lambda x, out: np.reciprocal(np.sqrt(x, out=out), out=out),
}


_INTO_OUT = (
    *(divide, floor_divide, floor_modulo, power, left_shift, right_shift, sign),
    *(cast, saturating_cast, dequantize),
)
FUNCTIONS: Mapping[str, Callable[..., object]] = {
    **BINARY_OPERATIONS,
    **UNARY_OPERATIONS,
    **{function.__name__: function for function in _INTO_OUT},
    **{f.__name__: functools.partial(_in_float32, f) for f in (elu, gelu, approximate_gelu)},
    "add_all": lambda *terms, out: np.copyto(out, functools.reduce(np.add, terms)),
    "quantize": lambda *arguments, out: cast(quantize(*arguments), out),
}
