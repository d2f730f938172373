"""The rules that say how a runtime requantizes, and the key by which a kernel finds its own."""

from collections.abc import Sequence
from enum import Enum
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from motelite.kernels.quantization.requantization import Rounding
from motelite.schema.tensor import Array

Scales = Sequence[ArrayLike]  # factors, each one number or one for each channel


class KernelVariant(NamedTuple):
    """Which requantization a kernel asks for."""

    op: str  # the op's name, or "LSTM", "RELU" or "COMPARISON" for all of that kind
    input: str  # its type
    form: str = ""  # for an op that has several forms or requantizations, which one this is
    sum_bits: int = 32  # the accumulators' width
    weights: str = ""  # a layer's types; `bias` is "" if it has none
    bias: str = ""
    per_channel: bool = False


class Precision(Enum):
    """The float types in which scales become a real multiplier."""

    FLOAT64 = "formed in float64"
    FLOAT32 = "formed in float32"
    ROUNDED = "rounded to float32"
    FLOAT32_PRODUCT = "formed from a float32 product of scales"

    def ratio(self, scales: Scales, over: Scales) -> Array:
        """The product of `scales`, divided by the product of `over`."""
        narrow = self in (Precision.FLOAT32, Precision.FLOAT32_PRODUCT)
        with np.errstate(all="ignore"):  # Requantization refuses what is not finite
            above, below = (
                reduce(np.multiply, [np.asarray(x, "f4" if narrow else "f8") for x in factors])
                for factors in (scales, over)
            )
            real = np.divide(above, below, dtype="f4" if self is Precision.FLOAT32 else "f8")
            return np.asarray(real, "f4" if self is Precision.ROUNDED else "f8")


class RequantizationRule(NamedTuple):
    """A rule covers a variant if each field named in `where` has one of the listed values."""

    rounding: Rounding
    precision: Precision
    where: tuple[tuple[str, tuple[object, ...]], ...]
    # It holds for whole vectors of so many values. Those left over take the next rule.
    lanes: int = 1

    def covers(self, variant: KernelVariant) -> bool:
        return all(getattr(variant, field) in values for field, values in self.where)


def rule(
    rounding: Rounding, precision: Precision, lanes: int = 1, **where: object
) -> RequantizationRule:
    """Each keyword is a field of `KernelVariant`, with one value or a tuple of them."""
    listed = ((key, one if isinstance(one, tuple) else (one,)) for key, one in where.items())
    return RequantizationRule(rounding, precision, tuple(listed), lanes)
