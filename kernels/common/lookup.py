"""Functions of one integer, and tables that hold their result for every 8- or 16-bit value."""

from dataclasses import dataclass, field

import numpy as np

from motelite.kernels.common.checks import require
from motelite.kernels.common.params import Arrays, Primitive, Record
from motelite.kernels.quantization import function_tables
from motelite.kernels.quantization.requantization import Requantization
from motelite.schema.tensor import Array


@dataclass(frozen=True, eq=False)
class Rescale(Primitive):
    """Requantize: y = output(x), where x is input 0 less its zero point, or the `absolute` of that.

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


@dataclass(frozen=True, eq=False)
class Interpolation(Record):
    """LUTLookup: an int16 function as 513 samples, with linear interpolation between them."""

    samples: Array

    def __call__(self, values: Array) -> Array:
        return function_tables.interpolate(self.samples, values)


@dataclass(frozen=True, eq=False)
class Sigmoid16(Record):
    """int16 tanh or logistic of (x * multiplier) >> shift, rounded, in units of 1 / (3 * 4096)."""

    is_tanh: bool
    input_zero_point: int
    multiplier: int
    shift: int

    def __call__(self, values: Array) -> Array:
        scaled = (values - self.input_zero_point) * self.multiplier + (1 << self.shift >> 1)
        table = function_tables.table_tanh if self.is_tanh else function_tables.table_logistic
        return table(scaled >> self.shift)


LookupSource = Rescale | Interpolation | Sigmoid16


@dataclass(frozen=True, eq=False)
class Lookup(Primitive):
    """output = table[the bits of input 0, read as unsigned]."""

    table: Array
    # This computes the same values, for generated C that has no room for a table.
    source: LookupSource | None = field(default=None, compare=False)

    def execute(self, inputs: Arrays, outputs: Arrays) -> None:
        bits = inputs[0].reshape(-1).view(f"u{inputs[0].itemsize}")
        self.table.take(bits, out=outputs[0].reshape(-1), mode="wrap")


@dataclass(frozen=True, eq=False)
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
