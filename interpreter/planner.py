"""The memory planner: blocks whose lifetimes overlap get separate bytes of one arena.

This is TFLM's GreedyMemoryPlanner. Offline-planned blocks go first, then the largest. For
each, list the bytes taken by the blocks that are placed already and alive at the same time, and
put it in the lowest gap between them that is large enough, or else above them all.
"""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple


class Block(NamedTuple):
    size: int
    first: int  # It is alive from this time to `last`, inclusive. Times start at 0.
    last: int
    fixed_offset: int | None = None


class Layout(NamedTuple):
    offsets: tuple[int, ...]
    size: int


def aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def plan_arena(
    blocks: Sequence[Block], order: Iterable[int] | None = None, most_gaps: float = math.inf
) -> Layout:
    """Offsets for `blocks`, whose sizes are already aligned. `order` replaces largest-first.

    A block with more than `most_gaps` to choose from goes on top, which bounds the search.
    """
    if order is None:
        order = sorted(range(len(blocks)), key=lambda index: (blocks[index].size, index))[::-1]
    occupancy = _Occupancy(max((block.last for block in blocks), default=0) + 1)
    offsets = [0] * len(blocks)
    for index in sorted(order, key=lambda index: blocks[index].fixed_offset is None):
        offsets[index] = occupancy.place(blocks[index], most_gaps)
    ends = (offset + block.size for offset, block in zip(offsets, blocks, strict=True))
    return Layout(tuple(offsets), max(ends, default=0))


def live_bytes(blocks: Sequence[Block]) -> list[int]:
    """The bytes alive at each time. No plan is smaller than the largest of them."""
    changes = [0] * (max((block.last for block in blocks), default=0) + 2)
    for block in blocks:
        changes[block.first] += block.size
        changes[block.last + 1] -= block.size
    return list(itertools.accumulate(changes[:-1]))


class _Occupancy:
    """Which bytes are taken when. Asking every block would take quadratic time, hence a tree.

    Node 1 is all of time, and the halves of node n are 2n and 2n + 1. Taken bytes are kept as a
    sorted list of edges: start, end, start, end...
    """

    def __init__(self, duration: int) -> None:
        self._leaves = 1 << (duration - 1).bit_length()
        self._throughout: dict[int, list[int]] = defaultdict(list)
        self._at_some_time: dict[int, list[int]] = defaultdict(list)

    def place(self, block: Block, most_gaps: float) -> int:
        covered = list(self._cover(block.first, block.last))
        above = _ancestors(covered)
        offset = block.fixed_offset
        if offset is None:
            taken = [self._at_some_time[node] for node in covered]
            taken += [self._throughout[node] for node in above]
            offset = _lowest_gap(taken, block.size, most_gaps)
        if block.size:
            for node in covered:
                _take(self._throughout[node], offset, offset + block.size)
            for node in (*covered, *above):
                _take(self._at_some_time[node], offset, offset + block.size)
        return offset

    def _cover(self, first: int, last: int) -> Iterator[int]:
        """The fewest nodes that make up the times from `first` to `last`."""
        start, stop = first + self._leaves, last + 1 + self._leaves
        while start < stop:
            if start % 2:
                yield start
            if stop % 2:
                yield stop - 1
            start, stop = (start + 1) // 2, stop // 2


def _ancestors(nodes: Iterable[int]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        while (node := node // 2) and node not in found:
            found.add(node)
    return found


def _take(edges: list[int], start: int, end: int) -> None:
    left, right = bisect.bisect_left(edges, start), bisect.bisect_right(edges, end)
    edges[left:right] = [edge for edge, at in ((start, left), (end, right)) if at % 2 == 0]


def _lowest_gap(taken: Sequence[list[int]], size: int, most_gaps: float) -> int:
    if sum(map(len, taken)) > 2 * most_gaps:
        return max(edges[-1] for edges in taken if edges)
    spans = (span for edges in taken if edges for span in zip(edges[::2], edges[1::2], strict=True))
    offset = 0
    for start, end in sorted(spans):
        if start - offset >= size:
            break
        offset = max(offset, end)
    return offset
