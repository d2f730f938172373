"""The rarer float functions on vectors. Some work in float64, to round as libm does."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from motelite.backends.llvm.ir import Value
from motelite.backends.llvm.routines.float_math import (
    exp,
    exp_of_negative,
    expm1,
    logistic,
    polynomial,
)

_PI_HIGH = round(math.pi * 2**26) / 2**26  # its products with 25 bits are exact
_PI_LOW = math.pi - _PI_HIGH + 1.2246467991473532e-16  # the last term is what math.pi lacks


def _magnitude(x: Value) -> Value:
    return x.intrinsic("fabs")


def rint(x: Value) -> Value:
    """Round half to even. A float of at least `whole` is already an integer."""
    whole, size = 2.0 ** np.finfo(x.dtype).nmant, _magnitude(x)
    return (size + whole - whole).where(size.compare("<", whole), size).intrinsic("copysign", x)


def floor(x: Value) -> Value:
    nearest = rint(x)
    return (nearest - 1).where(nearest.compare(">", x), nearest)


def _is_odd(whole: Value) -> Value:
    return rint(whole * 0.5).compare("!=", whole * 0.5)


def log_float64(x: Value) -> Value:
    """The float64 log of a float32: x = 2**e * m with m near 1, and log(m) = 2 * atanh(ratio)."""
    is_tiny = x.compare("<", 2.0**-126)
    bits = (x * 2.0**23).where(is_tiny, x).view("int32")
    exponent = (bits - int(np.float32(math.sqrt(0.5)).view(np.int32))) >> 23
    near_one = (bits - (exponent << 23)).view("float32").to("float64")
    ratio = (near_one - 1) / (near_one + 1)
    series = polynomial(ratio * ratio, [2 / order for order in range(1, 17, 2)]) * ratio
    # Infinities and NaNs are put into the exponent, as selecting in float32 is cheaper.
    log2 = (exponent - 23).where(is_tiny, exponent).to("float32")
    log2 = log2.where(x.compare("<", math.inf), x).where(x.compare("!=", 0), -math.inf)
    log2 = log2.where(x.compare(">=", 0), math.nan)
    return log2.to("float64").intrinsic("fmuladd", math.log(2), series)


def power(base: Value, exponent: Value) -> Value:
    size = _magnitude(base)
    result = exp(log_float64(size) * exponent.to("float64")).to("float32")
    result = result.where(size.compare("!=", 1) & exponent.compare("!=", 0), 1)
    is_whole = rint(exponent).compare("==", exponent)
    result = result.intrinsic("copysign", base).where(is_whole & _is_odd(exponent), result)
    is_complex = base.compare("<", 0) & base.compare(">", -math.inf) & is_whole.compare("==", 0)
    return result.like(math.nan).where(is_complex, result)


def is_huge_angle(x: Value) -> Value:
    """Whether the angle is too large for the range reduction in `_sine`."""
    return _magnitude(x).compare(">", 2**24)


def _sine(x: Value, phase: float) -> Value:
    """sin(x + lead * pi)."""
    angle = x.to("float64")
    half_turns = rint(angle.intrinsic("fmuladd", 1 / math.pi, phase))
    for part in (_PI_HIGH, _PI_LOW):
        angle = (half_turns - phase).intrinsic("fmuladd", -part, angle)
    terms = [(-1) ** n / math.factorial(2 * n + 1) for n in range(9)]
    sine = polynomial(angle * angle, terms) * angle
    return (-sine).where(_is_odd(half_turns), sine).to("float32")


def _erfc_series() -> list[float]:
    """erfc(z) * exp(z * z) / t, in powers of t = 2 / (2 + z), for z up to 10."""

    def exact(t: float) -> float:
        z = 2 / t - 2
        return math.erfc(z) * math.exp(z * z) / t

    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(exact), 9, [1 / 6, 1])
    return [float(term) for term in fit.convert(kind=np.polynomial.Polynomial).coef]


def gelu(x: Value) -> Value:
    z = _magnitude(x * math.sqrt(0.5))
    t = z.like(2) / (z + 2)
    tail = polynomial(t, _erfc_series()) * t * exp_of_negative(-(z * z))
    return x * 0.5 * tail.where(x.compare("<", 0), tail.like(2) - tail)


def approximate_gelu(x: Value) -> Value:
    """(1 + tanh(u)) / 2 is the logistic function of 2u."""
    return x * logistic((x * x * x * 0.044715 + x) * (2 * math.sqrt(2 / math.pi)))


# The keys are NamedFunction's operations, and two special cases of POW.
FUNCTIONS: Mapping[str, Callable[..., Value]] = {
    **{each.__name__: each for each in (exp, rint, floor, power, gelu, approximate_gelu)},
    "ceil": lambda x: -floor(-x),
    "floor_divide": lambda x, y: floor(x.to("float64") / y.to("float64")),
    "log": log_float64,
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 0.5),
    "elu": lambda x: expm1(x).where(x.compare("<", 0), x),
    "second_power": lambda x, _: x * x,
    "third_power": lambda x, _: x * x * x,
}
