"""Shrinks the arena by letting an op's output overlap the part of its input that it has read.

Kernels go from low addresses to high, so an output may overlap its input if it starts low enough.
A sequence of such layers moves down the arena, until one has to start high again. A beam search
goes from the last buffer to the first, and tries each at its lowest and its highest free offset.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from motelite.interpreter.planner import Block, Layout, aligned
from motelite.interpreter.task import Buffer, Task

ALIGNMENT = 8
_BEAM_WIDTH = 12
_MAX_WORK = 20_000  # If the buffers' lifetimes add up to more, the greedy plan is kept.

# This says how far below its input an output must start, by the indices of their blocks.
_Gaps = Mapping[tuple[int, int], int]


class _PartialPlan(NamedTuple):
    offsets: dict[int, int]  # It has only the blocks that may conflict with later ones.
    earlier: "_PartialPlan | None"


def with_overlaps(
    tasks: Sequence[Task],
    min_gaps: Sequence[Mapping[int, int]],
    blocks: Mapping[Buffer, Block],
    layout: Layout,
) -> Layout:
    """`min_gaps` has, for each task, `Site.min_gaps`."""
    allowed, listed = dict(_allowed_overlaps(tasks, min_gaps, blocks)), list(blocks.values())
    if not allowed or sum(block.last - block.first + 1 for block in listed) > _MAX_WORK:
        return layout
    too_small = max(block.size for block in listed) - ALIGNMENT
    while layout.size - too_small > max(ALIGNMENT, layout.size // 1000):
        limit = aligned((too_small + layout.size) // 2 - ALIGNMENT + 1, ALIGNMENT)
        if found := _fit(listed, allowed, limit):
            layout = found
        else:
            too_small = limit
    return layout


def _allowed_overlaps(
    tasks: Sequence[Task], min_gaps: Sequence[Mapping[int, int]], blocks: Mapping[Buffer, Block]
) -> Iterator[tuple[tuple[int, int], int]]:
    numbers = {buffer: number for number, buffer in enumerate(blocks)}
    for time, (task, gaps) in enumerate(zip(tasks, min_gaps, strict=True), start=1):
        output = task.outputs[0] if gaps else None
        if output is None or not output.in_arena or blocks[_root(output)].first != time:
            continue
        for root in {_root(each) for each in task.inputs if each.in_arena}:
            reads = {n: each for n, each in enumerate(task.inputs) if _root(each) is root}
            if blocks[root].last == time and reads.keys() <= gaps.keys():
                gap = max(gaps[n] + output.offset - each.offset for n, each in reads.items())
                yield (numbers[root], numbers[_root(output)]), aligned(gap, ALIGNMENT)


def _root(buffer: Buffer) -> Buffer:
    return buffer.within or buffer


def _fit(blocks: Sequence[Block], min_gaps: _Gaps, limit: int) -> Layout | None:
    order = sorted(range(len(blocks)), key=lambda n: (-blocks[n].last, -blocks[n].size))
    beam = [_PartialPlan({}, None)]
    for number in order:
        extended = {}
        for partial in beam:
            live = {
                n: at for n, at in partial.offsets.items() if blocks[n].first <= blocks[number].last
            }
            for offset in _extreme_offsets(number, live, blocks, min_gaps, limit):
                extended[(*live.values(), offset)] = _PartialPlan(live | {number: offset}, partial)
        if not extended:
            return None
        beam = sorted(
            extended.values(),
            key=lambda each: sum(at * blocks[n].size for n, at in each.offsets.items()),
        )
        del beam[_BEAM_WIDTH // 2 : -_BEAM_WIDTH // 2]  # The extremes leave the most free space.
    offsets: dict[int, int] = {}
    step: _PartialPlan | None = beam[0]
    while step:
        offsets |= step.offsets
        step = step.earlier
    ends = (offsets[n] + block.size for n, block in enumerate(blocks))
    return Layout(tuple(offsets[n] for n in range(len(blocks))), max(ends))


def _extreme_offsets(
    number: int, live: Mapping[int, int], blocks: Sequence[Block], min_gaps: _Gaps, limit: int
) -> set[int]:
    """The lowest and the highest offset that the block may have, if there is any."""
    size = blocks[number].size
    # The offset may not be strictly inside any of these intervals.
    forbidden = [
        (at - size, at + min(min_gaps.get((number, n), limit), blocks[n].size))
        for n, at in live.items()
    ]
    edges = {0, limit - size, *(edge for span in forbidden for edge in span)}
    free = [
        edge
        for edge in edges
        if 0 <= edge <= limit - size and not any(low < edge < high for low, high in forbidden)
    ]
    return {min(free), max(free)} if free else set()
