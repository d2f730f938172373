"""SIMD helpers: horizontal operations, gather loads, and loops over vectors."""

from collections.abc import Callable, Iterator

from motelite.backends.llvm.ir import Function, Pointer, Value, build_vector
from motelite.schema.tensor import DTYPES, TensorSpec

Combine = Callable[[Value, Value], Value]
_STORED_TYPES = {name: dtype.name for name, dtype in DTYPES.items()} | {"bool": "uint8"}


def stored_type(spec: TensorSpec) -> str:
    """The tensor's type in memory. A bool is a byte, and any nonzero one is true."""
    return _STORED_TYPES[spec.type]


def floor_power_of_two(count: int) -> int:
    return 1 << count.bit_length() - 1


def horizontal_reduce(values: Value, combine: Combine) -> Value:
    """Reduce a vector to a scalar. Its count of lanes must be a power of two."""
    while values.lanes > 1:
        values = combine(*values.split(values.lanes // 2))
    return values.lane(0)


def movemask(condition: Value) -> Value:
    """An int64 in which bit n is lane n, for up to 64 lanes."""
    function, integer = condition.function, f"i{condition.lanes}"
    bits = function.name(f"bitcast {condition} to {integer}")
    opcode = "zext" if condition.lanes < 64 else "bitcast"
    return function.compute(f"{opcode} {integer} {bits} to i64", "int64", 0)


def any_lane(condition: Value) -> Value:
    return movemask(condition).compare("!=", 0) if condition.lanes else condition


def count_zeros(value: Value, leading: bool) -> Value:
    """Count the leading or the trailing zero bits of an int64."""
    name = "llvm.ctlz.i64" if leading else "llvm.cttz.i64"
    return value.function.call(name, "int64", 0, value, value.function.constant(0, "bool"))


def bit_length(value: Value) -> Value:
    return value.like(64) - count_zeros(value, leading=True)


def fall_back_if(status: Pointer, condition: Value) -> None:
    """Set STATUS if the condition holds in any lane, so that NumPy runs the op again."""
    for _ in status.function.when(any_lane(condition)):
        status.store(status.function.constant(1, "uint8"))


def gather_load(table: Pointer, indices: Value) -> Value:
    """Load table[index] for each lane. Unused lanes must hold valid indices too."""
    return build_vector([table[indices.lane(lane)] for lane in range(indices.lanes)])


def pieces(
    function: Function, length: int, lanes: int, carrying: list[Value] | None = None
) -> Iterator[tuple[Value | int, int]]:
    """A loop that yields each vector's start and length. The last one may be short."""
    rest = length % lanes
    for at in function.loop(0, length - rest, lanes, carrying):
        yield at, lanes
    if rest:
        yield length - rest, rest


def bits_type(spec: TensorSpec) -> str:
    return f"uint{8 * spec.dtype.itemsize}"


def overlapping_chunks(
    function: Function, length: int, lanes: int, carrying: list[Value] | None = None
) -> Iterator[Value | int]:
    """A loop that yields each vector's start. The last may overlap, so work must be idempotent."""
    if length:
        yield from function.loop(0, length - length % lanes, lanes, carrying)
        if length % lanes:
            yield length - lanes
