"""Questions about all the lanes of a vector at once, and reporting what they find."""

from collections.abc import Callable, Iterator

from motelite.backends.llvm.ir import Function, Pointer, Value, gather
from motelite.schema.tensor import DTYPES, TensorSpec

Combine = Callable[[Value, Value], Value]
_STORED_TYPES = {name: dtype.name for name, dtype in DTYPES.items()} | {"bool": "uint8"}


def stored_type(spec: TensorSpec) -> str:
    """A bool takes a byte in memory, where any bit makes it true."""
    return _STORED_TYPES[spec.type]


def power_of_two_within(count: int) -> int:
    return 1 << count.bit_length() - 1


def fold_lanes(values: Value, combine: Combine) -> Value:
    """One scalar, from a power of two of lanes."""
    while values.lanes > 1:
        values = combine(*values.split(values.lanes // 2))
    return values.lane(0)


def lane_bits(condition: Value) -> Value:
    """An int64 in which bit n is lane n. There are at most 64."""
    function, integer = condition.function, f"i{condition.lanes}"
    bits = function.name(f"bitcast {condition} to {integer}")
    opcode = "zext" if condition.lanes < 64 else "bitcast"
    return function.compute(f"{opcode} {integer} {bits} to i64", "int64", 0)


def any_lane(condition: Value) -> Value:
    return lane_bits(condition).compare("!=", 0) if condition.lanes else condition


def count_zeros(value: Value, leading: bool) -> Value:
    """At one end of an int64."""
    name = "llvm.ctlz.i64" if leading else "llvm.cttz.i64"
    return value.function.call(name, "int64", 0, value, value.function.constant(0, "bool"))


def leave_to_numpy(status: Pointer, condition: Value) -> None:
    """Set STATUS if the condition holds in any lane."""
    for _ in status.function.when(any_lane(condition)):
        status.store(status.function.constant(1, "uint8"))


def entries_at(table: Pointer, indices: Value) -> Value:
    """One load for each lane. Spare lanes must hold valid indices too."""
    return gather([table[indices.lane(lane)] for lane in range(indices.lanes)])


def pieces(
    function: Function, length: int, lanes: int, carrying: list[Value] | None = None
) -> Iterator[tuple[Value | int, int]]:
    """Where each vector of a run starts, and its length. The last may be short."""
    rest = length % lanes
    for at in function.loop(0, length - rest, lanes, carrying):
        yield at, lanes
    if rest:
        yield length - rest, rest


def bits_type(spec: TensorSpec) -> str:
    return f"uint{8 * spec.dtype.itemsize}"


def overlapping(
    function: Function, length: int, lanes: int, carrying: list[Value] | None = None
) -> Iterator[Value | int]:
    """Where each vector of a run starts. The last steps back, for work that may be done twice."""
    if length:
        yield from function.loop(0, length - length % lanes, lanes, carrying)
        if length % lanes:
            yield length - lanes
