"""Float32 functions on vectors, with no calls into a C library.

Some work in float64, so that they round as libm does.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from motelite.backends.llvm.ir import Value, ValueOrNumber

_LN2_HIGH = 355 / 512  # It is short, so that its products with small integers are exact.
_PI_HIGH = round(math.pi * 2**26) / 2**26  # Its products with 25 bits are exact.
_PI_LOW = math.pi - _PI_HIGH + 1.2246467991473532e-16  # The last term is what math.pi lacks.
MAX_ANGLE = 2**24  # The range reduction in `_sine` is exact up to here.
# This is a Chebyshev fit of (exp(f) - 1) / f for |f| <= log(2) / 2, with an error below 2e-8.
_EXP_SERIES = (1, 0.5, 0.166665053, 0.041666465, 0.00836914849, 0.0013933641)
# This one is of erfc(z) * exp(z * z) / t, in powers of t = 2 / (2 + z), for z up to 10.
_ERFC_SERIES = (
    *(0.2820542795, 0.2830857047, 0.2364906486, 0.2367694151, -0.1340835866),
    *(0.4937229711, -0.7636769803, 0.5037037577, -0.1568326837, 0.01876646787),
)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The coefficients start from that of x**0."""
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.intrinsic("fmuladd", x, coefficient)
    return total


def _exp_parts(x: Value, exponent_bias: ValueOrNumber = 0) -> tuple[Value, Value]:
    """Returns `power` and `rest` such that exp(x) * 2**exponent_bias = power * (1 + rest).

    `power` is 0 at the very bottom of float32's range. The result must not leave that range.
    """
    # Adding this magic number leaves the nearest integer, as a biased exponent, in the low bits.
    magic = x.like(exponent_bias) + (1.5 * 2**23 + 127)
    shifted = x.intrinsic("fmuladd", 1 / math.log(2), magic)
    whole = shifted - magic
    fraction = whole.intrinsic("fmuladd", -_LN2_HIGH, x)
    fraction = whole.intrinsic("fmuladd", _LN2_HIGH - math.log(2), fraction)
    power = shifted.view("int32") << 23
    return power.view("float32"), polynomial(fraction, _EXP_SERIES) * fraction


def exp_of_negative(x: Value) -> Value:
    """exp(x) for x <= 0. The result is 0 below -88."""
    power, rest = _exp_parts(x.at_least(-88))
    return power.intrinsic("fmuladd", rest, power)


def exp(x: Value) -> Value:
    # Scaling towards 1 keeps `power` in range, down to the denormals and up to infinity.
    is_small = x.compare("<", 0)
    power, rest = _exp_parts(x.clamp(-104, 89), x.like(32).where(is_small, -1))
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


def rint(x: Value) -> Value:
    """Round half to even. A float of at least `whole` is already an integer."""
    whole, size = 2.0 ** np.finfo(x.dtype).nmant, x.intrinsic("fabs")
    return (size + whole - whole).where(size.compare("<", whole), size).intrinsic("copysign", x)


def _log(x: Value) -> Value:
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


def _sine(x: Value, phase: float) -> Value:
    """sin(x + phase * pi)."""
    angle = x.to("float64")
    half_turns = rint(angle.intrinsic("fmuladd", 1 / math.pi, phase))
    for part in (_PI_HIGH, _PI_LOW):
        angle = (half_turns - phase).intrinsic("fmuladd", -part, angle)
    terms = [(-1) ** n / math.factorial(2 * n + 1) for n in range(9)]
    sine = polynomial(angle * angle, terms) * angle
    return (-sine).where(rint(half_turns * 0.5).compare("!=", half_turns * 0.5), sine).to("float32")


def gelu(x: Value) -> Value:
    z = (x * math.sqrt(0.5)).intrinsic("fabs")
    t = z.like(2) / (z + 2)
    tail = polynomial(t, _ERFC_SERIES) * t * exp_of_negative(-(z * z))
    return x * 0.5 * tail.where(x.compare("<", 0), tail.like(2) - tail)


def approximate_gelu(x: Value) -> Value:
    """(1 + tanh(u)) / 2 is the logistic function of 2u."""
    return x * logistic((x * x * x * 0.044715 + x) * (2 * math.sqrt(2 / math.pi)))


def _prelu(x: Value, alpha: Value | float) -> Value:
    return x.where(x.compare(">=", 0), x * alpha)


def _keeping_nans(result: Value, source: Value) -> Value:
    return result.where(source.compare("==", source), source) if source.is_float else result


def squared(x: Value) -> Value:
    return x * x


# The keys are the operations of FloatBinary, FloatUnary and NamedFunction.
OPERATIONS: Mapping[str, Callable[..., Value]] = {
    "add": Value.__add__,
    "subtract": Value.__sub__,
    "multiply": Value.__mul__,
    "divide": Value.__truediv__,
    "maximum": lambda x, y: _keeping_nans(x.at_least(y), y),
    "minimum": lambda x, y: _keeping_nans(x.at_most(y), y),
    "squared_difference": lambda x, y: squared(x - y),
    "prelu": _prelu,
    "clamp": Value.clamp,
    "leaky_relu": _prelu,
    "hard_swish": lambda x: (x + 3).clamp(0, 6) * x / 6,
    "logistic": logistic,
    "tanh": tanh,
    "abs": lambda x: x.intrinsic("fabs"),
    "negative": Value.__neg__,
    "square": squared,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "rsqrt": lambda x: x.like(1) / x.intrinsic("sqrt"),
    **{each.__name__: each for each in (exp, rint, gelu, approximate_gelu)},
    "log": _log,
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 0.5),
    "elu": lambda x: expm1(x).where(x.compare("<", 0), x),
    "second_power": lambda x, _: x * x,  # Transformers use these two cases of POW.
    "third_power": lambda x, _: x * x * x,
}
# SIGN_BIT is left to NumPy, because the last bits of a float sum could flip its result.
ACTIVATIONS: Mapping[str, Callable[[Value], Value]] = {
    "NONE": lambda x: x,
    "RELU": lambda x: x.at_least(0),
    "RELU6": lambda x: x.clamp(0, 6),
    "RELU_N1_TO_1": lambda x: x.clamp(-1, 1),
    "TANH": tanh,
    "LOGISTIC": logistic,
}
