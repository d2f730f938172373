"""Float32 functions on vectors, with no calls into a C library."""

import math
from collections.abc import Callable, Mapping, Sequence

from motelite.backends.llvm.ir import Value, ValueOrNumber

MAX_EXPONENT = 200  # `exp` of a float64 stops here, far beyond the range of float32
_LN2_HIGH = 355 / 512  # short, so that its products with small integers are exact
# For each type: its fraction bits, the bias of its exponent, and a series for (exp(f) - 1) / f.
# The float32 series is a Chebyshev fit for |f| <= log(2) / 2, with an error below 2e-8.
_FORMATS = {
    "float32": (23, 127, [1, 0.5, 0.166665053, 0.041666465, 0.00836914849, 0.0013933641]),
    "float64": (52, 1023, [1 / math.factorial(order) for order in range(1, 14)]),
}
# A fit of 2**f for |f| <= 1/2, with an error below 2e-7.
_POWERS_OF_TWO = [1, 0.693147181, 0.24022349, 0.0555038101, 0.00966636852, 0.00133813025]


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The coefficients start from that of x**0."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.intrinsic("fmuladd", x, coefficient)
    return total


def _exp_parts(x: Value, exponent_bias: ValueOrNumber = 0) -> tuple[Value, Value]:
    """Returns `power` and `rest` such that exp(x) * 2**exponent_bias = power * (1 + rest).

    `power` is 0 at the very bottom of the type's range. The result must not leave that range.
    """
    bits, bias, terms = _FORMATS[x.dtype]
    # Adding this magic number leaves the nearest integer, as a biased exponent, in the low bits.
    magic = x.like(exponent_bias) + (1.5 * 2**bits + bias)
    shifted = x.intrinsic("fmuladd", 1 / math.log(2), magic)
    whole = shifted - magic
    fraction = whole.intrinsic("fmuladd", -_LN2_HIGH, x)
    fraction = whole.intrinsic("fmuladd", _LN2_HIGH - math.log(2), fraction)
    series = polynomial(fraction, terms)
    power = shifted.view(x.dtype.replace("float", "int")) << bits
    return power.view(x.dtype), series * fraction


def exp_of_negative(x: Value) -> Value:
    """exp(x) for x <= 0. The result is 0 below -88."""
    power, rest = _exp_parts(x.at_least(-88))
    return power.intrinsic("fmuladd", rest, power)


def fast_exp(x: Value, rate: float) -> Value:
    """A faster exp(x * rate) for x <= 0 < rate, which suits the terms of a softmax.

    The relative error is 2e-7 near 1, and grows to 5e-6 for the very smallest results.
    """
    log2_rate, magic = rate / math.log(2), 1.5 * 2**23 + 127
    x = x.at_least(-127 / log2_rate)
    shifted = x.intrinsic("fmuladd", log2_rate, magic)
    fraction = x.intrinsic("fmuladd", log2_rate, shifted.like(magic) - shifted)
    return polynomial(fraction, _POWERS_OF_TWO) * (shifted.view("int32") << 23).view("float32")


def exp(x: Value) -> Value:
    """exp(x) of a float32, or of a float64 whose result will be rounded to float32."""
    if x.dtype == "float64":
        power, rest = _exp_parts(x.at_least(-MAX_EXPONENT).at_most(MAX_EXPONENT))
        return power.intrinsic("fmuladd", rest, power)
    # Scaling towards 1 keeps `power` in range, down to the denormals and up to infinity.
    is_small = x.compare("<", 0)
    power, rest = _exp_parts(x.at_least(-104).at_most(89), x.like(32).where(is_small, -1))
    return power.intrinsic("fmuladd", rest, power) * x.like(2**-32).where(is_small, 2)


def expm1(x: Value) -> Value:
    """exp(x) - 1 for x <= 0, which keeps its precision near zero."""
    power, rest = _exp_parts(x.at_least(-88))
    return power.intrinsic("fmuladd", rest, power - 1)


def logistic(x: Value) -> Value:
    small = exp_of_negative(-x.intrinsic("fabs"))
    return small.where(x.compare("<", 0), 1) / (small + 1)


def tanh(x: Value) -> Value:
    drop = expm1(x.intrinsic("fabs") * -2)
    return (drop / (drop + 2)).intrinsic("copysign", x)


def _prelu(x: Value, alpha: Value | float) -> Value:
    return x.where(x.compare(">=", 0), x * alpha)


def _keeping_nans(result: Value, source: Value) -> Value:
    return result.where(source.compare("==", source), source) if source.is_float else result


def squared(x: Value) -> Value:
    return x * x


# The keys are the operations of FloatBinary and FloatUnary.
OPERATIONS: Mapping[str, Callable[..., Value]] = {
    "add": Value.__add__,
    "subtract": Value.__sub__,
    "multiply": Value.__mul__,
    "divide": Value.__truediv__,
    "maximum": lambda x, y: _keeping_nans(x.at_least(y), y),
    "minimum": lambda x, y: _keeping_nans(x.at_most(y), y),
    "squared_difference": lambda x, y: squared(x - y),
    "prelu": _prelu,
    "clamp": lambda x, low, high: x.at_least(low).at_most(high),
    "leaky_relu": _prelu,
    "hard_swish": lambda x: (x + 3).at_least(0).at_most(6) * x / 6,
    "logistic": logistic,
    "tanh": tanh,
    "abs": lambda x: x.intrinsic("fabs"),
    "negative": Value.__neg__,
    "square": squared,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "rsqrt": lambda x: x.like(1) / x.intrinsic("sqrt"),
}
