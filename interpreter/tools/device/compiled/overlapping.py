"""A smaller arena, in which an output overwrites the part of its input that it is done with.

Kernels go from low addresses to high, so an output may overlap its input if it starts low enough.
A chain of such layers creeps downward, and now and then one must jump back up. The search tries
both: going from the last buffer to the first, it puts each at either end of the room that is left.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from motelite.interpreter.planner import Block, Layout, aligned
from motelite.interpreter.task import Buffer, Task

ALIGNMENT = 8
_BEAM = 12  # the layouts that are kept after each step
_MOST_WORK = 20_000  # blocks times those alive with them; past it, the planner's layout stands

# By (input, output), as numbers of blocks: how far below the input the output must start.
_Leads = Mapping[tuple[int, int], int]


class _Partial(NamedTuple):
    offsets: dict[int, int]  # of the blocks that later steps may still meet
    earlier: "_Partial | None"


def with_overlaps(
    tasks: Sequence[Task],
    leads: Sequence[Mapping[int, int]],
    blocks: Mapping[Buffer, Block],
    layout: Layout,
) -> Layout:
    """`leads` has, for each task, `CSite.leads`."""
    allowed, listed = dict(_allowed(tasks, leads, blocks)), list(blocks.values())
    if not allowed or sum(block.last - block.first + 1 for block in listed) > _MOST_WORK:
        return layout
    too_small = max(block.size for block in listed) - ALIGNMENT
    while layout.size - too_small > max(ALIGNMENT, layout.size // 1000):
        limit = aligned((too_small + layout.size) // 2 - ALIGNMENT + 1, ALIGNMENT)
        if found := _fit(listed, allowed, limit):
            layout = found
        else:
            too_small = limit
    return layout


def _allowed(
    tasks: Sequence[Task], leads: Sequence[Mapping[int, int]], blocks: Mapping[Buffer, Block]
) -> Iterator[tuple[tuple[int, int], int]]:
    numbers = {buffer: number for number, buffer in enumerate(blocks)}
    for time, (task, lead) in enumerate(zip(tasks, leads, strict=True), start=1):
        output = task.outputs[0] if lead else None
        if output is None or not output.in_arena or blocks[_home(output)].first != time:
            continue
        for home in {_home(each) for each in task.inputs if each.in_arena}:
            reads = {n: each for n, each in enumerate(task.inputs) if _home(each) is home}
            if blocks[home].last == time and reads.keys() <= lead.keys():
                least = max(lead[n] + output.offset - each.offset for n, each in reads.items())
                yield (numbers[home], numbers[_home(output)]), aligned(least, ALIGNMENT)


def _home(buffer: Buffer) -> Buffer:
    return buffer.within or buffer


def _fit(blocks: Sequence[Block], leads: _Leads, limit: int) -> Layout | None:
    order = sorted(range(len(blocks)), key=lambda n: (-blocks[n].last, -blocks[n].size))
    beam = [_Partial({}, None)]
    for number in order:
        grown = {}
        for partial in beam:
            met = {
                n: at for n, at in partial.offsets.items() if blocks[n].first <= blocks[number].last
            }
            for offset in _ends_of_room(number, met, blocks, leads, limit):
                grown[(*met.values(), offset)] = _Partial(met | {number: offset}, partial)
        if not grown:
            return None
        beam = sorted(
            grown.values(),
            key=lambda each: sum(at * blocks[n].size for n, at in each.offsets.items()),
        )
        del beam[_BEAM // 2 : -_BEAM // 2]  # the lowest and the highest leave the most room
    offsets: dict[int, int] = {}
    step: _Partial | None = beam[0]
    while step:
        offsets |= step.offsets
        step = step.earlier
    ends = (offsets[n] + block.size for n, block in enumerate(blocks))
    return Layout(tuple(offsets[n] for n in range(len(blocks))), max(ends))


def _ends_of_room(
    number: int, met: Mapping[int, int], blocks: Sequence[Block], leads: _Leads, limit: int
) -> set[int]:
    """The lowest and the highest offset that the block may have, if there is any."""
    size = blocks[number].size
    # Its offset may not lie strictly between the two ends of any of these.
    barred = [
        (at - size, at + min(leads.get((number, n), limit), blocks[n].size))
        for n, at in met.items()
    ]
    edges = {0, limit - size, *(edge for span in barred for edge in span)}
    free = [
        edge
        for edge in edges
        if 0 <= edge <= limit - size and not any(low < edge < high for low, high in barred)
    ]
    return {min(free), max(free)} if free else set()
