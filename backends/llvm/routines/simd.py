"""SIMD helpers: element types, horizontal operations and masks."""

from motelite.backends.llvm.ir import Pointer, Value
from motelite.schema.tensor import TensorSpec


def stored_type(spec: TensorSpec) -> str:
    """The tensor's type in memory. A bool is a byte, and any nonzero one is true."""
    return "uint8" if spec.type == "bool" else spec.dtype.name


def floor_power_of_two(count: int) -> int:
    return 1 << count.bit_length() - 1


def horizontal_sum(values: Value) -> Value:
    """The sum of a vector's lanes, whose count must be a power of two."""
    while values.lanes > 1:
        low, high = values.split(values.lanes // 2)
        values = low + high
    return values.lane(0)


def movemask(condition: Value) -> Value:
    """An int64 in which bit n is lane n, for up to 64 lanes."""
    function, integer = condition.function, f"i{condition.lanes}"
    bits = function.name(f"bitcast {condition} to {integer}")
    opcode = "zext" if condition.lanes < 64 else "bitcast"
    return function.compute(f"{opcode} {integer} {bits} to i64", "int64", 0)


def bit_length(value: Value) -> Value:
    return value.like(64) - value.intrinsic("ctlz", value.function.constant(0, "bool"))


def fall_back_if(status: Pointer, condition: Value) -> None:
    """Set STATUS if the condition holds in any lane, so that NumPy runs the op again."""
    is_set = movemask(condition).compare("!=", 0) if condition.lanes else condition
    for _ in status.function.when(is_set):
        status.store(status.function.constant(1, "uint8"))


def bits_type(spec: TensorSpec) -> str:
    return f"uint{8 * spec.dtype.itemsize}"
