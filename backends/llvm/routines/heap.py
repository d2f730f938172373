"""A heap for top-k and NMS. A key is an int64, with a value's rank above its index."""

from dataclasses import dataclass

from motelite.backends.llvm.ir import Pointer, Value
from motelite.backends.llvm.routines.simd import any_lane, floor_power_of_two
from motelite.backends.llvm.targets import Target
from motelite.kernels.quantization.fixed_point import INT32_MAX, INT32_MIN


def rank_of(values: Value) -> Value:
    """An int32 that orders as the values do, with NaNs lowest. Both zeros have one rank."""
    if not values.is_float:
        return values.to("int32")
    size = values.view("int32") & INT32_MAX
    return (
        (-size).where(values.compare("<", 0), size).where(values.compare("==", values), INT32_MIN)
    )


def key_of(value: Value, position: Value) -> Value:
    """A value's key. Of two equal values, the one with the lower index has the larger key."""
    return (rank_of(value).to("int64") << 32) + (-position + INT32_MAX)


def position_of(key: Value) -> Value:
    return -(key & INT32_MAX) + INT32_MAX


@dataclass(frozen=True)
class Heap:
    """A binary heap of keys, which moves them as Python's heapq does."""

    keys: Pointer
    relation: str  # ">" keeps the largest on top, and "<" the smallest
    by_rank_alone: bool = False

    def _beats(self, key: Value, other: Value) -> Value:
        if self.by_rank_alone:
            key, other = key >> 32, other >> 32
        return key.compare(self.relation, other)

    def sift_up(self, key: Value, hole: Value) -> None:
        """Sift a key up from the free slot `hole`. To push a key, `hole` is the heap's size."""
        function, again, state = key.function, list[Value](), [hole]
        for _ in function.repeat(again, state):
            parent = (state[0] - 1).at_least(0) >> 1
            above = self.keys[parent]
            again.append(state[0].compare(">", 0) & self._beats(key, above))
            (self.keys + state[0]).store(above.where(again[0], key))
            state[0] = parent

    def replace_top(self, key: Value, size: Value) -> None:
        """Move the hole down to a leaf, which needs no branches, and sift the key up from there."""
        function, again, state = key.function, list[Value](), [size.like(0)]
        for _ in function.when(size.compare(">", 1), state):
            for _ in function.repeat(again, state):
                left = state[0] * 2 + 1
                right = (left + 1).at_most(size - 1)
                child = left.where(self._beats(self.keys[left], self.keys[right]), right)
                (self.keys + state[0]).store(self.keys[child])
                state[0] = child
                again.append((child * 2 + 1).compare("<", size))
        self.sift_up(key, state[0])

    def pop(self, size: Value) -> Value:
        """Remove and return the top key. The caller decrements the size."""
        top = self.keys[0]
        self.replace_top(self.keys[size - 1], size - 1)
        return top


def top_k_keys(x: Pointer, depth: int, keys: Pointer, count: int, target: Target) -> None:
    """Leave the keys of the `count` largest values in `keys`, largest first."""
    function, heap = x.function, Heap(keys, "<")
    size = function.constant(count, "int64")
    for at in function.loop(0, count):
        heap.sift_up(key_of(x[at], at), at)
    lanes = floor_power_of_two(min(2 * target.lanes, depth))
    for first in function.loop(count, depth, lanes):
        # Most vectors have no value above the smallest one kept, so they are skipped.
        ahead = rank_of((x + first.at_most(depth - lanes)).load(lanes))
        for _ in function.when(any_lane(ahead.compare(">", (keys[0] >> 32).to("int32")))):
            for at in function.loop(first, (first + lanes).at_most(depth)):
                key = key_of(x[at], at)
                for _ in function.when(key.compare(">", keys[0])):
                    heap.replace_top(key, size)
    for done in function.loop(0, count - 1):
        least = heap.pop(size - done)
        (keys + (size - done - 1)).store(least)
